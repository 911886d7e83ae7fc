"""`elucut ctl`"""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from config.settings import load_settings
from models.errors import InputError
from models.language import speaking
from models.numerals import rounded
from models.reasons import Why
from monitor.cli.console import note
from monitor.cli.options import DEFAULT_SETTINGS, SettingsFile, ask_password, login_name
from monitor.core.commands import COMMANDS
from monitor.core.messages import Verb
from monitor.outputs.snapshot import plant_in_words
from monitor.service.control_socket import ask
from monitor.service.gate import request

MIXTURES = {stage: f"that of the product's {stage}" for stage in ("front", "top", "tail")} | {
    "none": "not the product's"
}


def command(
    action: Annotated[Verb, typer.Argument(metavar="ACTION", help=", ".join(Verb), show_choices=False)],
    name: Annotated[
        str | None,
        typer.Argument(
            help="start: the batch. sample: its id. reject: the sample (default: the newest). "
            'acknowledge: the alarm (default: all). load-model: a file, an earlier model\'s digest, or "previous". '
            "approve-model: its digest. sign: the batch."
        ),
    ] = None,
    config: SettingsFile = DEFAULT_SETTINGS,
    reason: Annotated[
        str | None, typer.Option(help="Why, for the journal. Forcing, rejecting and overriding need it.")
    ] = None,
    minutes: Annotated[float | None, typer.Option(help="How long to force the valve.  [default: 10]")] = None,
    who: Annotated[
        str | None, typer.Option(help="Who asks. Your login is recorded too.  [default: your login]")
    ] = None,
    password: Annotated[
        bool, typer.Option("--password", help="Prove that name: ask for its password, or read stdin.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the whole reply as JSON.")] = False,
) -> None:
    """Send a command to the running service. Exits 1 if it is refused."""
    field = COMMANDS[action].subject
    if name is not None and field is None:
        raise InputError(f"{action} takes no name, but was given {name!r}")
    if action is Verb.LOAD_MODEL and name and name.lower().endswith(".json"):
        name = str(Path(name).absolute())
    subject = {field: name} if field else {}
    settings, who = load_settings(config), who or login_name()
    signature = (who, ask_password(who)) if password else None
    reply = ask(settings.state_dir, request(action, who, reason=reason, minutes=minutes, **subject), signature)
    with speaking(settings.language):
        if as_json:
            print(json.dumps(reply.as_json()))
        elif reply.ok:
            print(_in_words(reply.status) if reply.status else reply.reason)
        if not reply.ok:
            how = " (--who NAME --password)" if reply.reason.why is Why.NEEDS_SUPERVISOR else ""
            note(f"elucut: {Why.REFUSED(cause=reply.reason)}{how}")
            raise typer.Exit(1)


def _way(decision: dict[str, Any]) -> str:
    way = ("COLLECT" if decision["collect"] else "DIVERT") if decision["valid"] else "NOT VALID"
    return f"{way} ({decision['state']}): {decision['reason']}"


def _in_words(status: dict[str, Any]) -> str:
    reading = status["reading"]
    lines = [f"{status['column']}: {_way(status)}"]
    if status["advice"]:
        lines.append(f"advice   {_way(status['advice'])}")
    if status["batch"]:
        lines.append(f"batch    {status['batch']}, at {status['time_min']:.1f} min{', PAUSED' * status['paused']}")
    if reading["valid"]:
        value, low, high = (rounded(reading[name]) for name in ("value", "low", "high"))
        lines.append(f"reading  {value} {reading['unit']} ({low} to {high})")
        lines += [f"mixture  {MIXTURES[reading['mixture']]}"] if reading["mixture"] else []
    elif reading["fault"]:
        lines.append(f"reading  not valid: {reading['reason']}")
    if coming := reading["next_cut"]:
        lines.append(f"next     {coming['cut']} in about {coming['in_min']:.0f} min")
    if status["plant"]:
        lines.append(f"plant    {plant_in_words(status['plant'])}")
    lines += [f"model    {status['model'] or 'none'}", f"health   {status['health'].replace('_', ' ')}"]
    lines += [f"alarm    {a['name']} ({a['state']}): {a['detail']}. {a['remedy']}" for a in status["alarms"]]
    return "\n".join(lines)
