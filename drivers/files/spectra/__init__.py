"""Spectra in any layout, as one table of absorbance."""
