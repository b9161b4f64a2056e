from .reader import Study as Study
from .reader import read_study as read_study
from .reader import settings_class as settings_class
from .reader import unused_keys as unused_keys
