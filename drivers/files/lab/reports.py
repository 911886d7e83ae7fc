"""The reports of chromatography programs, as one table with a row for each peak of each injection.

There is no parser for each maker. A report is a series of tables of amounts, and what a table does not say in its
columns stands around it: the sample or the compound in a line above (LabSolutions, OpenLab, a Chromeleon injection),
or the compounds in further rows of the header (a Chromeleon summary).
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import takewhile, zip_longest

from drivers.files.lab.peaks import is_amount, is_bare_name, is_response, names_a_measure
from drivers.files.lab.printed import printed_rows
from drivers.files.text.cells import Column, NotFoundError, decimal_marks, filled_in, is_missing, is_number
from drivers.files.text.headers import Role, role, squashed
from drivers.files.text.plain_table import is_remark, is_unit_row, with_units
from drivers.files.text.sheet import Row, Sheet, cell_at
from models.names import tidy

SAMPLE, PEAK, SIGNAL = "sample name", "peak", "signal"
_FACTS = {
    SAMPLE: "(sample|injection)name|(样品|进样)名称?|probenname",
    "sample": "sample|injection|样品",
    "sample id": "sampleid|样品(id|编号)",
    "sample type": "(sample|injection)?type|(样品|进样)?类型",
    SIGNAL: r"(signal|信号)\d*|channel|通道",
    PEAK: "(by)?(peak|compound|component)(name)?|name|(峰|化合物|组分)(名称?)?|名称",
}
_FACT = re.compile("|".join(f"(?P<{name.replace(' ', '_')}>{words})" for name, words in _FACTS.items()))
_SECTION = re.compile(r"\[(.+)\]")
_CHANNEL = re.compile(r"\w+_(\d+|total)|.*\d ?nm|(dad|vwd|mwd|fld|rid|pda) ?\d.*", re.IGNORECASE)
_ODD_UNIT = re.compile(r"\S*[/*%]\S*|[mμunp]?(g|mol|au|v)", re.IGNORECASE)
_STATISTIC = re.compile("(max|min)(imum)?|(rel(ative)?)?(std|standard)dev(iation)?|最[大小]值|(相对)?标准偏差|总和")


@dataclass(frozen=True)
class Peak:
    place: str
    cells: Mapping[str, str]  # by header


@dataclass
class _Table:
    above: list[str]  # the row before the header
    header: list[str]
    facts: Mapping[str, str]  # from the lines above
    rows: list[Row] = field(default_factory=list)


def read_report(sheet: Sheet, sample: str = "") -> list[Peak]:
    """Nothing for a sheet that is no report. `sample` is for the report of one injection that does not name it."""
    if not names_a_measure("\n".join(sheet.lines)):  # which spares a long table the search
        return []
    printed = printed_rows(sheet)
    tables = list(_tables(printed or sheet.rows()))
    compounds = {table.facts.get(PEAK) for table in tables}
    peaks: list[Peak] = []
    for table in tables:
        roles, has_response = set(map(role, table.header)), any(map(is_response, table.header))
        if side_by_side := list(_side_by_side(table)):
            peaks += side_by_side
        elif Role.SAMPLE in roles and Role.PEAK in roles:
            peaks += _below_each_other(table) if printed else ()  # otherwise it is a plain table
        elif Role.SAMPLE in roles:
            peaks += _below_each_other(table) if PEAK in table.facts and (has_response or len(compounds) > 1) else ()
        elif Role.SAMPLE in map(role, table.facts):
            peaks += _of_one_injection(table, {})
        elif sample and has_response:
            peaks += _of_one_injection(table, {SAMPLE: sample})
    if printed and not peaks and any(is_response(cell) for _, cells in printed for cell in cells):
        raise NotFoundError(f"{sheet.origin} names no peaks. Calibrate the method, and export names and amounts.")
    return peaks


def as_columns(origin: str, peaks: Sequence[Peak], decimal: str) -> list[Column]:
    headers = dict.fromkeys(header for peak in peaks for header in peak.cells)
    places = [peak.place for peak in peaks]
    marks = decimal_marks([cell for peak in peaks for header, cell in peak.cells.items() if not role(header)])
    decimal = marks.pop() if len(marks) == 1 else decimal
    return [Column(origin, name, [peak.cells.get(name, "") for peak in peaks], places, decimal) for name in headers]


def _tables(rows: Iterator[Row] | Sequence[Row]) -> Iterator[_Table]:
    """Each goes on until the next header, or the next line that says what follows."""
    facts: dict[str, str] = {}
    table: _Table | None = None
    above: list[str] = []
    for row, cells in rows:
        filled = [cell for cell in cells if cell]
        if not filled or (table is None and filled[0][0].isdigit()):  # as the many points of a chromatogram are
            continue
        if _is_header(filled):
            table = _Table(above, _in_our_words(cells), dict(facts))
            # ChemStation's calibration table has amounts too, but they are those of the standards.
            yield from [table] * ("Lvl" not in cells)
        elif stated := dict(_facts(filled)):
            facts, table = facts | stated, None
        elif table:
            table.rows.append((row, cells))
        above = cells


def _is_measure(header: str) -> bool:
    return is_amount(header) or is_response(header)


def _is_header(filled: Sequence[str]) -> bool:
    if any(is_number(cell) or cell.endswith((":", "：")) for cell in filled):
        return False
    return any(map(_is_measure, filled)) and not {Role.SAMPLE, Role.PEAK}.isdisjoint(map(role, _in_our_words(filled)))


def _in_our_words(header: Sequence[str]) -> list[str]:
    """So that the tables of one report line up. LabSolutions' "ID#" and "Peak#" only count the rows."""
    return [
        "no" if name.endswith("#") else SAMPLE if re.fullmatch(_FACTS[SAMPLE], squashed(name)) else name
        for name in header
    ]


