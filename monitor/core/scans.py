"""A scan: whose it is, its entry in the journal, and what the rules make of it."""

from dataclasses import replace

import numpy as np

from drivers.sources.source import Scan
from models.cut import idle, step
from models.cut.samples import named_sample
from models.names import id_key
from models.reading import Reading
from models.reasons import Why
from monitor.core.instrument import watch_instrument
from monitor.core.messages import Effect, Entry, ScanRead
from monitor.core.state import State, ask_rules, tell
from monitor.journal.entries import ScanEntry, pack_axis

SAME_TIME_S = 0.05  # two scans that bear the same time differ by a little on the steady clock


def take_scan(state: State, effects: list[Effect], read: ScanRead) -> State:
    scan, reading = read.scan, read.reading
    fault = (reading or scan.spectrum).fault
    state = state.but(scans=state.scans + 1, invalid_scans=state.invalid_scans + bool(fault))
    ours = [name for batch, name in scan.batches.items() if id_key(batch) == id_key(state.plant_name or batch)]
    if scan.column and id_key(scan.column) != id_key(state.settings.column):
        return tell(state, effects, "notice", Why.OTHER_COLUMN(sample=scan.sample or "", column=scan.column))
    if scan.batches and not ours:
        reason = Why.OTHER_BATCH(sample=scan.sample or "", batch=next(iter(scan.batches)))
        return tell(state.but(stranger=reading and (state.now_s, reading)), effects, "notice", reason)
    if state.batch and (name := next(iter(ours), scan.sample)):
        state = state.but(sample_names={**state.sample_names, id_key(name): state.sample_names.get(id_key(name), name)})
        scan = replace(scan, sample=state.sample_names[id_key(name)])

    now_s = max(scan.time_s, state.now_s)
    entry = _entry(scan, reading, now_s, follows=state.previous is not None)
    if reading:
        state = watch_instrument(state.but(now_s=now_s), effects, scan, reading, read.shift)
    effects.append(Entry(state.batch_name, entry, scan.spectrum))
    if not _is_overtaken(state, scan):
        state = state.but(scan=scan, reading=reading, newest_s=now_s)
    state = state.but(now_s=now_s, scanned_s=now_s, previous=scan.spectrum)
    if state.batch:
        so_far = state.summary
        state = state.but(
            summary=replace(so_far, scans=so_far.scans + 1, invalid_scans=so_far.invalid_scans + bool(fault))
        )
        state = _ask_for_sample(state, effects, reading) if reading and not scan.backlog else state
    if not (reading and (rules := state.rules)):
        return state
    if state.batch:
        return ask_rules(state, effects, entry.observed(reading))
    # Between batches nothing is decided, but product that passes must be noticed.
    cut = state.cut if state.cut.spacings_s else idle(state.around.interval_s)
    return state.but(cut=step(rules, cut, entry.observed(reading))[0])


def _ask_for_sample(state: State, effects: list[Effect], reading: Reading) -> State:
    model, before = state.in_use, state.sampling
    if not model or before.passed >= len(model.sampling_points):
        return state
    state = state.but(sampling=before.after(model.sampling_points, model.top, reading, state.now_s))
    if state.sampling.passed == before.passed:
        return state
    point = model.sampling_points[state.sampling.passed - 1]
    return tell(state, effects, "sample_wanted", Why.SAMPLE_WANTED(stage=point.stage.value, height=point.height))


def _entry(scan: Scan, reading: Reading | None, now_s: float, follows: bool) -> ScanEntry:
    spectrum = scan.spectrum
    measured = spectrum.absorbance[np.isfinite(spectrum.absorbance)]
    return ScanEntry(
        time_s=now_s,
        age_s=scan.age_s + now_s - scan.time_s,
        axis=pack_axis(spectrum.axis)[0],
        reading=reading,
        signal=float(measured.mean()) if measured.size else None,
        sample=scan.sample,
        fault=spectrum.fault,
        reason=spectrum.reason,
        follows=follows,
        repeat=scan.repeat,
        backlog=scan.backlog,
        instrument=scan.instrument,
    )


def _is_overtaken(state: State, scan: Scan) -> bool:
    """By the time that it was drawn or, for a new scan of a sample, by that sample's place among the others."""
    newest = state.scan
    if (number := named_sample(state.cut, scan.sample, scan.repeat)) is not None:
        return number < len(state.cut.samples) - 1
    if newest is None or scan.repeat:
        return newest is not None and newest.sample != scan.sample
    return scan.time_s - scan.age_s < newest.time_s - newest.age_s - SAME_TIME_S
