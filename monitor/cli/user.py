"""`elucut user`: who may give commands, and as what. It works while the service runs."""

import getpass
import sys
from contextlib import closing
from typing import Annotated

import typer
from pydantic import TypeAdapter, ValidationError

from config.settings import load_settings
from models.errors import InputError, listed
from models.names import id_key
from monitor.cli.console import note, print_table
from monitor.cli.options import DEFAULT_SETTINGS, SettingsFile, ask_password, login_name
from monitor.core.messages import Name
from monitor.journal import store, users
from monitor.journal.users import Role

SHORT_PASSWORD = 8

command = typer.Typer(no_args_is_help=True, rich_markup_mode=None)


@command.command()
def add(
    name: Annotated[str, typer.Argument(help="As the records will show it.")],
    role: Annotated[Role | None, typer.Option(help="[default: operator, or the role that the user has]")] = None,
    config: SettingsFile = DEFAULT_SETTINGS,
) -> None:
    """Add a user, or give one a new password or role. The password is asked for, or read from stdin."""
    state_dir, name = load_settings(config).state_dir, _checked(name)
    password = ask_password(name)
    if sys.stdin.isatty() and getpass.getpass("The same again: ") != password:
        raise InputError("the two passwords differ, so nothing was changed")
    state_dir.mkdir(parents=True, exist_ok=True)
    with store.explained(state_dir), closing(store.connect(state_dir, create=True)) as db:
        users.hand_to_service(state_dir / store.FILE_NAME, state_dir)
        before = users.users(db)
        known = before.get(id_key(name))
        role = role or (known and known.role) or Role.OPERATOR
        users.set_user(db, state_dir, known.name if known else name, role, password, login_name())
        print(f"{'changed' if known else 'added'}: {name}, {role}")
        _advise(users.users(db))
    if not before:
        note("From now on the page takes only the users' own passwords, and no longer the shared one.")
    if len(password) < SHORT_PASSWORD:
        note(f"That password is easy to guess: {SHORT_PASSWORD} characters or more would be safer.")


@command.command()
def remove(name: str, config: SettingsFile = DEFAULT_SETTINGS) -> None:
    """Remove a user. What they did stays on record."""
    state_dir = load_settings(config).state_dir
    with store.opened(state_dir) as db:
        known = users.users(db)
        if not (user := known.get(id_key(name))):
            raise InputError(f"there is no user {name}. The users are: {listed(one.name for one in known.values())}")
        users.set_user(db, state_dir, user.name, None, "", login_name())
        print(f"removed: {user.name}")
        _advise(users.users(db))


@command.command("list")
def show_list(config: SettingsFile = DEFAULT_SETTINGS) -> None:
    """List the users and their roles."""
    state_dir, known = load_settings(config).state_dir, {}
    if (state_dir / store.FILE_NAME).exists():
        with store.opened(state_dir) as db:
            known = users.users(db)
    if known:
        print_table((("name", "name", ""), ("role", "role", "")), list(map(vars, known.values())), always=2)
    _advise(known)


def _checked(name: str) -> str:
    try:
        return TypeAdapter(Name).validate_python(name)
    except ValidationError:
        raise InputError(f"the name is {name!r:.100}: give one line of 1 to 80 characters") from None


def _advise(known: dict[str, users.User]) -> None:
    if not known:
        note("There are no users, so names are not verified and every command is open to all.")
    elif all(user.role is Role.OPERATOR for user in known.values()):
        note("There is no supervisor, so nobody can force the valve: add one with --role supervisor.")
