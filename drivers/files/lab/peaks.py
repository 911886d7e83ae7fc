"""One compound's results in a table with a row for each peak."""

import re
from collections.abc import Sequence

import numpy as np

from drivers.files.text.cells import Column, NotFoundError, filled_in, is_missing, is_number, number
from drivers.files.text.headers import UNIT, Role, likeness, name_and_unit, replicate_number, role, squashed
from models.errors import InputError, listed
from models.rows import Floats

_AMOUNT = re.compile("amount|conc|concentration|content|result|menge|konz(entration)?|含量|浓度|结果|样品量")
_RESPONSE = re.compile("(peak)?(area|height)|fläche|höhe|峰?(面积|高度?)")
_SIGNAL = re.compile("(signal|channel)(name|description)?|sig|(信号|通道)(名称|描述)?")
_ROUNDING = 1e-3  # of the largest amount: a report may repeat a table with fewer digits


def is_amount(header: str) -> bool:
    return bool(_AMOUNT.fullmatch(_bare(header)))


def is_response(header: str) -> bool:
    return bool(_RESPONSE.fullmatch(_bare(header)))


def names_a_measure(text: str) -> bool:
    return any(words.search(text.lower()) for words in (_AMOUNT, _RESPONSE))


def is_bare_name(header: str) -> bool:
    """Which may be a sample's or a compound's."""
    return squashed(header) in ("name", "名称")


def _bare(header: str) -> str:
    return squashed(name_and_unit(header)[0])


def peak_column(columns: Sequence[Column]) -> Column | None:
    named = [column for column in columns if role(column.header) is Role.PEAK]
    return min(named, key=lambda one: (all(map(is_number, one.cells)), is_bare_name(one.header)), default=None)


def without_retention_times(columns: Sequence[Column]) -> Sequence[Column]:
    """A time that differs between the peaks of one sample is not when that was drawn."""
    peaks = peak_column(columns)
    if not peaks or len(set(peaks.cells)) < 2 or Role.SAMPLE not in (role(column.header) for column in columns):
        return columns
    samples = _samples(columns, Role.BATCH, Role.SAMPLE)

    def is_of_peaks(times: Column) -> bool:
        typed = filled_in(times.cells)
        return len(set(zip(samples, typed, strict=True))) >= len(set(zip(samples, peaks.cells, strict=True)))

    return [column for column in columns if not (role(column.header) is Role.TIME and is_of_peaks(column))]


def column_of_peak(name: str, wanted: str, columns: Sequence[Column]) -> tuple[Column, str] | None:
    """The compound's amounts, with the other rows emptied, and the peak's name. None if it is not among the peaks.

    `wanted` may give the peak, the column and the signal, with colons between them.
    """
    if not (peaks := peak_column(columns)):
        return None
    signals = next((column for column in columns if _SIGNAL.fullmatch(squashed(column.header))), None)
    measures = [column for column in columns if not role(column.header) and column is not signals]
    peak, header, signal = name, "", ""
    for part in [wanted] if wanted in peaks.cells else map(str.strip, wanted.split(":")):
        if signals and squashed(part) in map(squashed, set(signals.cells)):
            signal = part
        elif any(likeness(part, column.header) for column in measures):
            header = part
        else:
            peak = part
    if not (spellings := _spellings(peak, name, peaks)):
        _insist_on_no_peaks(name, peak, header, peaks, columns)
        return None
    mine = [cell in spellings for cell in peaks.cells]
    if signals and signal:
        mine = [keep and squashed(cell) == squashed(signal) for keep, cell in zip(mine, signals.cells, strict=True)]
    asked = ":".join([spellings[0], *filter(None, [signal])])
    amounts = _amounts(name, asked, header, [_only(column, mine) for column in measures], peaks.origin)
    if signals:
        amounts = _of_one_signal(name, ":".join([spellings[0], *filter(None, [header])]), amounts, signals, columns)
    return amounts, spellings[0]


def _only(column: Column, kept: Sequence[bool]) -> Column:
    return column.with_cells(cell if keep else "" for cell, keep in zip(column.cells, kept, strict=True))


def _values(column: Column) -> Floats:
    """Only for comparing: the reading proper refuses what is no number."""
    return np.array([number(cell.partition(" ")[0], column.decimal or ".") for cell in column.cells], dtype=float)


def _samples(columns: Sequence[Column], *roles: Role) -> list[tuple[str, ...]]:
    names = [filled_in(column.cells) for column in columns if role(column.header) in roles]
    return list(zip(*names, strict=True)) or [()] * len(columns[0].cells)


