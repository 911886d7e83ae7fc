"""What commissioning wants to know about each kind of source."""

from collections.abc import Iterator

from config.folder import FolderSettings, compile_pattern
from drivers.files import read_spectra
from drivers.files.spectra.reader import is_clutter
from drivers.sources.finding import Finding
from drivers.sources.playback import Recording
from drivers.sources.spectrometer.source import InstrumentSource
from models.spectrum import Floats

LOW_LEVEL, HIGH_LEVEL = 0.25, 0.95
HOW_TO_BLANK = "with the service running, send `elucut ctl dark`, then `elucut ctl blank`"


def inspect_rehearsal(recordings: list[Recording]) -> Finding:
    first, *others = recordings
    batches = f"{first.batch} to {others[-1].batch}" if others else first.batch
    what = f"a rehearsal of {batches}, with a scan every {first.interval_s:g} s"
    return Finding(True, what, axis=next(iter(first.scans)).spectrum.axis)


def inspect_folder(settings: FolderSettings) -> Finding:
    pattern = compile_pattern(settings.pattern)
    files = [path for path in settings.path.iterdir() if path.is_file() and not is_clutter(path.name)]
    if not files:
        return Finding(True, f"{settings.path} is empty, so no export could be tried")
    if not (exports := [path for path in files if pattern.fullmatch(path.name)]):
        return Finding(False, f"no file in {settings.path} fits {settings.pattern}", "correct `pattern`")
    newest = max(exports, key=lambda path: path.stat().st_mtime)
    table = read_spectra([newest], settings.quantity)
    what = f"the newest export, {newest.name}, has {_span(table.axis)}"
    return Finding(True, what, axis=table.axis, instrument=table.instrument[0] if table.instrument else None)


def _span(axis_nm: Floats) -> str:
    return f"{len(axis_nm)} points from {axis_nm[0]:.0f} to {axis_nm[-1]:.0f} nm"


def inspect_instrument(source: InstrumentSource) -> Iterator[Finding]:
    identity, photometer = source.connection.identity(), source.photometer
    corrected = "with" if identity.corrects_nonlinearity else "without"
    what = f"{identity.serial_number} answers: {_span(identity.axis_nm)}, {corrected} nonlinearity correction"
    yield Finding(True, what, axis=identity.axis_nm, instrument=identity.serial_number, emulated=identity.emulated)

    integration_us, level = photometer.find_exposure(dark=None)
    what = f"light fills {level:.0%} of the detector at {integration_us / 1000:.3g} ms"
    if level < LOW_LEVEL:
        yield Finding(False, what, "check the lamp, shutter and fibres, and that the cell holds solvent")
    elif level > HIGH_LEVEL:
        yield Finding(False, what, "dim the light, or shorten or remove `integration_ms`")
    else:
        yield Finding(True, what)

    dark, blank = photometer.dark.value, photometer.blank.value
    if (lacking := photometer.lacks()) or not dark or not blank:
        yield Finding(False, Finding.problem(str(lacking)).what, HOW_TO_BLANK)
        return
    yield Finding(True, f"the dark is {dark.age_s / 3600:.1f} h old and the blank {blank.age_s / 3600:.1f} h")
    spectrum = photometer.measure()
    if spectrum.fault:
        yield Finding.problem(str(spectrum.reason))
    else:
        yield Finding(True, f"the lamp gives {photometer.lamp_fraction:.0%} of its baseline")
