from .inputs import StudyInputs as StudyInputs
from .kind import Table as Table
from .monitor import CancelledError as CancelledError
from .monitor import Monitor as Monitor
from .monitor import Progress as Progress
from .pipeline import Outcome as Outcome
from .pipeline import carry_out as carry_out
from .pipeline import run_study as run_study