def _facts(filled: Sequence[str]) -> Iterator[tuple[str, str]]:
    """From "Sample Name: F1" in one cell or in two. Only with colons may a row hold several."""
    if len(filled) == 1 and (section := _SECTION.fullmatch(filled[0])):
        yield SIGNAL, section[1]
    for index, cell in enumerate(filled):
        key, colon, value = tidy(cell).partition(":")
        if (colon or (index == 0 and len(filled) < 3)) and (fact := _FACT.fullmatch(squashed(key))):
            following = cell_at(filled, index + 1)
            value = value.strip() or ("" if tidy(following).endswith(":") else following)
            yield str(fact.lastgroup).replace("_", " "), value


def _further_header_rows(table: _Table) -> list[list[str]]:
    """They have no number, and nothing or a caption where the other rows have a name."""
    names = [index for index, header in enumerate(table.header) if role(header) in (Role.SAMPLE, Role.PEAK)]

    def is_further(cells: list[str]) -> bool:
        name = cell_at(cells, names[-1])
        return not any(map(is_number, cells)) and (not name or name.endswith((":", "：")) or bool(role(name)))

    return list(takewhile(is_further, (cells for _, cells in table.rows)))


def _holds_units(cells: Sequence[str]) -> bool:
    return all(is_missing(cell) or is_unit_row([cell]) or _ODD_UNIT.fullmatch(tidy(cell)) for cell in cells)


def _with_units(header: Sequence[str], further: Sequence[list[str]]) -> list[str]:
    measures = [index for index, name in enumerate(header) if _is_measure(name)]
    rows = [cells for cells in further if _holds_units([cell_at(cells, index) for index in measures])]
    units = [next((unit for unit in column if not is_missing(unit)), "") for column in zip_longest(*rows, fillvalue="")]
    return with_units(header, ["" if role(unit) is Role.TAG else unit for unit in units])


