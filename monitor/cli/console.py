"""What the commands share: notes and progress, tables, and the check that no output overwrites an input."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

from models.errors import InputError
from models.numerals import plain

Form: TypeAlias = str | Callable[[Any], str]  # as for `format`, or a function that writes the cell


def note(*texts: str) -> None:
    for text in texts:
        print(text, file=sys.stderr)


@contextmanager
def progress() -> Iterator[Callable[[str, float], None]]:
    """Yield a function that takes what is being done and the fraction finished. Silent unless on a terminal."""
    if not sys.stderr.isatty():
        yield lambda doing, fraction: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=1.0)
        yield lambda doing, fraction: bar.update(task, description=escape(doing), completed=fraction)


def print_table(columns: Sequence[tuple[str, str, Form]], rows: Sequence[Mapping[str, object]], always: int) -> None:
    """Each column is a key, a heading and a form. After the first few, one that no row fills is left out."""
    from rich.console import Console
    from rich.table import Column, Table

    filled = [column for column in columns[always:] if any(row.get(column[0]) is not None for row in rows)]
    shown = [*columns[:always], *filled]
    heads = (Column(heading, justify="right" if form else "left", overflow="fold") for _, heading, form in shown)
    table = Table(*heads, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(_cell(row.get(key), form) for key, _, form in shown))
    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 1000  # a pipe has no edge to wrap at
    console.print(table)


def _cell(value: Any, form: Form) -> str:
    if value is None:
        return "-"
    if isinstance(value, bool):
        return str(value).lower()
    if callable(form):
        return form(value)
    return plain(value, form) if form.endswith("g") else format(value, form)


def check_outputs(outputs: Sequence[Path], inputs: Sequence[Path]) -> None:
    for number, output in enumerate(outputs):
        if output.is_dir():
            raise InputError(f"{output} is a folder: name a file to write")
        for other in (*inputs, *outputs[:number]):
            if output.resolve() == other.resolve() or (output.exists() and output.resolve().parent == other.resolve()):
                raise InputError(f"writing {output} would overwrite {other} or a file in it: choose another name")
