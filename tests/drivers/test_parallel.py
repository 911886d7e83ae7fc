"""Inputs big enough to be spread over the cores give what small ones give."""

import json

from drivers.files.text.opening import MANY_FILES
from monitor.api.replay import MANY_SCANS


def test_a_large_folder_keeps_its_order_its_notes_and_its_errors(elucut, tmp_path):
    def export(number, tenth="0.5"):
        points = "".join(f"{250 + row},{tenth if row == 10 else number / 1000}\n" for row in range(40))
        (tmp_path / f"S{number}.csv").write_text(f"nm,Abs\n{points}")

    for number in range(MANY_FILES + 10):
        export(number)
    (tmp_path / "notes.txt").write_text("nothing but words")
    done = elucut("convert", tmp_path)
    rows = [line.split(",") for line in done.stdout.splitlines()[1:]]
    assert [(row[0], float(row[-1])) for row in rows] == [(f"S{n}", n / 1000) for n in range(MANY_FILES + 10)]
    assert "notes.txt" in done.stderr
    export(77, tenth="o.5")
    assert "S77.csv" in elucut("convert", tmp_path, code=2).stderr


def test_many_batches_are_each_replayed_as_if_alone(elucut, simulated, tmp_path):
    def replay(path, *more):
        return json.loads(
            elucut("replay", simulated / "model.json", path, "--start=1", "--stop=1", "--json", *more).stdout
        )

    (alone,) = replay(simulated / "online.csv")
    header, *rows = (simulated / "online.csv").read_text().splitlines(keepends=True)
    names = [f"copy{number}" for number in range(MANY_SCANS // len(rows) + 1)]
    (tmp_path / "many.csv").write_text(
        header + "".join(row.replace(alone["batch"], name) for name in names for row in rows)
    )
    many = replay(tmp_path / "many.csv", "--report", tmp_path / "report.html")
    assert [batch["batch"] for batch in many] == names
    assert {(batch["start_min"], batch["stop_min"]) for batch in many} == {(alone["start_min"], alone["stop_min"])}
    assert names[-1] in (tmp_path / "report.html").read_text()
