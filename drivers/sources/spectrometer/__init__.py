"""From a spectrometer's counts to absorbance: dark, blank, lamp and check standard."""
