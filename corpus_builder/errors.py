"""The errors that calls raise. They are defined in `annotation`, which raises them too."""

from annotation.errors import InputError as InputError
from annotation.errors import UnfinishedError as UnfinishedError
