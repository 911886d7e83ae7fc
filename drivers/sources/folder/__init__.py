"""Scans from the exports that a spectrometer's own program saves into a folder."""
