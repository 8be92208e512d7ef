"""Linear models without tuning, with a proven bound on their distance from the optimum."""

from ._client import Client, Job, JobError
from ._estimators import TalwegClassifier, TalwegRegressor
from ._model import Model
from ._native import VERSION
from ._status import Status

__all__ = ["Client", "Job", "JobError", "Model", "Status", "TalwegClassifier", "TalwegRegressor"]
__version__ = VERSION
