"""What every section of the settings is built from."""

import os
import re
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationInfo, ValidatorFunctionWrapHandler, WrapValidator

from models.errors import InputError

HOST = r"^([\w-]+\.?)+$|^[\da-fA-F]*:[\da-fA-F]*:[\da-fA-F:.]*$"  # a name or an address, with no port or scheme


class Section(BaseModel):
    """A misspelt key is an error, since a setting that is silently ignored may be the one that mattered."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


def _beside_settings(path: Path, info: ValidationInfo) -> Path:
    folder: Path = info.context["folder"] if info.context else Path()
    if any(character < " " for character in str(path)):
        raise ValueError("a backslash has become a control character: write the path with /")
    return folder / os.path.expanduser(path)  # noqa: PTH111, as Path's own raises for an unknown user


RelativePath = Annotated[Path, AfterValidator(_beside_settings)]
"""A path that counts from the settings file, wherever the service was started."""


def _unless_com_port(given: object, as_path: ValidatorFunctionWrapHandler) -> object:
    found = re.fullmatch(r"(?:[\\/]{2}\.[\\/])?(COM\d+):?", str(given), re.IGNORECASE)
    return Path(found[1].upper()) if found else as_path(given)


SerialPort = Annotated[RelativePath, WrapValidator(_unless_com_port)]
"""A device's path, or a name such as COM3, which is in no folder. pyserial adds the prefix that COM10 needs."""


class Guarded(Section):
    """A section with a password. Only its whereabouts are a setting, so no copy of the settings can leak it."""

    password_file: RelativePath | None = None
    password_env: str | None = None

    def password(self) -> str | None:
        """Errors name neither the file nor the variable, since people type the password itself there."""
        if self.password_file:
            origin = "the file that password_file names"
            try:
                secret = self.password_file.read_text("utf-8-sig", "replace")
            except OSError as error:
                raise InputError(f"{origin} cannot be read: {error.strerror}. Check its path and owner") from None
        elif self.password_env:
            secret, origin = os.environ.get(self.password_env, ""), "the variable that password_env names"
        else:
            return None
        if not secret.strip():
            raise InputError(f"{origin} holds no password: put one there, or remove the setting")
        return secret.strip("\r\n")
