"""Whole simulated batches: scan by scan for the service, or as a table with the laboratory's results."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from config.sources import Mishap, SimulatorSettings, TimedMishap
from drivers.sources.playback import Recording
from drivers.sources.simulator.column import Elution, batch_name
from drivers.sources.simulator.photometer import READ_NOISE, lamp_spectrum, transmitted, with_noise
from drivers.sources.source import Scan
from models.reasons import Why
from models.spectrum import Fault, Floats, SpectraTable, Spectrum

AXIS_NM: Floats = np.linspace(200, 800, 1024).round(2)
SCANS_AVERAGED = 4


def _times_s(elution: Elution, interval_s: float) -> Floats:
    return interval_s * np.arange(60 * elution.duration_min // interval_s + 1, dtype=float)


def _scans(seed: int, interval_s: float, faults: Sequence[TimedMishap], drift: float) -> Iterator[Scan]:
    elution = Elution(seed, AXIS_NM, faults, drift)
    yield from scans_of(elution, _times_s(elution, interval_s), np.random.default_rng([seed, 1]))


def scans_of(elution: Elution, times_s: Floats, random: np.random.Generator) -> Iterator[Scan]:
    lamp = lamp_spectrum(AXIS_NM)
    blank = with_noise(lamp, SCANS_AVERAGED, random)
    fading_per_min = random.uniform(0, 2e-5)
    spectrum = None
    for time_s in times_s:
        time_min = time_s / 60
        if elution.suffers(Mishap.DEAD, time_min):
            spectrum = Spectrum(AXIS_NM, np.full_like(AXIS_NM, np.inf), Fault.DARK, Why.NO_LIGHT())
        elif spectrum is None or not elution.suffers(Mishap.FROZEN, time_min):
            light = transmitted(lamp * (1 - fading_per_min * time_min), elution.absorbance(time_min))
            measured = np.maximum(with_noise(light, SCANS_AVERAGED, random), READ_NOISE)
            spectrum = Spectrum(AXIS_NM, np.log10(blank / measured).round(5))
        yield Scan(float(time_s), spectrum)


def recording(settings: SimulatorSettings, index: int) -> Recording:
    seed = settings.seed + index
    scans = _scans(seed, settings.interval_s, settings.faults, settings.drift_in(index))
    return Recording(batch_name(seed), settings.interval_s, scans)


def simulate_truth(seed: int, interval_s: float = 300, faults: Sequence[TimedMishap] = ()) -> dict[str, Floats]:
    """What really left the column at each row of `simulate_batch`, in g/L."""
    elution = Elution(seed, AXIS_NM, faults)
    solutes = np.array([elution.leaving_g_l(time_s / 60) for time_s in _times_s(elution, interval_s)])
    return {"salviol_b": solutes[:, 0], "total_solids": solutes.sum(axis=1)}


def simulate_batch(
    seed: int, interval_s: float = 300, faults: Sequence[TimedMishap | str] = (), drift: float = 0.0
) -> SpectraTable:
    """A batch with references as HPLC would report them. A fault may be given as text, such as "bubbles:40-45"."""
    mishaps = [TimedMishap.model_validate(fault) for fault in faults]
    scans = list(_scans(seed, interval_s, mishaps, drift))
    table = SpectraTable(
        AXIS_NM,
        np.array([scan.spectrum.absorbance for scan in scans]),
        batch=(batch_name(seed),) * len(scans),
        sample=tuple(str(row + 1) for row in range(len(scans))),
        time_min=np.array([scan.time_s / 60 for scan in scans]),
    )
    random = np.random.default_rng([seed, 2])
    reported = {
        name: random.normal(true, 0.01 + 0.015 * true).clip(min=0).round(3)
        for name, true in simulate_truth(seed, interval_s, mishaps).items()
    }
    return replace(table, references=reported, units=dict.fromkeys(reported, "g/L"))
