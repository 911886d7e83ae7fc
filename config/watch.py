"""The settings of `elucut watch`."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from config.fields import Guarded, RelativePath, Section
from config.settings import TOPIC_LEVEL, HttpSettings, MqttSettings
from models.errors import InputError
from models.language import Language

MOST_COLUMNS = 1000
MOST_RECIPIENTS = 20
WEBHOOK_SCHEMES = ("json", "form", "xml")
WEBHOOK_PER_MINUTE = 90  # never more than a second apart

Severity = Literal["low", "medium", "high"]
Name = Annotated[str, Field(pattern=rf"^{TOPIC_LEVEL}$", max_length=64)]
Names = Annotated[tuple[Name, ...], Field(max_length=MOST_COLUMNS)]


class Recipient(Guarded):
    """A chat, mailbox or webhook. Whoever has its URL can write to it, so that is kept as a password is."""

    password_file: RelativePath | None = Field(None, alias="url_file")
    password_env: str | None = Field(None, alias="url_env")
    severity: Severity = "low"  # the least that is sent
    cuts: bool = True
    columns: Names = ()  # none means all
    per_minute: int = Field(18, ge=2, le=600)  # the chat robots take about 20

    def url(self) -> str:
        try:
            return (self.password() or "").strip()
        except InputError as error:
            raise InputError(str(error).replace("password_", "url_").replace("password", "URL")) from None

    def paced_for_its_url(self) -> Self:
        """A plain webhook is read by a program, which has no robot's limit to keep to."""
        is_webhook = self.url().partition("://")[0].removesuffix("s") in WEBHOOK_SCHEMES
        is_free = is_webhook and "per_minute" not in self.model_fields_set
        return self.model_copy(update={"per_minute": WEBHOOK_PER_MINUTE}) if is_free else self

    @model_validator(mode="after")
    def _has_one_url(self) -> Self:
        if bool(self.password_file) == bool(self.password_env):
            raise ValueError("set either url_file or url_env, to say where the URL is kept")
        return self


class PageSettings(HttpSettings):
    port: int = Field(9460, ge=0, le=65535)  # clear of the services', which count up from 9464


class WatchSettings(Section):
    columns: Names = ()  # that must be there; any other is watched once it has been heard
    retired: Names = ()
    language: Language = "en"
    repeat_min: float = Field(10, gt=0, le=1440)
    settle_s: float = Field(30, ge=0, le=3600)
    rejoin_s: float = Field(20, ge=1, le=3600)
    mqtt: MqttSettings = MqttSettings()
    http: PageSettings = PageSettings()
    notify: dict[str, Recipient] = Field({}, max_length=MOST_RECIPIENTS)

    @property
    def prefix(self) -> str:
        return self.mqtt.prefix or "elucut"

    @property
    def rehearsal(self) -> bool:
        return self.prefix == "elucut-rehearsal"

    @field_validator("notify", mode="before")
    @classmethod
    def _shows_no_url(cls, sections: Any) -> Any:
        """pydantic's errors would quote a URL that was typed here, and the page would show one used as a name."""
        if not isinstance(sections, dict) or any("/" in name for name in sections):
            raise InputError("notify: give each recipient a section with a plain name, such as [notify.shift]")
        return sections

    @model_validator(mode="after")
    def _is_for_watching(self) -> Self:
        unused = [f"mqtt.{key}" for key in ("enabled", "heartbeat_s", "commands") if key in self.mqtt.model_fields_set]
        unused += [f"http.{key}" for key in Guarded.model_fields if key in self.http.model_fields_set]
        if unused:
            raise ValueError(f"{unused[0]} is for a column's service, and means nothing to watch: remove it")
        if both := set(self.columns) & set(self.retired):
            raise ValueError(f"{min(both)} is in both columns and retired: remove it from one")
        return self
