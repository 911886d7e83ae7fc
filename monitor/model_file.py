"""Loading a model from its file, for the commands and the service alike."""

from pathlib import Path

from models.errors import InputError
from models.inference.model import Model, parse_model

LARGEST_MODEL_MB = 200


def load_model(path: Path) -> Model:
    if path.stat().st_size > LARGEST_MODEL_MB * 1e6:
        raise InputError(f"{path} is over {LARGEST_MODEL_MB} MB, which no model is: name the file that `train` wrote")
    return parse_model(path.read_text(encoding="utf-8-sig", errors="replace"), str(path))
