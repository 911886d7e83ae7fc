"""The process that holds python-seabreeze and answers the calls of `drivers.ocean.usb`."""

import faulthandler
from contextlib import suppress
from typing import IO, Any

from config.sources import SeabreezeSettings
from drivers.children import pipes_to_parent, received, send
from drivers.ocean.line import POWER_UP_BAUD
from drivers.ocean.unit import UnitIdentity
from drivers.sources.source import SourceError
from models.reasons import Why
from models.spectrum import Floats

ORPHAN_GRACE_S = 5


def attached(settings: SeabreezeSettings) -> list[Any]:
    import seabreeze

    seabreeze.use(settings.backend)
    if settings.backend == "pyseabreeze":
        from seabreeze.pyseabreeze.transport import IPv4Transport, USBTransportHandle

        # Its search multicasts on the plant's network, and has no switch.
        IPv4Transport.list_devices = lambda **options: ()
        # It resets each device that it has so much as listed, which would break another column's scan.
        USBTransportHandle.close = _release
    api = seabreeze.backends.get_backend().SeaBreezeAPI(initialize=settings.backend != "pyseabreeze")
    if settings.port:
        api.add_rs232_device_location(b"STS", bytes(settings.port), POWER_UP_BAUD)
    return list(api.list_devices())


def _release(handle: Any) -> None:
    from usb.util import dispose_resources

    dispose_resources(handle.pyusb_device)


class Device:
    unit: Any = None

    def open(self, settings: SeabreezeSettings) -> UnitIdentity:
        devices = attached(settings)
        wanted = [device for device in devices if settings.serial_number in (None, device.serial_number)]
        if len(wanted) != 1:
            found = ", ".join(device.serial_number for device in devices)
            raise SourceError(Why.OTHER_USB_UNITS(instruments=found) if devices else Why.NO_USB_UNIT())
        from seabreeze.spectrometers import SeaBreezeError, Spectrometer

        self.unit = Spectrometer(wanted[0])
        self._light_switch = settings.light_switch
        nonlinearity = ()
        with suppress(AttributeError, SeaBreezeError):  # not every model has them
            nonlinearity = tuple(self.unit.f.nonlinearity_coefficients.get_nonlinearity_coefficients())
        shortest_us, longest_us = self.unit.integration_time_micros_limits
        axis = tuple(self.unit.wavelengths().tolist())
        # pyseabreeze refuses the upper limit itself.
        return UnitIdentity(
            self.unit.serial_number, axis, nonlinearity, int(self.unit.max_intensity), shortest_us, longest_us - 1
        )

    def expose(self, integration_us: int) -> None:
        self.unit.integration_time_micros(integration_us)

    def switch_light(self, on: bool) -> None:
        if self._light_switch == "shutter" and self.unit.features["shutter"]:
            self.unit.f.shutter.set_shutter_open(on)
        elif self._light_switch == "lamp-line" and self.unit.features["strobe_lamp"]:
            self.unit.f.strobe_lamp.enable_lamp(on)
        else:
            raise SourceError(Why.NO_LIGHT_SWITCH(switch=self._light_switch))

    def scan(self) -> Floats:
        counts: Floats = self.unit.intensities()
        return counts


def serve(calls: IO[bytes], answers: IO[bytes], device: Device) -> None:
    for name, arguments, wait_s in received(calls):
        # Should the service be killed while a call hangs, this ends the process and frees the device.
        faulthandler.dump_traceback_later(wait_s + ORPHAN_GRACE_S, exit=True)
        try:
            send(answers, getattr(device, name)(*arguments))
        except SourceError as error:
            send(answers, error)
        except Exception as error:  # USB errors, ValueError and TypeError all escape: python-seabreeze issue 174
            send(answers, SourceError(Why.USB_FAILED(text=str(error))))
        faulthandler.cancel_dump_traceback_later()


if __name__ == "__main__":
    held = Device()
    serve(*pipes_to_parent(), held)
    faulthandler.dump_traceback_later(ORPHAN_GRACE_S, exit=True)
    with suppress(Exception):  # it may be unplugged, or never have been opened
        held.unit.close()
