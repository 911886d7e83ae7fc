"""Which of the laboratory's batches an export is of, by its folder, its name or its neighbours."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cache
from itertools import pairwise

from drivers.files.lab.export_names import FILE, FOLDER
from drivers.files.lab.words import Words, words
from models.rows import Rows
from models.spectrum import SpectraTable


def batch_among(parts: Words, batches: dict[Words, str]) -> str:
    """The batch whose name is among these words, unless that is true of another that is as long."""
    for size in range(len(parts), 0, -1):
        found = {batches.get(parts[start : start + size]) for start in range(len(parts) - size + 1)} - {None}
        if found:
            return str(found.pop()) if len(found) == 1 else ""
    return ""


def batches_shown(samples: Rows, table: SpectraTable) -> list[str]:
    """Each export's batch, where its folder or series shows that. Beside B01 and B02, B04 is one without results."""
    batches = {words(name): name for name in samples.batch or ()}

    def shape(parts: Words) -> Words:
        return tuple("0" if part.isdecimal() else part for part in parts)

    @cache
    def shown(name: str) -> str:
        undated = words(re.sub(r"20\d\d([-_.]?)\d\d\1\d\d", " ", name))
        own = name if name and shape(words(name)) in map(shape, batches) else ""
        return batches.get(words(name)) or own or batch_among(undated, batches)

    groups = table.batch or ("",) * len(table)
    found = [shown(group) or shown(folder) for group, folder in zip(groups, table.files[FOLDER], strict=True)]
    lettered = {parts: name for parts, name in batches.items() if not "".join(parts).isdecimal()}
    in_names = [batch_among(words(stem), lettered) for stem in table.files[FILE]]
    if len(set(found)) == 1 and len(set(in_names) - {""}) > 1:  # a folder may be called after one of several in it
        return in_names
    return [batch or group for batch, group in zip(found, groups, strict=True)] if any(found) else found


def spread_to_others(batches: Sequence[str], table: SpectraTable) -> tuple[str, ...]:
    """An export without a result is of the batch that the others of its folder or series are of, if they agree."""
    groups = table.batch or ("",) * len(table)
    pairs = {(group, batch) for group, batch in zip(groups, batches, strict=True) if batch}
    counts = Counter(group for group, _ in pairs)
    agreed = {group: batch for group, batch in pairs if counts[group] == 1}
    spread = [
        batch or agreed.get(group, "" if counts[group] else group) for group, batch in zip(groups, batches, strict=True)
    ]
    # In a mixed folder, that leaves those that lie between two of one batch.
    known = [scan for scan, batch in enumerate(spread) if batch]
    for before, after in pairwise(known):
        if spread[before] == spread[after]:
            spread[before:after] = [spread[before]] * (after - before)
    return tuple(spread)
