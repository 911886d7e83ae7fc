"""A cell formatted as percent reads as the workbook shows it, as it would from the same sheet saved as CSV."""

import zipfile

import openpyxl
import pytest
import xlwt
from numpy.testing import assert_allclose

from drivers.files import read_labels, read_spectra
from models.errors import InputError


def xlsx(path, rows, number_format):
    book = openpyxl.Workbook()
    for row, values in enumerate(rows, 3):
        for column, value in enumerate(values, 2):
            cell = book.active.cell(row, column, value)
            cell.number_format = number_format if isinstance(value, float) else "General"
    book.active.cell(20, 20).number_format = number_format
    book.save(path)


def xls(path, rows, number_format):
    book = xlwt.Workbook()
    sheet, style = book.add_sheet("UV"), xlwt.easyxf(num_format_str=number_format)
    for row, values in enumerate(rows, 2):
        for column, value in enumerate(values, 1):
            sheet.write(row, column, value, *[style] * isinstance(value, float))
    book.save(path)


def ods(path, rows, number_format):
    def cell(value):
        kind = {str: "string", int: "float", float: "percentage"}[type(value)]
        stored = "" if kind == "string" else f' office:value="{value}"'
        return f'<table:table-cell office:value-type="{kind}"{stored}><text:p>{value}</text:p></table:table-cell>'

    empty = '<table:table-row table:number-rows-repeated="2"><table:table-cell/></table:table-row>'
    body = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in ("office", "table", "text")
    )
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        table = f'<table:table table:name="UV">{empty}{body}</table:table>'
        archive.writestr("content.xml", f"<office:document-content {spaces}>{table}</office:document-content>")


@pytest.mark.parametrize("save", [xlsx, xls, ods])
@pytest.mark.parametrize("number_format", ["0%", "0.0%"])
@pytest.mark.parametrize(
    "rows",
    [
        [["nm", "%T"], [260, 0.01], [270, 0.001], [280, 0.01]],
        [["Transmittance"], ["sample", 260, 270, 280], ["S1", 0.01, 0.001, 0.01]],
    ],
)
def test_transmittance_shown_as_percent(tmp_path, save, number_format, rows):
    save(path := tmp_path / f"book.{save.__name__}", rows, number_format)
    assert_allclose(read_spectra([path]).absorbance, [[2, 3, 2]])


@pytest.mark.parametrize(("number_format", "result"), [("0.0%", 12.5), ('0.000"%"', 0.125), (r"0.000\%", 0.125)])
def test_a_result_is_the_number_that_the_cell_shows(tmp_path, number_format, result):
    xlsx(tmp_path / "book.xlsx", [["sample", "purity"], ["S1", 0.125]], number_format)
    assert read_labels(tmp_path / "book.xlsx", ["purity"]).references["purity"][0] == result


def test_a_binary_workbook_with_percentages_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "book.xlsb", "w") as archive:
        archive.writestr("xl/styles.bin", b"\x2f\x10\x00\x00\x09\x00" + bytes(12))
    with pytest.raises(InputError, match=r"formatted as percent.*Save it as \.xlsx"):
        read_spectra([tmp_path / "book.xlsb"])
