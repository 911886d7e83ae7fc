"""Another spectrometer's scans, made to look like those of the one that a model was trained on."""

from models.inference.parts import Number, Part, Positive, Vector
from models.resample import resample
from models.spectrum import Floats


class Adjustment(Part):
    """What adapting did to one target, so that the next adaptation can start from the model as it was trained."""

    bias: Number
    widening: Positive
    had_skill: bool


class Transfer(Part):
    shift_nm: Number  # how much further along its axis the unit sees a band
    gain: Positive  # the unit's response against the old one's
    offset: Vector  # what is then still to be taken from each pixel
    covered_nm: tuple[Number, Number]  # of the unit's axis: past these ends, its last pixel serves
    adjustments: tuple[Adjustment, ...] = ()  # one for each target

    def apply(self, axis: Floats, absorbance: Floats, onto: Floats) -> Floats:
        return resample(axis, absorbance, (onto + self.shift_nm).clip(*self.covered_nm)) / self.gain - self.offset
