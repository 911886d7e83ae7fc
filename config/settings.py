"""The settings file: its schema, and loading it with errors that say what to change."""

import tomllib
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import BaseModel, BeforeValidator, Field, ValidationError, model_validator
from pydantic_core import ErrorDetails

from config.fields import HOST, Guarded, RelativePath, Section
from config.opcua import OpcuaSettings
from config.plant import ModbusSettings, SignalSettings
from config.sources import SourceSettings
from models.cut import CutRules
from models.errors import InputError
from models.language import Language
from models.optics import Optics

MAX_SETTINGS_BYTES = 100_000
HEARTBEATS_TO_EXPIRY = 5
TOPIC_LEVEL = r"[^/+#$\s\x00-\x1f\x7f-\x9f]+"  # anything else would change the shape of a topic


# pydantic's own words for these speak of Python
REMEDIES = {
    "string_type": "put it in quotes",
    "tuple_type": 'write a list, such as ["one", "two"]',
    "float_parsing": "write a plain number with a decimal point, and no quotes or unit",
    "string_pattern_mismatch": "use a plain name, without spaces or any of / + # $",
}

Schema = TypeVar("Schema", bound=BaseModel)


class MqttSettings(Guarded):
    enabled: bool = True
    host: str = Field("127.0.0.1", pattern=HOST, max_length=253)
    port: int = Field(1883, ge=1, le=65535)
    prefix: str | None = Field(None, pattern=rf"^{TOPIC_LEVEL}(/{TOPIC_LEVEL})*$", max_length=200)
    heartbeat_s: float = Field(2.0, ge=0.1, le=30)
    commands: bool = False  # whoever can publish to the broker could then force the valve
    version: Literal["5", "3.1.1"] | None = None  # None: 5, unless the broker does not speak it
    username: str | None = None
    tls: bool | None = None
    ca_file: RelativePath | None = None
    cert_file: RelativePath | None = None
    key_file: RelativePath | None = None

    @property
    def expiry_s(self) -> float:
        return HEARTBEATS_TO_EXPIRY * self.heartbeat_s

    @property
    def uses_tls(self) -> bool:
        """Naming a certificate, or MQTT's secure port, is asking for TLS."""
        return self.tls if self.tls is not None else bool(self.ca_file or self.cert_file or self.port == 8883)

    @model_validator(mode="after")
    def _keeps_its_secret(self) -> Self:
        if self.password_file or self.password_env:
            if not self.username:
                raise ValueError("a password needs a username")
            if self.tls is None and not self.uses_tls and self.host not in ("127.0.0.1", "localhost", "::1"):
                raise ValueError(
                    "the password would cross the network in clear: set tls = true (or false, to allow it)"
                )
        if self.key_file and not self.cert_file:
            raise ValueError("key_file needs cert_file")
        if not self.uses_tls and (self.ca_file or self.cert_file):
            raise ValueError("certificates are named but tls = false: remove one or the other")
        return self


class HttpSettings(Guarded):
    host: str = Field("127.0.0.1", pattern=HOST, max_length=253)
    port: int = Field(9464, ge=0, le=65535)
    names: tuple[str, ...] = ()  # host names by which browsers reach the page, besides addresses and localhost


class AlarmSettings(Section):
    lamp_fraction: float = Field(0.6, gt=0, lt=1)
    blank_age_h: float = Field(24, gt=0)
    disk_free_mb: float = Field(500, ge=0)


def _no_switches(section: object) -> object:
    """`start = true` would otherwise pass for a level of 1."""
    if isinstance(section, dict) and (switches := [key for key, value in section.items() if isinstance(value, bool)]):
        raise ValueError(f"{switches[0]} takes a number, not true or false")
    return section


Cut = Annotated[CutRules, BeforeValidator(_no_switches)]


