import pytest

from drivers.sources.simulator import simulate_batch
from monitor.journal import queries

MARKS = {60: "G-1", 80: "G-2"}


def placed(journal, batch):
    return [(result.sample, round(result.time_min, 2), result.value) for result in journal.results(batch)]


def test_results_find_the_operators_marks_in_any_batch_however_the_id_is_typed(deciding):
    first = deciding.record("B1", 101, MARKS)
    deciding.record("B2", 102, {70: None})
    done = deciding.take("Sample ID;Salviol B (mg/mL)\n g-2 ;6,5\nB2-01;4,25\nG-1;2\n", "--who", "Li")
    assert "3 new" in done.stdout
    assert placed(deciding, "B1") == [("G-1", 60, 2), ("G-2", 80, 6.5)]
    assert placed(deciding, "B2") == [("B2-01", 70, 4.25)]
    for result in deciding.results("B1"):
        assert result.predicted == pytest.approx(first[result.time_min], abs=0.6)
        assert (result.trusted, result.who) == (True, "Li")
    assert deciding.run("batch", "verify").stdout.startswith("ok")


def test_at_line_scans_are_found_by_their_own_ids_without_a_model(journal):
    journal.service.configure(source={"driver": "folder", "path": "exports"})
    for name, seed in ("B1", 1), ("B2", 2):
        journal.record(name, table=(table := simulate_batch(seed)), ids=table.sample)
    journal.take("batch,sample,salviol_b,total solids\nB2,003,0.5,\n,4,0.7,3\n")
    assert [(r.sample, r.time_min, r.target, r.predicted) for r in journal.results("B2")] == [
        ("3", 10, "salviol_b", None),
        ("4", 15, "salviol_b", None),
        ("4", 15, "total_solids", None),
    ]
    assert "any of 2 batches" in journal.refusal("batch", "import", journal.table("sample,salviol_b\n5,1\n"))


@pytest.mark.parametrize(
    ("table", "options"),
    [
        ("batch,time_min,salviol_b\nb2,75,3\n", ()),
        ("time_h,salviol_b\n1.25,3\n", ("--batch", "B2")),
        ("time,salviol_b\n2031-03-02 09:15,3\n", ()),
        ("date,time,sample,salviol_b\n2031-03-02,09:15,LIMS-7,3\n", ()),
        ("batch,time,salviol_b\nB2,9:15 AM,3\n", ()),
    ],
)
def test_results_are_placed_by_minutes_or_by_the_clock(journal, table, options):
    for name in "B1", "B2":
        journal.record(name, interval_s=300)
    journal.take(table, *options)
    assert journal.results("B1") == []
    assert [row[1:] for row in placed(journal, "B2")] == [(75, 3)]


def test_a_clock_noted_to_the_minute_takes_the_second_from_the_mark(journal):
    journal.record("B1", marks={60.5: None}, interval_s=30)
    journal.take("time,salviol_b\n2031-03-01 09:00,3\n")
    assert [row[1] for row in placed(journal, "B1")] == [60.5]


def test_rows_with_no_partner_are_named_and_the_rest_go_in(journal):
    journal.record("B1", marks=MARKS | {90: "twice", 95: "twice"}, repeats_ids=True)
    rows = "B1,G-1,,1\nB1,G-9,,2\nB7,G-2,,3\nB1,,900,4\nB1,twice,,5\n"
    said = journal.take(f"batch,sample,time_min,salviol_b\n{rows}").stdout
    assert placed(journal, "B1") == [("G-1", 60, 1)]
    assert "row 3 (B1, G-9): no sample of that id" in said
    assert "row 4 (B7, G-2): the journal has no batch B7" in said
    assert "row 5 (B1, 900 min): batch B1 has no scan within 2 min" in said
    assert "row 6 (B1, twice): 2 samples of batch B1 have that id" in said


def test_a_mistyped_id_is_not_joined_by_the_time_of_its_injection(journal):
    journal.record("B1", marks=MARKS)
    journal.record("B2")
    said = journal.take("sample,time,salviol_b\nG-1,2031-03-02 09:00,1\nG2-,2031-03-02 09:20,2\n").stdout
    assert placed(journal, "B1") == [("G-1", 60, 1)]
    assert placed(journal, "B2") == []
    assert "no partner: row 3" in said


def test_a_table_with_no_partner_at_all_is_refused(journal):
    journal.record("B1", interval_s=300)
    head = journal.head
    assert "no batch was running" in journal.refusal(
        "batch", "import", journal.table("time,salviol_b\n2030-01-01 9:00,1")
    )
    assert "no column for salviol_b" in journal.refusal("batch", "import", journal.table("sample,pH\nG-1,7\n"))
    assert journal.head == head


