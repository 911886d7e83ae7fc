"""The paper's way of working: an export for each sample, one typed sheet, and the manual's commands as they stand."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from drivers.sources.simulator import simulate_batch
from tests.conftest import ELUCUT, ROOT
from tests.test_docs import script


@pytest.fixture(scope="module", params=["{sample:02}_{hour:02}{minute:02}.txt", "{sample:02}.txt"])
def desk(request, tmp_path_factory):
    """Three batches with every second sample analysed, and what the manual makes of them."""
    desk, sheet = tmp_path_factory.mktemp("desk"), ["HPLC, March", "", "Batch;Sample;Time;Sal B (g/L);Dry matter (g/L)"]
    for seed in (1, 2, 3):
        run, folder = simulate_batch(seed, 300), desk / "exports" / f"B0{seed}"
        folder.mkdir(parents=True)
        for row, spectrum in enumerate(run.absorbance):
            hour, minute = divmod((22 * 60 + round(run.time_min[row])) % 1440, 60)
            points = "".join(f"{nm:.2f}\t{value:.5f}\n" for nm, value in zip(run.axis, spectrum, strict=True))
            name = request.param.format(sample=row + 1, hour=hour, minute=minute)
            (folder / name).write_text(f"Wavelength nm.\tAbs.\n{points}")
            if row % 2:
                values = ";".join(f"{run.references[name][row]:.3f}" for name in ("salviol_b", "total_solids"))
                sheet.append(f"{f'B0{seed}' * (row == 1)};{row + 1};{hour}:{minute:02};{values.replace('.', ',')}")
    (desk / "hplc.csv").write_text("\n".join(sheet))
    commands = script(ROOT / "docs/first-cut.md")
    own = {
        "elucut simulate -o data": "",
        "data/spectra.csv": "exports",
        "data/hplc": "hplc",
        "data/online.csv": "exports/B01",
        "data/online_truth": "hplc",
    }
    for simulated, path in own.items():
        assert simulated in commands
        commands = commands.replace(simulated, path)
    environment = os.environ | {"PATH": f"{Path(ELUCUT).parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(["bash", "-ec", commands], cwd=desk, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    (desk / "printed.txt").write_text(done.stdout)
    return desk


def test_the_manual_leads_from_exports_to_levels_and_a_rehearsal(desk):
    printed = (desk / "printed.txt").read_text()
    assert all(f"Batch B0{batch} is cut from" in printed for batch in (1, 2, 3))
    assert "1 of 1 cut with nothing amiss" in printed
    assert "a scan every 300 s" in printed


def test_replay_adapt_and_compare_take_a_peaks_name_for_the_target(desk, elucut):
    rows = [line.split(";") for line in (desk / "hplc.csv").read_text().splitlines()[3:]]
    report = "Batch;Sample Name;Sampling time;Compound;Amount\n" + "".join(
        f"{batch};{sample};{at};Peak 7;{value}\n;{sample};{at};Peak 2;9\n" for batch, sample, at, value, _ in rows
    )
    (desk / "report.csv").write_text(report)
    given = ("exports/B02", "--labels", "report.csv", "--target", "salviol_b=Peak 7")
    (batch,) = json.loads(elucut("replay", "model.json", *given, "--start=1", "--stop=1", "--json", cwd=desk).stdout)
    assert batch["batch"] == "B02"
    assert max(abs(batch["start_error_min"]), abs(batch["stop_error_min"])) < 5
    elucut("adapt", "model.json", *given, "-o", "adapted.json", cwd=desk)
    (compared,) = json.loads(elucut("compare", "model.json", "adapted.json", *given, "--json", cwd=desk).stdout)[
        "batches"
    ]
    assert compared["results"] > 10
