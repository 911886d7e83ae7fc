"""Reports in the layouts of chromatography programs, with made-up numbers."""

import numpy as np
import pytest

from drivers.files import read_labels, read_study
from models.errors import InputError

AMOUNTS = {"F1": 1.5, "F2": 2.5, "F3": 4.0}
SPECTRA = "sample,260,270,280\n" + "".join(f"{name},{value},1,1\n" for name, value in AMOUNTS.items())


def each(report, samples=AMOUNTS):
    return "".join(report(name, value) for name, value in samples.items())


def chromeleon_summary(rows=("units", "channel", "peak"), header="No. ,Injection Name,Type"):
    further = {
        "units": ",,,min,mAU*min,mg/mL,min,mAU*min,mg/mL",
        "channel": ",,," + ",".join(["UV_VIS_1"] * 6),
        "peak": ",Selected Peak:,," + ",".join(["Rutin"] * 3 + ["Salviol B"] * 3),
    }
    return (
        f"Sequence Details\nName:,March,,Created On:,04/Mar/25 09:00:00\n\n{header}{',Time,Area,Amount' * 2}\n"
        + "".join(f"{further[row]}\n" for row in rows)
        + "1,Water,Blank,n.a.,n.a.,n.a.,n.a.,n.a.,n.a.\n2,F1,Calibration Standard,6.1,9,9,9.5,90,9\n"
        + each(lambda name, value: f"3,{name},Unknown,n.a.,n.a.,n.a.,9.5,{10 * value},{value}\n")
        + ",Maximum,,6.1,9,9,9.5,90,9\n,Relative Standard Deviation,,0,0,0,0,3%,3%\n"
    )


def chromeleon_injection(name, value):
    return (
        f"Chromatogram and Results\nInjection Details\nInjection Name:,,{name},,Run Time (min):,20\n"
        "Injection Type:,,Unknown,,Channel:,UV_VIS_1\n\nIntegration Results\n"
        "No. ,Peak Name,Retention Time,Area ,Height ,Relative Area ,Amount \n,,min,mAU*min,mAU,%,mg/mL\n"
        f"n.a.,Rutin,n.a.,n.a.,n.a.,n.a.,n.a.\n1,,3.2,1.1,9,10,n.a.\n2,Salviol B,9.5,9.9,80,90,{value}\n"
        "Total:,,,11,89,100,\n\n"
    )


def labsolutions(name, value, kind="0:Unknown", sample_id="1", second=None):
    compounds = "# of IDs\t2\nID#\tName\tR.Time\tArea\tConc.\tConc. %\n1\tRutin\t0.000\t0\t0.000\t0.000\n"
    return (
        "[Header]\nApplication Name\tLabSolutions\n\n[File Information]\nType\tData File\n\n[Sample Information]\n"
        f"Acquired\t3/4/2025 2:05:10 PM\nSample Type\t{kind}\nSample Name\t{name}\nSample ID\t{sample_id}\n"
        "Sample Amount\t1\n\n[Peak Table(Detector A-Ch1)]\n# of Peaks\t2\nPeak#\tR.Time\tArea\tConc.\tID#\tName\n"
        f"1\t3.210\t77\t0.000\t\t\n2\t9.480\t5000\t{value}\t2\tSalviol B\n\n"
        f"[Compound Results(Detector A)]\n{compounds}2\tSalviol B\t9.480\t5000\t{value}\t100.000\n\n"
        + (f"[Compound Results(PDA)]\n{compounds}2\tSalviol B\t9.480\t5000\t{second}\t100.000\n\n" if second else "")
        + "[LC Chromatogram(Detector A-Ch1)]\nInterval(msec)\t500\nR.Time (min)\tIntensity\n0.00000\t-1\n0.00833\t4\n\n"
    )


