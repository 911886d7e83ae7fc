"""The `[opcua]` section."""

from typing import Self

from pydantic import Field, model_validator

from config.fields import Guarded, RelativePath
from config.plant import ServerSettings


class OpcuaSettings(ServerSettings, Guarded):
    port: int = Field(4840, ge=1, le=65535)
    username: str | None = Field(None, min_length=1)  # the one user who may write the signals
    cert_file: RelativePath | None = None  # None: one is made, and kept in the state folder
    key_file: RelativePath | None = None

    @model_validator(mode="after")
    def _comes_in_pairs(self) -> Self:
        if bool(self.username) != bool(self.password_file or self.password_env):
            raise ValueError("username goes with password_file or password_env: set both, or neither")
        if bool(self.cert_file) != bool(self.key_file):
            raise ValueError("cert_file goes with key_file: set both, or neither")
        return self
