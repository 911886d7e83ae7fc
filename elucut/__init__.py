"""elucut from Python: what the commands do, on files, DataFrames and arrays."""

from importlib.metadata import version
from typing import TYPE_CHECKING, Any

from models.errors import InputError
from models.inference.model import Model
from monitor.python.functions import adapt, explore, load, predict, read, replay, train
from monitor.python.results import Adaptation, Exploration, Predictions, Replay, Spectra, Training

if TYPE_CHECKING:
    from models.training.estimator import StepwiseRegressor as StepwiseRegressor

__version__ = version("elucut")
__all__ = [
    "Adaptation",
    "Exploration",
    "InputError",
    "Model",
    "Predictions",
    "Replay",
    "Spectra",
    "Training",
    "adapt",
    "explore",
    "load",
    "predict",
    "read",
    "replay",
    "train",
]


def __getattr__(name: str) -> Any:
    """Only the estimator needs scikit-learn, so it is imported when it is asked for."""
    if name != "StepwiseRegressor":
        raise AttributeError(f"module 'elucut' has no attribute {name!r}")
    from models.training.estimator import StepwiseRegressor

    return StepwiseRegressor
