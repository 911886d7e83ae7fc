"""From a file to its sheets: the text, and what parts its cells."""

import io
import os
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import lru_cache, partial
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO, TextIO, TypeGuard, TypeVar

from drivers.files.text.cells import NotFoundError, is_number
from drivers.files.text.sheet import MAX_PACKED_MB, MAX_TEXT_MB, Sheet, excerpt, split
from drivers.parallel import spread
from models.errors import InputError

_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "gb18030", "cp1252"]
_WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
_ZIP, _OLE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_OPEN_QUOTE = re.compile(r'(^|[,;\t])"[^"]*$')
_LONGEST_WRAP = 10  # lines
_TOP_LINES = 2000  # enough to see how a file is laid out
_LETTERED_LINES = 100
_ONE_DIGIT = str.maketrans("023456789", "1" * 9)
_CHUNK = 2**16  # characters: few enough to stay in the processor's cache
_MARKS = ["\t", ";", "|", ",", "，"]
_SPACE_WEIGHT = 0.7  # a space also occurs within cells, so it must explain clearly more of the file than a mark
MANY_FILES = 500  # which repay the start of other processes

Item = TypeVar("Item")
Content = TypeVar("Content")


@contextmanager
def opened(path: Path, limit_mb: int) -> Iterator[BinaryIO]:
    limit = limit_mb * 10**6
    try:
        with path.open("rb", buffering=2**16) as stream:
            file = stream if path.is_file() else io.BytesIO(stream.read(limit + 1))  # a pipe can be read only once
            if file.seek(0, os.SEEK_END) > limit:
                raise InputError(f"{path} is over the limit of {limit_mb} MB for its kind. Split it up.")
            file.seek(0)
            yield file
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


def is_folder(source: object) -> TypeGuard[Path]:
    return isinstance(source, Path) and source.is_dir()


def read_sheets(path: Path | Sheet) -> list[Sheet]:
    """A workbook's visible sheets, or a text file as one sheet."""
    if isinstance(path, Sheet):
        return [path]
    is_workbook = path.suffix.lower() in _WORKBOOKS
    with ExitStack() as stack:
        file = stack.enter_context(opened(path, MAX_PACKED_MB if is_workbook else MAX_TEXT_MB))
        beginning = file.read(4096)
        file.seek(0)
        # Laboratory software often calls its tab-separated text .xls.
        if beginning.startswith(_ZIP) or (is_workbook and beginning.startswith(_OLE)):
            from drivers.files.text.workbook import read_workbook

            return read_workbook(path, file.read())
        encoding = encoding_of(file)
        if encoding is None or re.search(r"[\x01-\x08]", beginning.decode(encoding, "replace")):
            raise NotFoundError(
                f"{path} is a binary file, not a table. In the program that made it, export CSV, text or JCAMP-DX."
            )
        file.seek(0)
        text = stack.enter_context(io.TextIOWrapper(file, encoding, "replace"))
        lines = chain.from_iterable(_chunks_of_lines(text, stack.pop_all()))
    top = list(islice(lines, _TOP_LINES))
    if not any(line.strip() for line in top):
        raise NotFoundError(f"{path} is empty.")
    return [Sheet(str(path), path.stem, top, delimiter_of(top), lines, path.stat().st_size)]


def encoding_of(file: BinaryIO) -> str | None:
    """chardet is shown each word once: lost among digits, or repeated in every row, Chinese passes for Latin."""
    if all(map(bytes.isascii, iter(partial(file.read, _CHUNK), b""))):
        return "ascii"
    import chardet

    file.seek(0)
    text = b" ".join(islice((line for line in file if not line.isascii()), _LETTERED_LINES))
    words = dict.fromkeys(word for word in re.findall(rb"[@-\xff]+", text) if not word.isascii())
    return chardet.detect(b" ".join(words), include_encodings=_ENCODINGS)["encoding"]


def _chunks_of_lines(text: TextIO, open_file: ExitStack) -> Iterator[list[str]]:
    """Lines are split off many at a time, since an export has thousands and each is short."""
    with open_file:
        while chunk := text.read(_CHUNK) + text.readline():
            if '"' in chunk and chunk.count('"', 0, chunk.rfind('"')) % 2 == 0:  # a wrapped cell may go on
                chunk += "".join(islice(text, _LONGEST_WRAP))
            for mark in "\0\ufeff\x1a":  # some programs pad with NULs, and DOS ended a file with Ctrl-Z
                chunk = chunk.replace(mark, "") if mark in chunk else chunk
            lines, quoted = chunk.split("\n"), chunk[: chunk.rfind('"') + 1]
            if not lines[-1]:
                lines.pop()
            for row in range(quoted.count("\n") + 1 if quoted else 0):
                if lines[row].count('"') % 2 and _OPEN_QUOTE.search(lines[row].replace('""', "")):
                    _unwrap(lines, row)
            yield lines


def _unwrap(lines: list[str], first: int) -> None:
    """A quoted cell that runs over a few lines, as wrapped headers do, goes into its first.

    Blank lines take the place of those moved up, so that rows keep their numbers.
    """
    for stop in range(first + 2, min(first + 1 + _LONGEST_WRAP, len(lines)) + 1):
        if (joined := " ".join(lines[first:stop])).count('"') % 2 == 0:
            lines[first:stop] = [joined, *[""] * (stop - first - 1)]
            return


def delimiter_of(lines: Sequence[str]) -> str:
    """The delimiter that leaves the most text standing as numbers. Counting marks would fall for decimal commas."""
    # Which digits they are does not matter, and without them a folder's exports are a few lines over and over.
    some = "\n".join(excerpt(lines)).translate(_ONE_DIGIT).split("\n")
    shapes = Counter(some)

    def merit(delimiter: str) -> tuple[float, int]:
        parted = [(_digits_in_numbers(line, delimiter), count) for line, count in shapes.items() if delimiter in line]
        digits = sum(found * count for found, count in parted if found is not None)
        rows = sum(count for found, count in parted if found is not None)
        return digits * (_SPACE_WEIGHT if delimiter == " " else 1), rows

    # Where a mark parts a header and every line below it alike, any spaces are within cells: "1.5 ± 0.1".
    has_header = re.search(r"[^\W\d]{2}", some[0])
    is_grid = any(mark in some[0] and len({line.count(mark) for line in shapes if line}) == 1 for mark in _MARKS)
    return max(_MARKS if has_header and is_grid else [*_MARKS, " "], key=merit)


@lru_cache(maxsize=1024)
def _digits_in_numbers(line: str, delimiter: str) -> int | None:
    """None if the line is only one cell."""
    cells = split(line, delimiter)
    return sum(len(cell) for cell in cells if is_number(cell)) if len(cells) > 1 else None


def from_each(
    items: Sequence[Item], read: Callable[[Item], Content], *, in_parallel: bool = False
) -> tuple[list[tuple[Item, Content]], list[str]]:
    """Read the sheets or files that hold what is sought, and say why the others do not. One at least must."""

    def attempt(item: Item) -> Content | NotFoundError:
        try:
            return read(item)
        except NotFoundError as error:
            return error

    attempts = spread(attempt, items, worthwhile=True) if in_parallel else map(attempt, items)
    outcomes = list(zip(items, attempts, strict=True))
    contents = [(item, outcome) for item, outcome in outcomes if not isinstance(outcome, NotFoundError)]
    failures = [outcome for _, outcome in outcomes if isinstance(outcome, NotFoundError)]
    if not contents:
        raise failures[0]
    return contents, [str(failure) for failure in failures]
