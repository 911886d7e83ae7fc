"""The one reader of users' files, and the writer of CSV."""

from drivers.files.lab.labels import Labels, read_labels
from drivers.files.lab.matching import TOLERANCE_MIN
from drivers.files.spectra.labelled import read_study
from drivers.files.spectra.reader import read_spectra
from drivers.files.text.writing import csv_output, write_rows, write_spectra

__all__ = [
    "TOLERANCE_MIN",
    "Labels",
    "csv_output",
    "read_labels",
    "read_spectra",
    "read_study",
    "write_rows",
    "write_spectra",
]