def _results(table: _Table) -> Iterator[tuple[str, list[str]]]:
    """The rows below the header, without the statistics that end them."""
    for row, cells in table.rows[len(_further_header_rows(table)) :]:
        first = next(filter(None, cells))
        if not (is_remark(first) or _STATISTIC.fullmatch(squashed(first))):
            yield f"row {row + 1}", cells


def _named(place: str, cells: Mapping[str, str]) -> Peak:
    """In a typed table, a row without a name is another injection of the sample above. Here it is not."""
    is_named = any(cell for header, cell in cells.items() if role(header) is Role.SAMPLE)
    return Peak(place, cells if is_named else {**cells, SAMPLE: f"the unnamed sample in {place}"})


def _side_by_side(table: _Table) -> Iterator[Peak]:
    """A row for each injection, under columns that each name their compound."""
    further = _further_header_rows(table)
    typed = [name for name in table.header if _is_measure(name)]
    if len(further) < 2 and len(set(typed)) == len(typed):
        return
    header = filled_in(cell_at(table.header, index) for index in range(max(map(len, [table.header, *further]))))
    measures = [index for index, name in enumerate(header) if _is_measure(name)]
    texts = [[cell_at(cells, index) for index in measures] for cells in further]
    texts = [cells for cells in texts if not _holds_units(cells)]
    over = filled_in(cell_at(table.above, index) for index in range(len(header)))
    if not texts and len({over[index] for index in measures}) > 1:
        texts = [[over[index] for index in measures]]
    if not texts:
        return
    # The order of the rows is the user's choice.
    *others, compounds = sorted(texts, key=lambda cells: (not any(map(_CHANNEL.fullmatch, cells)), len(set(cells))))
    signals = others[-1] if others else [""] * len(measures)
    named = [index for index, name in enumerate(table.header) if not any(cell_at(cells, index) for cells in further)]
    named += [index for index, name in enumerate(table.header) if role(name) in (Role.SAMPLE, Role.PEAK)]
    header = _with_units(header, further)
    for place, cells in _results(table):
        own = {SAMPLE if is_bare_name(name := table.header[index]) else name: cell_at(cells, index) for index in named}
        own = {name: cell for name, cell in own.items() if name and not _is_measure(name)}
        peaks: dict[tuple[str, str], dict[str, str]] = {}
        for index, compound, signal in zip(measures, compounds, signals, strict=True):
            while header[index] in peaks.setdefault((compound, signal), {}):
                signal += " again"
            peaks[compound, signal][header[index]] = cell_at(cells, index)
        for (compound, signal), measured in peaks.items():
            yield _named(place, {**own, PEAK: compound, SIGNAL: signal, **measured})


def _below_each_other(table: _Table) -> Iterator[Peak]:
    """With what the lines above say, unless the table has a column for that."""
    header = _with_units(table.header, _further_header_rows(table))
    names = [name for name in header if role(name) is Role.PEAK]
    has_samples = Role.SAMPLE in map(role, header)
    facts = {name: value for name, value in table.facts.items() if not (has_samples and name.startswith("sample"))}
    for place, cells in _results(table):
        own = {name: cell_at(cells, index) for index, name in enumerate(header) if name}
        peak = own[names[-1]] if names else facts.get(PEAK, "")
        if any(cell for name, cell in own.items() if _is_measure(name)):
            yield Peak(place, facts | {name: own[name] for name in own if role(name) is not Role.PEAK} | {PEAK: peak})


def _of_one_injection(table: _Table, facts: Mapping[str, str]) -> Iterator[Peak]:
    """A time here is the peak's, and two peaks of one name are not replicates."""
    seen: Counter[str] = Counter()
    for peak in _below_each_other(table):
        cells = {name: cell for name, cell in peak.cells.items() if role(name) is not Role.TIME}
        signal = cells.get(SIGNAL, "") + " again" * seen[cells[PEAK]]
        seen[cells[PEAK]] += 1
        yield _named(peak.place, {**facts, **cells, SIGNAL: signal.strip()})