def in_chinese(text):
    words = {"Sample Name": "样品名", "Sample Type": "样品类型", "Name": "化合物名", "Conc.": "浓度", "Area": "面积"}
    for english, chinese in (words | {"Salviol B": "丹酚酸B", "R.Time": "保留时间", "Unknown": "未知"}).items():
        text = text.replace(english, chinese)
    return text


def quant_browser():
    header = "\tData Filename\tSample Name\tSample Type\tRet. Time\tArea\tConc.\tStd. Conc.\n"
    return "".join(
        f"ID#\t1\nName\t{peak}\n{header}1\ta.lcd\tMix\tStandard(Calc.Point)\t9.5\t70\t7\t7\n"
        + each(lambda name, value, by=by: f"2\tb.lcd\t{name}\tUnknown\t9.5\t10\t{by * value}\t-----\n")
        + "\tAverage\t\t\t9.5\t30\t3\t\n\t%RSD\t\t\t1\t50\t50\t\n\n"
        for peak, by in (("Rutin", 3), ("Salviol B", 1))
    )


def chemstation(name, value):
    return f"""Data File C:\\DATA\\001.D
Sample Name: {name}
=====================================================================
Acq. Operator   : SYSTEM                         Seq. Line :   8
                      External Standard Report
Sample Amount:        :    100.00000  [mg/mL]   (not used in calc.)

Signal 1: DAD1 A, Sig=286,4 Ref=off

RetTime  Type     Area     Amt/Area    Amount   Grp   Name
 [min]          [mAU*s]               [mg/mL]
-------|------|----------|----------|----------|--|------------------
  6.100              -          -          -       Rutin
  9.480 MM R   616.31982 8.08000e-1 {value:10.5f}    Salvianolic acid B
Totals :                            {value:10.5f}

"""


def openlab_in_boxes(name, value):
    whole, fraction = f"{value:.4f}".split(".")
    return f"""┌───────────┬────┐
│Sample Name│{name:4}│
└───────────┴────┘
┌─────┬───────┬───────┬───────────┐
│   RT│   Area│ Amount│Name       │
│[min]│       │[mg/mL]│           │
├─────┼───────┼───────┼───────────┤
│9.480│  2187.│{whole:>6}.│Salvianolic│
│     │   6632│   {fraction}│acid B     │
└─────┴───────┴───────┴───────────┘
"""


def openlab_peaks(peak="Salviol B", dilution=1):
    return "Compound,Sample Name,Time,Area,Amount,Concentration\n" + each(
        lambda name, value: f"Rutin,{name},6.1,90,9,9\n{peak},{name},9.5,10,{value / dilution},{value}\n"
    )


def found(path, target="salviol_b"):
    labels = read_labels(path, [target])
    return dict(zip(labels.sample, labels.references["salviol_b"], strict=True))


REPORTS = {
    "Chromeleon summary": (chromeleon_summary(), "mg/mL"),
    "with its rows in another order": (chromeleon_summary(("units", "peak", "channel"), "No.,Name,Type"), "mg/mL"),
    "in Chinese": (chromeleon_summary(header="序号,进样名称,类型").replace("Amount", "样品量"), "mg/mL"),
    "Chromeleon injections": (each(chromeleon_injection), "mg/mL"),
    "LabSolutions": (labsolutions("F1", 9, "1:Standard") + each(labsolutions), None),
    "LabSolutions in Chinese": (in_chinese(each(labsolutions)), None),
    "LabSolutions by compound": (quant_browser(), None),
    "OpenLab peaks": (openlab_peaks(), None),
    "compounds over the header": (
        ",Rutin,,Salviol B,\nSample Name,Area,Amount,Area,Amount\n" + each(lambda n, v: f"{n},9,9,70,{v}\n"),
        None,
    ),
}


