"""A plain table as it was typed: a header somewhere near the top, and rows of anything below it."""

import re
from bisect import bisect
from collections.abc import Sequence
from itertools import islice, zip_longest

from drivers.files.text.cells import Column, NotFoundError, filled_in, is_number
from drivers.files.text.headers import MINUTES_PER, UNIT, Role, name_and_unit, role
from drivers.files.text.sheet import Row, Sheet, cell_at
from models.names import tidy

_UNIT_CELL = re.compile(rf"[(\[]?({UNIT}|{'|'.join(MINUTES_PER)}|[muμ]?au|m?abs(/m)?|%t|nm|-)[)\]]?", re.IGNORECASE)
_REMARK = re.compile(
    r"(# .*|(grand |sub)?totals?|sum|mean|average|std\.? ?dev\.?|sd|%? ?rsd|合计|总计|平均值?):?", re.I
)
_BATCH_TITLE = re.compile(r"(?:batch|lot|批号|批次)(?: no\.?)?[:：\s]+(\S+)", re.IGNORECASE)


def plain_columns(sheet: Sheet) -> list[Column]:
    sheet = sheet.whole()
    header_row, typed_header = _find_header(sheet)
    header, rows = typed_header, list(sheet.rows(header_row + 1))
    if rows and is_unit_row(rows[0][1]):
        header = with_units(header, rows.pop(0)[1])
    elif rows and _continues(header, rows[0][1]):
        header = _in_one_row(header, rows.pop(0)[1])
    rows = [(row, cells) for row, cells in rows if not is_aside(cells, typed_header) and not _batch_title(cells)]
    if not rows:
        raise NotFoundError(f"{sheet.origin} has a header and no rows below it.")
    for row, cells in rows:
        if any(map(is_number, cells[len(header) :])):
            raise sheet.misfit(row, len(cells), len(header))
    columns = sheet.columns(header, rows)
    if Role.BATCH not in map(role, header) and (batches := _batches_by_title(sheet, rows)):
        columns.append(Column(sheet.origin, "batch", batches, columns[0].places, sheet.decimal))
    return columns


def is_unit_row(cells: Sequence[str]) -> bool:
    return all(_UNIT_CELL.fullmatch(tidy(cell)) for cell in cells if cell)


def with_units(header: Sequence[str], units: Sequence[str]) -> list[str]:
    pairs = zip_longest(header, (tidy(unit).strip("()[]-") for unit in units[: len(header)]), fillvalue="")
    return [f"{name} ({unit})" if unit else name for name, unit in pairs]


def is_aside(cells: Sequence[str], header: Sequence[str]) -> bool:
    """A remark, a total, signatures, or the header again."""
    filled = [cell for cell in cells if cell]
    if not filled or is_remark(filled[0]) or cells == header:
        return True
    if re.match(r"[^\d:：]+[:：]", filled[0]) and not any(map(is_number, filled)):
        return True
    return len(filled) == 1 and not is_number(filled[0]) and (len(cells) == 1 or " " in filled[0])


def is_remark(first_cell: str) -> bool:
    return bool(_REMARK.fullmatch(first_cell))


def _find_header(sheet: Sheet) -> Row:
    top = list(islice(sheet.rows(), 50))
    width = max((sum(map(bool, cells)) for _, cells in top), default=0)
    if width < 2:
        raise NotFoundError(f"{sheet.origin} holds no table: no row has two cells.")
    row, header = max(top, key=lambda found: _header_merit(found[1], width))
    if row and _continues(upper := sheet.cells(row - 1), header):
        return row - 1, upper
    if all(map(is_number, filter(None, header))) and header[0]:
        return row - 1, [f"column {index + 1}" for index in range(len(header))]
    return row, header


def _header_merit(cells: Sequence[str], width: int) -> int:
    """A header is wide and wordy. Titles are narrow, and the lines under them read "Operator:"."""
    filled = [cell for cell in cells if cell]
    if len(filled) < max(2, width / 2) or tidy(filled[0]).endswith(":"):
        return -1
    words = [cell for cell in filled if not is_number(cell)]
    roles = 0 if is_unit_row(cells) else sum(role(word) is not None for word in words)  # "min" would pass for a time
    return len(words) + roles + (not cells[0])


def _continues(header: Sequence[str], below: Sequence[str]) -> bool:
    """Whether a row names no sample, and divides a merged cell of the header into "Inj 1", "Inj 2" or the like."""
    pairs = list(zip_longest(header, below, fillvalue=""))
    under_names = [cell for name, cell in pairs if role(name)]
    if not under_names or not is_unit_row(under_names) or sum(map(bool, header)) < 2:
        return False
    return any(cell and not name for name, cell in pairs[1:])


def _in_one_row(upper: Sequence[str], lower: Sequence[str]) -> list[str]:
    header = []
    for index, merged in enumerate(filled_in(cell_at(upper, index) for index in range(max(len(upper), len(lower))))):
        part = cell_at(lower, index)
        (name, unit), (detail, own_unit) = name_and_unit(merged), name_and_unit(part)
        if is_unit_row([part]):
            detail, own_unit = "", part
        (joined,) = with_units([f"{name} {detail}".strip()], [own_unit or unit])
        header.append(joined if part else cell_at(upper, index))
    return header


def _batch_title(cells: Sequence[str]) -> str:
    is_title = not any(cells[1:]) or cells[0].endswith((":", "："))
    return found[1] if is_title and (found := _BATCH_TITLE.fullmatch(" ".join(filter(None, cells)))) else ""


def _batches_by_title(sheet: Sheet, rows: Sequence[Row]) -> list[str]:
    """Each row's batch, where the table has sections such as "Batch B12"."""
    titles = {row: name for row, cells in sheet.rows() if (name := _batch_title(cells))}
    starts, names = list(titles), ["", *titles.values()]
    return [names[bisect(starts, row)] for row, _ in rows] if len(set(titles.values())) > 1 else []
