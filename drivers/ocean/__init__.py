"""Ocean Optics spectrometers, over two serial protocols and USB. No driver here has met real hardware."""

from contextlib import ExitStack

from config.sources import OceanSettings, SeabreezeSettings
from drivers.ocean.line import Line
from drivers.ocean.obp import ObpSpectrometer
from drivers.ocean.rs232 import Rs232Spectrometer
from drivers.ocean.unit import Spectrometer
from drivers.ocean.usb import UsbSpectrometer


def connect(settings: OceanSettings) -> Spectrometer:
    if isinstance(settings, SeabreezeSettings):
        return UsbSpectrometer(settings)
    with ExitStack() as on_failure:
        line = Line(settings.port, settings.baud)
        on_failure.callback(line.close)
        unit = ObpSpectrometer(line, settings) if settings.driver == "ocean-obp" else Rs232Spectrometer(line, settings)
        on_failure.pop_all()
    return unit