def test_a_correction_supersedes_without_erasing_and_the_first_table_cannot_undo_it(deciding):
    deciding.record("B1", marks=MARKS)
    first = "sample,salviol_b\nG-1,21\nG-2,6.5\n"
    deciding.take(first)
    head = deciding.head
    assert "0 new, 0 corrected, 2 unchanged" in deciding.take(first).stdout
    assert deciding.head == head

    assert "21 g/L at 60.0 min is now 2.1 g/L" in deciding.take("sample,salviol_b\nG-1,2.1\n").stdout
    head = deciding.head
    assert "was corrected since" in deciding.take(first).stderr
    assert deciding.head == head
    assert placed(deciding, "B1") == [("G-1", 60, 2.1), ("G-2", 80, 6.5)]
    assert [result.value for result in deciding.ask(queries.results, "B1")] == [21, 6.5, 2.1]
    assert "21 g/L" in deciding.run("batch", "report").stdout


def test_a_correction_by_time_finds_the_result_that_came_by_id(journal):
    journal.record("B1", marks=MARKS)
    journal.take("sample,salviol_b\nG-1,21\n")
    journal.take("time_min,salviol_b\n60.2,2.1\n")
    assert [(result.sample, result.value) for result in journal.results("B1")] == [("G-1", 2.1)]


def test_a_result_that_came_by_time_is_not_counted_again_when_its_id_follows(journal):
    journal.record("B1", marks=MARKS)
    journal.take("time_min,salviol_b\n60,21\n")
    journal.take("sample,salviol_b\nG-1,2.1\n")
    assert [result.value for result in journal.results("B1")] == [2.1]


def test_a_withdrawn_result_stays_on_record_but_no_longer_counts(journal):
    journal.record("B1", marks=MARKS)
    table = "sample,salviol_b\nG-1,2\nG-2,6.5\n"
    journal.take(table)
    journal.run("batch", "withdraw", "B1", "g-1", "--reason", "the vial was cracked")
    journal.take(table)
    assert placed(journal, "B1") == [("G-2", 80, 6.5)]
    assert "the vial was cracked" in journal.run("batch", "report").stdout
    assert "G-2" in journal.refusal("batch", "withdraw", "B1", "G-3", "--reason", "none")
    journal.take("sample,salviol_b\nG-1,2\n")
    assert len(journal.results("B1")) == 2


def test_another_unit_than_the_models_is_refused_even_when_only_the_numbers_show_it(deciding):
    deciding.record("B1", marks=MARKS)
    head = deciding.head
    assert "in mg/L" in deciding.refusal("batch", "import", deciding.table("sample,salviol_b (mg/L)\nG-1,2000\n"))
    assert "unit" in deciding.refusal("batch", "import", deciding.table("sample,salviol_b\nG-1,2000\nG-2,6500\n"))
    assert deciding.head == head
    assert "taken as g/L" in deciding.take("sample,salviol_b\nG-1,2\n").stderr


def test_a_neighbour_stands_in_for_a_spoilt_scan_but_not_for_an_outage(deciding):
    outage = [80 + quarter / 4 for quarter in range(-4, 5)]
    hplc = deciding.record("B1", marks=MARKS, interval_s=15, faults=["bubbles:60-60.1"], dark_min=outage)
    assert "no sound scan" in deciding.take("sample,salviol_b\nG-1,2\nG-2,6.5\n").stderr
    beside_bubble, in_outage = deciding.results("B1")
    assert beside_bubble.trusted
    assert beside_bubble.predicted == pytest.approx(hplc[60], abs=0.5)
    assert (in_outage.scan, in_outage.predicted, in_outage.value) == (None, None, 6.5)


def test_results_go_in_while_the_service_writes(service, elucut, tmp_path):
    running = service(source={"driver": "simulator", "speed": 120, "interval_s": 2}).start()
    running.wait(state="armed")
    sample = elucut("ctl", "sample", "--config", running.config).stdout.split()[-1]
    (tmp_path / "hplc.csv").write_text(f"sample,salviol_b\n{sample},0.01\n")
    assert "1 new" in elucut("batch", "import", tmp_path / "hplc.csv", "--config", running.config).stdout
    running.stop()
    assert elucut("batch", "verify", "--config", running.config).stdout.startswith("ok")


def test_a_folder_of_reports_is_imported_by_the_name_that_the_journal_knows(journal):
    journal.record("B1", marks=MARKS, interval_s=300)
    (journal.folder / "reports").mkdir()
    for sample, kind, value in ("G-1", "Standard", 9), ("G-1", "Unknown", 2), ("G-2", "Unknown", 6.5):
        facts = f"Sample Type,{kind}\nSample Name,eluate {value}\nSample ID,{sample}\n"
        journal.table(f"{facts}ID#,Name,Area,Conc.\n1,Peak 2,7,1\n2,Peak 7,70,{value}\n", f"reports/{value}.txt")
    journal.run("batch", "import", "reports", "--target", "salviol_b=Peak 7")
    assert placed(journal, "B1") == [("G-1", 60, 2), ("G-2", 80, 6.5)]