@pytest.mark.parametrize(("delimiter", "decimal"), [(",", "."), ("\t", "."), (";", ","), ("\t", ",")])
@pytest.mark.parametrize("layout", REPORTS)
def test_a_report_gives_the_amounts_of_the_product_in_its_samples(write, layout, delimiter, decimal):
    text, unit = REPORTS[layout]
    text = text.replace("\t", ",").replace(",", delimiter)
    for digit in "0123456789":
        text = text.replace(f"{digit}.", f"{digit}{decimal}")
    labels = read_labels(write(text, encoding="gbk"), ["salviol_b"])
    assert dict(zip(labels.sample, labels.references["salviol_b"], strict=True)) == AMOUNTS
    assert (labels.units.get("salviol_b"), labels.time_min, labels.clock_s) == (unit, None, None)


@pytest.mark.parametrize("report", [chemstation, openlab_in_boxes])
def test_a_printed_report_is_read_by_its_rules_and_boxes(write, report):
    path = write(each(report), "Report.TXT", "utf-16")
    assert (found(path), read_labels(path, ["salviol_b"]).units) == (AMOUNTS, {"salviol_b": "mg/mL"})


@pytest.mark.parametrize("report", [chromeleon_injection, labsolutions, chemstation, openlab_in_boxes])
def test_a_folder_holds_a_report_for_each_injection(write, report):
    for number, (name, value) in enumerate([("F1", 1.4), ("F1", 1.6), ("F2", 2.5), ("F3", 4), ("Std 1", 9)]):
        folder = write(report(name, value), f"hplc/{number}.txt").parent
    write("Column washed on Monday", "hplc/remarks.txt")
    assert found(folder) == pytest.approx(AMOUNTS)


def test_chemstation_reports_are_found_among_the_other_files_of_their_injections(write, tmp_path):
    for name, value in AMOUNTS.items():
        write(chemstation(name, value), f"{name}0101.D/Report.TXT", "utf-16")
        write("1,2\n1,2,3\n", f"{name}0101.D/REPORT01.CSV")
    assert found(tmp_path) == AMOUNTS


def test_a_report_that_names_no_sample_is_called_after_its_file(write):
    for name, value in AMOUNTS.items():
        folder = write(f"RT [min],Type,Area,Amount,Name\n9.5,BB,70,{value},Sal B\n", f"hplc/{name}.csv").parent
    assert found(folder) == AMOUNTS


def test_samples_of_one_name_in_the_reports_of_two_batches_are_not_replicates(write, tmp_path):
    for batch, value in (("B1", 1.0), ("B2", 1.1)):
        write(labsolutions("F1", value), f"{batch}/1.txt")
    labels = read_labels(tmp_path, ["salviol_b"])
    assert (labels.batch, list(labels.references["salviol_b"])) == (("B1", "B2"), [1.0, 1.1])


def test_the_sheets_of_a_report_are_not_batches(workbook):
    sheets = {"Integration": chromeleon_injection("F1", 1.5), "Summary": chromeleon_summary(), "Audit": "a,b\nc,d"}
    book = workbook(**{name: [line.split(",") for line in text.splitlines()] for name, text in sheets.items()})
    assert (found(book), read_labels(book, ["salviol_b"]).batch) == (AMOUNTS, None)


@pytest.mark.parametrize(
    "report", [lambda n, v: labsolutions(n, v, sample_id=v), lambda n, v: labsolutions(f"eluate {v}", v, sample_id=n)]
)
def test_of_a_name_and_an_id_the_one_that_the_spectra_have_joins_them(write, report):
    results = read_study([write(SPECTRA)], write(each(report), "hplc.txt"), ["salviol_b"]).results
    assert list(results.references["salviol_b"]) == list(results.absorbance[:, 0]) == list(AMOUNTS.values())


