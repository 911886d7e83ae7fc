"""Another spectrometer's scans, made to look like those of the one that a model was trained on."""

from models.inference.parts import Number, Part, Positive, Vector
from models.resample import resample
from models.spectrum import Floats


class Transfer(Part):
    shift_nm: Number  # how much further along its axis the unit sees a band
    gain: Positive  # the unit's response against the old one's
    offset: Vector  # what is then still to be taken from each pixel

    def apply(self, axis: Floats, absorbance: Floats) -> Floats:
        """Past the ends of the axis, the last pixel serves."""
        seen_at = (axis + self.shift_nm).clip(axis[0], axis[-1])
        return resample(axis, absorbance, seen_at, partly=True) / self.gain - self.offset
