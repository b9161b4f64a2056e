from .base import Study as Study
from .kinds import KINDS as KINDS
from .reader import read_study as read_study
from .reader import settings_class as settings_class
from .reader import unused_keys as unused_keys
from .schema import study_schema as study_schema
from .writer import write_study as write_study