def _spellings(peak: str, name: str, peaks: Column) -> list[str]:
    """Beside "Salviol B", "Salviol B 2" and "Salviol B (isomer)" are other compounds."""
    alike = [cell for cell in dict.fromkeys(peaks.cells) if likeness(peak, cell)]
    plain = [cell for cell in alike if not (replicate_number(cell) or name_and_unit(cell)[1])]
    same = [cell for cell in alike if squashed(cell) == squashed(peak)]
    found = plain if plain and set(same) <= set(plain) else same or alike
    if found is alike and len(alike) > 1:
        raise InputError(
            f'{peaks.origin}: the peaks {listed(alike)} could each be {name}. Choose with --target "{name}=PEAK".'
        )
    return found


def _insist_on_no_peaks(name: str, peak: str, header: str, peaks: Column, columns: Sequence[Column]) -> None:
    """The target may still have a column of its own, and without a column of samples "Name" is the sample's."""
    headers = [column.header for column in columns]
    if is_bare_name(peaks.header) and Role.SAMPLE not in map(role, headers):
        return
    if header and (not (is_amount(header) or is_response(header)) or (peak == name and len(set(peaks.cells)) == 1)):
        return
    if any(is_amount(header) or is_response(header) for header in headers):
        if not (named := listed(cell for cell in peaks.cells if cell and not is_number(cell))):
            raise NotFoundError(f"{peaks.origin} names no peaks. Calibrate the method, and export names and amounts.")
        raise NotFoundError(
            f'{peaks.origin}: none of the peaks ({named}) is {peak}. Name its peak with --target "{name}=PEAK".'
        )


def _amounts(name: str, peak: str, header: str, measures: Sequence[Column], origin: str) -> Column:
    filled = [column for column in measures if not all(map(is_missing, column.cells))]
    if header:
        best = max(likeness(header, column.header) for column in measures)
        found = [column for column in filled if likeness(header, column.header) == best]
    else:
        found = [column for column in filled if is_amount(column.header)]
        # Beside a concentration, a percentage is the share of all peaks.
        found = [column for column in found if "%" not in column.header] or found
    # Without a calibration LabSolutions writes 0, as it does for a peak that it did not find.
    has_response = any(is_response(column.header) and (_values(column) > 0).any() for column in filled)
    are_zero = all(is_missing(cell) or number(cell, ".") == 0 for column in found for cell in column.cells)
    if not found or (has_response and are_zero):
        raise NotFoundError(
            f"{origin} gives no amount of {peak}. Calibrate the method for that peak and export its amount or "
            f'concentration, or name another column with --target "{name}={peak}:COLUMN".'
        )
    first = found[0]
    for other in found[1:]:
        units = {name_and_unit(one.header)[1] for one in (first, other)} - {""}
        if len(units) > 1 or not np.array_equal(_values(first), _values(other), equal_nan=True):
            raise InputError(
                f'{origin}: "{first.header}" and "{other.header}" could each be {name}, and they differ. '
                f'Choose with --target "{name}={peak}:{other.header}".'
            )
    return max(found, key=lambda column: bool(re.search(UNIT, name_and_unit(column.header)[1], re.IGNORECASE)))


def _of_one_signal(name: str, peak: str, amounts: Column, signals: Column, columns: Sequence[Column]) -> Column:
    """Two detectors, or two tables of one injection, are not replicates. They may only repeat each other."""
    values, kept = _values(amounts), [True] * len(amounts.cells)
    samples: dict[tuple[str, ...], dict[str, list[int]]] = {}
    for row, sample in enumerate(_samples(columns, Role.BATCH, Role.SAMPLE, Role.TIME)):
        if not np.isnan(values[row]):
            samples.setdefault(sample, {}).setdefault(signals.cells[row], []).append(row)
    rounding = _ROUNDING * np.fmax.reduce(np.abs(values))
    for by_signal in samples.values():
        first, *others = sorted(by_signal.values(), key=len, reverse=True)
        for row in (row for rows in others for row in rows):
            kept[row] = False
            if np.abs(values[first] - values[row]).min() > rounding:
                raise amounts.refusal(
                    row,
                    f"is a second amount of {peak}, beside {amounts.cells[first[0]]} in {amounts.places[first[0]]}. "
                    f'Remove one, or choose the signal with --target "{name}={peak}:{signals.cells[first[0]]}".',
                )
    return _only(amounts, kept)
