"""Watches the column, the source, the broker and the disk, and keeps the alarms up to date."""

import shutil
import threading
import time
from contextlib import suppress

from models.cut import Phase, concerns
from models.errors import InputError
from models.spectrum import Fault
from monitor import alarms
from monitor.journal import history
from monitor.journal.store import opened
from monitor.journal.writer import Writer
from monitor.service.broker import Broker
from monitor.service.column import LOST_TRACK, Column
from monitor.service.feed import Feed

INSTRUMENT_FAULTS = (Fault.NO_BLANK, Fault.DARK, Fault.CLIPPED, Fault.FROZEN)
SILENCE_S = 15.0  # on top of two and a half intervals
SURVEY_EVERY_S = 2.0


class Lookout:
    def __init__(self, column: Column, feed: Feed, broker: Broker, writer: Writer) -> None:
        self._column, self._feed, self._broker, self._writer = column, feed, broker, writer
        self._happened: dict[str, str] = {}
        self._scans_dropped = 0
        self._surveyed = self._survey()
        threading.Thread(target=self._keep_surveying, name="survey", daemon=True).start()

    @property
    def silent_s(self) -> float | None:
        """For how long no scan has come, if that is longer than it should be."""
        silent_s = self._column.memory.now_s - self._column.memory.scanned_s
        return silent_s if silent_s > SILENCE_S + 2.5 * self._feed.interval_s else None

    def latch(self, name: str, detail: str) -> None:
        self._happened[name] = detail

    def review(self) -> None:
        """On the rules' clock, so that a fast rehearsal shows the alarms that its batches would raise in real time."""
        column, memory = self._column, self._column.memory
        found = _of_column(column) | self._of_service() | self._surveyed | self._happened
        self._happened.clear()
        if "journal_failing" not in found and (lost := self._writer.scans_dropped - self._scans_dropped):
            self._scans_dropped += lost
            column.tell("notice", f"{lost} scans could not be kept while the disk was failing")
        before, memory.alarms = memory.alarms, alarms.update(memory.alarms, found, memory.now_s)
        for name, alarm in memory.alarms.items():
            if alarm.state != (before[name].state if name in before else "cleared"):
                text = f"{name}: {alarm.detail}" if alarm.active else f"{name} has cleared"
                column.tell("alarm", text, **alarms.describe(name, alarm))

    def _of_service(self) -> dict[str, str]:
        feed, found = self._feed, {"broker_away": self._broker.trouble, "journal_failing": self._writer.trouble}
        if self.silent_s and not feed.performing and (feed.trouble or not _is_at_line(self._column)):
            found["no_spectra"] = feed.trouble or f"none for {self.silent_s:.0f} s"
        elif waited_s := self._overdue_s():
            found["sample_overdue"] = (
                f"the last came {waited_s / 60:.1f} min ago, and one is due every {self._pace_s / 60:.3g}"
            )
        return {name: detail for name, detail in found.items() if detail}

    @property
    def _pace_s(self) -> float:
        return max(self._column.memory.cut.interval_s, self._feed.interval_s)

    def _overdue_s(self) -> float | None:
        """Nobody draws samples between batches, after the finish or while the pump stands."""
        memory, cut = self._column.memory, self._column.memory.cut
        if (
            not (_is_at_line(self._column) and memory.batch)
            or cut.pause
            or cut.phase in (Phase.CLOSING, Phase.FINISHED)
        ):
            return None
        waited_s = memory.now_s - max([memory.scanned_s, *(to_s for _, to_s in cut.pauses_s)])
        return waited_s if waited_s > SILENCE_S + 1.5 * self._pace_s else None

    def _keep_surveying(self) -> None:
        """In a thread of its own, since a failing disk may never answer."""
        while True:
            time.sleep(SURVEY_EVERY_S)
            with suppress(InputError, OSError):  # the journal's writer raises the alarm for a broken disk
                self._surveyed = self._survey()

    def _survey(self) -> dict[str, str]:
        settings, found = self._column.settings, {}
        free_mb = shutil.disk_usage(settings.state_dir).free / 1e6
        if free_mb < settings.alarms.disk_free_mb:
            found["disk_low"] = f"{free_mb:.0f} MB are free"
        with opened(settings.state_dir) as db:
            verdict = history.agreement(db, self._column.memory.model or "")
        if verdict and verdict.biased:
            found["retrain"] = verdict.text
        return found


def _is_at_line(column: Column) -> bool:
    return column.settings.source.driver == "folder"


def _of_column(column: Column) -> dict[str, str]:
    rules, memory, limits, scan = column.rules, column.memory, column.settings.alarms, column.scan
    found = {name: str(reason) for name, reason in concerns(rules, memory.cut, memory.now_s).items()} if rules else {}
    if _is_at_line(column) and not memory.cut.trouble and column.decision.valid:
        found.pop("blind", None)  # the sample is only overdue
    if memory.lost_track:
        found["suspended"] = LOST_TRACK.reason
    if scan is None:
        return found
    verdict = column.reading or scan.spectrum
    if verdict.fault in INSTRUMENT_FAULTS and "blind" not in found:  # one cause, one alarm
        found["instrument"] = verdict.reason
    if scan.lamp_fraction is not None and scan.lamp_fraction < limits.lamp_fraction:
        found["lamp_fading"] = f"the lamp gives {scan.lamp_fraction:.0%} of the light that it gave when new"
    if scan.blank_age_s is not None and scan.blank_age_s > limits.blank_age_h * 3600:
        found["old_blank"] = f"the blank was taken {scan.blank_age_s / 3600:.3g} h ago"
    return found