@pytest.mark.parametrize(
    ("text", "target", "message"),
    [
        (openlab_peaks("Peak 7"), "salviol_b=Peak 7", r"none of the peaks \(Rutin, Peak 7\)"),
        (openlab_peaks(dilution=20), "salviol_b=Salviol B:Concentration", '"salviol_b=Salviol B:Concentration"'),
        (openlab_peaks(dilution=20), "salviol_b=Concentration", "they differ"),
        (each(lambda n, v: labsolutions(n, 7, second=v)), "salviol_b=Compound Results(PDA)", "choose the signal"),
        (openlab_peaks("Sal B 2").replace("Rutin", "Sal B 1"), "salviol_b=Sal B 2", "could each be"),
    ],
)
def test_what_a_report_leaves_open_is_refused_until_the_target_says_it(write, text, target, message):
    with pytest.raises(InputError, match=message):
        found(write(text))
    assert found(write(text), target) == AMOUNTS


def test_an_isomer_is_not_a_replicate(write):
    assert found(write(openlab_peaks().replace("Rutin", "Salviol B (isomer)"))) == AMOUNTS


@pytest.mark.parametrize(
    ("text", "target", "message"),
    [
        ("Name,Amount,Amount\nF1,1.0,1.1\nF2,2.0,2.1\n", "salviol_b=Amount", "which compound"),
        ("sample,Peak 1,Peak 2\nF1,1,5\nF2,2,7\n", "salviol_b=Peak", "differ too much"),
        ("sample,Salviol B,Salviol B\nF1,1,5000\nF2,2,10000\n", "salviol_b", "differ too much"),
        ("sample,Stoff,Amount\nF1,a,1\nF1,b,5\nF2,a,2\nF2,b,7\n", "salviol_b=Amount", "2 in row 4, 7 in row 5"),
        ("sample,Name,Area\nF1,Sal B,5000\nF1,Rutin,7\n", "salviol_b", "no amount of Sal B"),
        (labsolutions("F1", "0.000"), "salviol_b", "Calibrate"),
        (chemstation("F1", 1).replace("-       Rutin", "7       Salvianolic acid B"), "salviol_b", "second amount"),
        (labsolutions("F1", "high"), "salviol_b", 'row 18, under "Conc.": "high"'),
    ],
)
def test_other_compounds_and_areas_never_pass_for_the_product(write, text, target, message):
    with pytest.raises(InputError, match=message):
        found(write(text), target)


@pytest.mark.parametrize("sample_id", ["", "7"])
def test_an_injection_without_a_name_is_no_replicate_of_the_one_before(write, sample_id):
    amounts = found(write(each(labsolutions) + labsolutions("", 4.4, sample_id=sample_id)))
    assert {name: amounts[name] for name in AMOUNTS} == AMOUNTS


def test_a_second_injection_has_the_name_of_a_first_that_failed(write):
    assert found(write("sample,injection,salviol_b\nS1,1,\n,2,2\n")) == {"S1": 2}


@pytest.mark.parametrize(
    ("spectra", "labels", "target"),
    [
        ("spectra_F.csv", "chromeleon_summary.csv", "salviol_b"),
        ("spectra_F.csv", "chromeleon_summary.csv", "salviol_b=Amount"),
        ("spectra_F.csv", "labsolutions_batch_results.txt", "salviol_b"),
        ("spectra_F.csv", "peaks_amount_and_concentration.csv", "salviol_b=Lithospermate"),
        ("nanodrop_id_and_name.txt", "labels_F.csv", "salviol_b"),
    ],
)
def test_the_reference_layouts(shared, spectra, labels, target):
    folder = shared / "instruments/layouts"
    results = read_study([folder / spectra], folder / labels, [target]).results
    assert results.sample == tuple(f"F{number}" for number in range(1, 13))
    assert results.references["salviol_b"] == pytest.approx(1 + 0.6 * np.arange(12))


@pytest.mark.parametrize(
    ("file", "message"),
    [
        ("layouts/chromeleon_summary_cells_emptied.csv", "which compound"),
        ("exports/hplc_chemstation_report.txt", "amount"),
    ],
)
def test_the_reference_reports_without_named_amounts_are_refused(shared, file, message):
    with pytest.raises(InputError, match=message):
        found(shared / "instruments" / file, "salviol_b=Amount")
