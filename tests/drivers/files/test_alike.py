"""A folder of exports that are alike is read by a short way, which must give what the long way gives."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from drivers.files import read_spectra
from drivers.files.spectra import reader
from drivers.files.text.opening import MANY_FILES
from models.errors import InputError

LAYOUTS = [
    "Pixel;Wavelength;Absorbance;Std.Dev.\n0;260;0.{n}1;0.01\n1;270;0.2;0.01\n2;280;0.3;0.0{n}\n",
    '"S{n}"\r\n"Wavelength nm.","Abs."\r\n260,0.{n}1\r\n270,0.2\r\n280,1.{n}\r\n290,0.4\r\n',
    "Sample: F{n}\nDate: 2025-03-04 14:{n:02}\nSpectrometer: USB40{n}\nnm\t%T\n290\t{n},5\n280\t20,0\n270\t1,2\nEnd",
    "样品名称,洗脱液{n}\n波长,吸光度,\n260,0.{n},\n270,0.2,\n280,0.3,\n",
]
SLIPS = st.sampled_from([*'\n\r\t ,;."-019e%\0', "", "mAU", "%T\n", "nan", "\n\n", "265,1\n"])


def folder(path, texts):
    path.mkdir(exist_ok=True)
    for number, text in enumerate(texts):
        (path / f"S{number}.txt").write_bytes(text.encode())
    return path


def outcome(paths):
    try:
        table = read_spectra(paths)
    except InputError as error:
        return str(error)
    return table.axis.tolist(), table.absorbance.tobytes(), table.identifiers, table.instrument, table.notes


@pytest.mark.parametrize("layout", LAYOUTS)
def test_only_one_export_of_a_kind_is_read_the_long_way(tmp_path, monkeypatch, layout):
    path = folder(tmp_path, [layout.format(n=number) for number in range(20)])
    one_by_one = outcome([path / f"S{number}.txt" for number in range(20)])
    searched, find = [], reader._find
    monkeypatch.setattr(reader, "_find", lambda file: searched.append(file) or find(file))
    assert outcome([path]) == one_by_one
    assert len(searched) == 1


def test_many_exports_read_the_long_way_keep_their_order_and_values(elucut, tmp_path):
    numbers = range(MANY_FILES + 1)
    path = folder(tmp_path, [f"nm,Abs,Remark\n260,1,ok\n270,1,ok\n280,{n / 1000},ok\n" for n in numbers])
    rows = [line.split(",") for line in elucut("convert", path).stdout.split()[1:]]
    assert [(row[0], float(row[-1])) for row in rows] == [(f"S{n}", n / 1000) for n in numbers]


@settings(max_examples=60)
@given(st.sampled_from(LAYOUTS), st.sampled_from([3, 10]), st.integers(0, 100), st.integers(0, 3), SLIPS)
def test_a_slip_in_one_export_has_the_same_outcome_either_way(tmp_path_factory, layout, odd, start, length, slip):
    texts = [layout.format(n=number) for number in range(20)]
    texts[odd] = texts[odd][:start] + slip + texts[odd][start + length :]
    path = folder(tmp_path_factory.getbasetemp() / "alike", texts)
    short = outcome([path])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(reader, "_example", lambda files: None)
        assert short == outcome([path])
