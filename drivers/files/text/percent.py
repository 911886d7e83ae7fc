"""Cells that a workbook shows as 12.5% and stores as 0.125. calamine gives only what is stored."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from typing import TypeAlias
from xml.etree.ElementTree import fromstring

Place: TypeAlias = tuple[str, int, int]  # the sheet's name, the row and the column

_TABLE, _OFFICE = (f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}" for name in ("table", "office"))
# In the styles of .xlsb: a cell format with the built-in 0% or 0.00%, or a format's text. "20% - Accent1" is neither.
_XLSB_PERCENT = re.compile(rb"\x2f\x10(?!\xff\xff)..[\x09\x0a]\x00|0\x00( \x00)?%\x00(?! \x00-)", re.DOTALL)


def percent_cells(content: bytes) -> set[Place]:
    if not zipfile.is_zipfile(io.BytesIO(content)):
        return set(_in_xls(content))
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        names = archive.namelist()
        if "content.xml" in names:
            return set(_in_ods(archive.read("content.xml")))
        if "xl/styles.bin" in names and _XLSB_PERCENT.search(archive.read("xl/styles.bin")):
            raise ValueError("it has cells formatted as percent, and .xlsb does not show which")
        styles = archive.read("xl/styles.xml") if "xl/styles.xml" in names else b""
    # openpyxl is ten times slower than calamine, so it is asked only if some format is a percentage.
    return set(_in_xlsx(content)) if re.search(rb'numFmtId="(9|10)"|formatCode="[^"]*%', styles) else set()


def _is_percent(number_format: str | None) -> bool:
    """A sign in quotes or after a backslash is only text, and multiplies nothing."""
    return "%" in re.sub(r'"[^"]*"|[\\_*].', "", number_format or "")


def _in_xlsx(content: bytes) -> Iterator[Place]:
    from openpyxl import load_workbook

    with warnings.catch_warnings(action="ignore"):  # of features that it would lose if the book were saved
        for sheet in load_workbook(io.BytesIO(content), read_only=True, data_only=True).worksheets:
            sheet.reset_dimensions()  # some programs state them wrongly
            for row, cells in enumerate(sheet.iter_rows()):
                yield from ((sheet.title, row, at) for at, cell in enumerate(cells) if _is_percent(cell.number_format))


def _in_xls(content: bytes) -> Iterator[Place]:
    from xlrd import open_workbook

    book = open_workbook(file_contents=content, formatting_info=True, logfile=io.StringIO())
    formats = {key for key, number_format in book.format_map.items() if _is_percent(number_format.format_str)}
    for sheet in book.sheets() if formats else ():
        for row in range(sheet.nrows):
            styles = (book.xf_list[sheet.cell_xf_index(row, at)] for at in range(sheet.ncols))
            yield from ((sheet.name, row, at) for at, style in enumerate(styles) if style.format_key in formats)


def _in_ods(content: bytes) -> Iterator[Place]:
    for table in fromstring(content).iter(f"{_TABLE}table") if b'"percentage"' in content else ():
        rows = range(0)
        for row in table.iter(f"{_TABLE}table-row"):
            rows, columns = range(rows.stop, rows.stop + int(row.get(f"{_TABLE}number-rows-repeated", 1))), range(0)
            for cell in row:
                columns = range(columns.stop, columns.stop + int(cell.get(f"{_TABLE}number-columns-repeated", 1)))
                if cell.get(f"{_OFFICE}value-type") == "percentage":
                    yield from ((table.attrib[f"{_TABLE}name"], down, at) for down in rows for at in columns)
