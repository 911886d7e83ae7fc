"""The `[opcua]` section."""

from pydantic import Field

from config.plant import ServerSettings


class OpcuaSettings(ServerSettings):
    port: int = Field(4840, ge=1, le=65535)