class Settings(Section):
    column: str = Field(pattern=rf"^{TOPIC_LEVEL}$", max_length=64)
    mode: Literal["control", "shadow", "record"] = "control"
    model: RelativePath | None = None
    state_dir: Annotated[RelativePath, Field(validate_default=True)] = Path("state")
    arm_on_start: bool = False
    language: Language = "en"
    source: SourceSettings
    optics: Optics | None = None
    cut: Cut | None = None
    mqtt: MqttSettings = MqttSettings()
    modbus: ModbusSettings | None = None
    opcua: OpcuaSettings | None = None
    signals: SignalSettings | None = None
    http: HttpSettings = HttpSettings()
    alarms: AlarmSettings = AlarmSettings()

    @property
    def outputs(self) -> list[str]:
        """Those that are on. The broker is last, so that a port in use stops the service before it has spoken."""
        sections = {"modbus": self.modbus, "opcua": self.opcua, "mqtt": self.mqtt.enabled}
        return [name for name, section in sections.items() if section]

    def topic(self, rehearsal: bool) -> str:
        """A rehearsal has a prefix of its own, so that trying things out cannot move a real valve."""
        return f"{self.mqtt.prefix or ('elucut-rehearsal' if rehearsal else 'elucut')}/{self.column}"

    @model_validator(mode="after")
    def _can_decide(self) -> Self:
        if self.mode != "record" and not (self.model and self.cut):
            lacking = "[cut] with start and stop" if self.model else 'model = "FILE.json"'
            raise ValueError(f'mode "{self.mode}" needs {lacking}; until you have that, set mode = "record"')
        return self

    @model_validator(mode="after")
    def _can_hear_the_plant(self) -> Self:
        if not self.signals:
            return self
        route = self.signals.route
        if route not in self.outputs:
            raise ValueError(
                f"the signals are to come by {route}, which is off: add a section [{route}] that is enabled"
            )
        if self.arm_on_start and self.signals.has_step:
            raise ValueError("the plant's step starts each batch: remove arm_on_start")
        return self

    @model_validator(mode="after")
    def _knows_who_writes(self) -> Self:
        if self.signals and self.signals.route == "opcua" and self.opcua and not self.opcua.username:
            raise ValueError("only a named user may write signals by opcua: set username and password_file in [opcua]")
        return self


class _CutOnly(Section):
    """Replaying needs no instrument or broker, so it reads [cut] and ignores the other sections."""

    cut: Cut


def load_file(schema: type[Schema], path: Path) -> Schema:
    return _check(schema, _read(path), path)


def load_settings(path: Path) -> Settings:
    return _check(Settings, _read(path), path)


def load_cut_rules(path: Path) -> CutRules:
    others = Settings.model_fields.keys() - {"cut"}
    return _check(_CutOnly, {key: value for key, value in _read(path).items() if key not in others}, path).cut


def _read(path: Path) -> dict[str, Any]:
    if path.stat().st_size > MAX_SETTINGS_BYTES:
        raise InputError(f"{path}: over {MAX_SETTINGS_BYTES:,} bytes, which no settings file is. Is it the right file?")
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text. Save it again with the encoding UTF-8") from None
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{path}: not valid TOML: {error}. Put text in straight quotes, write numbers with a decimal point, "
            "true and false in lower case, and paths with /"
        ) from None


def _check(schema: type[Schema], content: dict[str, Any], path: Path) -> Schema:
    try:
        return schema.model_validate(content, context={"folder": path.absolute().parent})
    except ValidationError as error:
        raise InputError(f"{path}: " + "; ".join(_explain(fault, schema) for fault in error.errors())) from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _explain(fault: ErrorDetails, schema: type[BaseModel]) -> str:
    names = [str(part) for part in fault["loc"]]
    if names[:1] == ["source"] and len(names) > 1:
        del names[1]  # pydantic puts the driver's name here, which is no key of the file
    key = ".".join(names)
    if fault["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
        # The value is not shown: it may be a password typed under a key of the user's invention.
        description = schema.model_json_schema(mode="serialization")
        sections = [description, *description["$defs"].values()]
        known = {name for section in sections for name in section.get("properties", ())}
        if names[-1] in known:
            return f"{key} is not a setting of this section or driver: move it to where docs/settings.md shows it"
        likely = get_close_matches(names[-1].lower(), known, n=1)
        return f"{key} is not a setting: " + (f"did you mean {likely[0]}?" if likely else "see docs/settings.md")
    if fault["type"] == "missing":
        return f"{key} is missing: add it"
    if fault["type"] in ("model_type", "model_attributes_type", "dataclass_type"):
        return f"{key} must be a section: write [{key}] on a line of its own, with its settings below"
    if fault["type"] in ("union_tag_invalid", "union_tag_not_found"):
        drivers = schema.model_json_schema(mode="serialization")["properties"]["source"]["discriminator"]["mapping"]
        return f"source.driver must be one of {', '.join(sorted(drivers))}"
    if key.endswith("host"):  # an address may hold a password too
        return f"{key}: give only a name or address, in quotes. The port and the password have settings of their own"
    if key.endswith(("password_file", "password_env", "key_file")):
        return f"{key}: give only a name, in quotes. A password goes into the file that password_file names"
    message = REMEDIES.get(fault["type"], fault["msg"].removeprefix("Value error, "))
    if isinstance(fault["input"], dict | list):
        return f"[{key}]: {message}" if key else message
    return f"{key} = {fault['input']!r}: {message}"
