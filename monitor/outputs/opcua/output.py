"""The service's side: it feeds the server, hears it, and replaces it when it fails. The loop only leaves a snapshot."""

import time
from collections.abc import Sequence
from dataclasses import asdict
from threading import Event, Thread

import structlog

from config.settings import Settings
from models.cut import Decision
from models.errors import InputError
from models.reasons import Reason, Why
from monitor.journal.checkpoint import Cursor
from monitor.journal.entries import EventEntry
from monitor.outputs.opcua.messages import Failed, Outlook, Refused, Serving, Setup, Values, Written
from monitor.outputs.opcua.process import ServerProcess
from monitor.outputs.plc_values import STALLED, plc_decision, plc_values
from monitor.outputs.signal_board import SignalBoard
from monitor.outputs.snapshot import Snapshot

STARTING_S = 40  # enough for a small computer that is still booting
SILENT_S = 4
RETRY_S = 1.0

log = structlog.get_logger()


class OpcuaOutput:
    def __init__(self, settings: Settings, cursor: Cursor, signals: SignalBoard | None) -> None:
        assert settings.opcua
        self.cursor, self.troubles = cursor, dict[str, Reason]()
        self._setup, self._signals = server_setup(settings), signals
        self._commands_in_rehearsal = settings.opcua.rehearsal
        self._snapshot: Snapshot | None = None
        self._news = Event()
        self._is_serving = self._is_leaving = False
        self._server = ServerProcess(self._setup)
        if isinstance(report := self._server.hear(STARTING_S), Failed):
            self._server.kill()
            raise InputError(f"the OPC UA server cannot start: {report.text}")
        Thread(target=self._feed, name="opcua feed", daemon=True).start()
        Thread(target=self._keep_serving, name="opcua", daemon=True).start()

    @property
    def busy(self) -> bool:
        """Until the nodes can be read; and at the end, while clients are given time to read the farewell."""
        return self._server.is_running and (self._is_leaving or not self._is_serving)

    def update(self, snapshot: Snapshot, events: Sequence[EventEntry]) -> None:
        self._snapshot, self._is_leaving = snapshot, snapshot.state.stopping
        if snapshot.state.event_seq != self.cursor.event_seq:  # nodes carry no events, so none is owed
            self.cursor = Cursor(event_seq=snapshot.state.event_seq)
        self._news.set()

    def close(self) -> None:
        self._is_leaving = True
        self._server.kill()

    def _feed(self) -> None:
        """Only ever the latest snapshot, so nothing piles up behind a server that is slow."""
        while self._news.wait():
            self._news.clear()
            if snapshot := self._snapshot:
                self._server.tell(_outlook(snapshot, self._commands_in_rehearsal))
                if snapshot.state.stopping:
                    self._server.dismiss()

    def _keep_serving(self) -> None:
        failure = self._follow_server()
        while not self._is_leaving:
            self._is_serving, self.troubles = False, {"opcua_failing": Why.OPCUA_FAILING(text=failure.text)}
            if self._signals:
                self._signals.forget()
            time.sleep(RETRY_S)
            try:
                self._server = ServerProcess(self._setup)
            except OSError as error:  # no memory or no file handle to spare
                failure = Failed(str(error))
            else:
                self._news.set()
                failure = self._follow_server()

    def _follow_server(self) -> Failed:
        while True:
            match report := self._server.hear(SILENT_S if self._is_serving else STARTING_S):
                case Serving():
                    self._is_serving, self.troubles = True, {}
                case Written() if self._signals:
                    self._signals.write(report.signals)
                case Refused():
                    log.warning(f"opcua {report.what} refused", address=report.address, remedy=report.remedy)
                case Failed():
                    self._server.kill()  # one that hangs would leave its subscribers with their last value
                    return report


def server_setup(settings: Settings) -> Setup:
    assert settings.opcua
    return Setup(
        **settings.opcua.model_dump(include={"host", "port", "cert_file", "key_file", "username"}),
        column=settings.column,
        state_dir=settings.state_dir,
        takes_signals=settings.signals is not None and settings.signals.route == "opcua",
        password=settings.opcua.password(),
    )


def _outlook(snapshot: Snapshot, commands_in_rehearsal: bool) -> Outlook:
    def values(decision: Decision) -> Values:
        words = {"state_text": decision.state, "reason_text": str(decision.reason)}
        return asdict(plc_values(snapshot, decision)) | words

    return Outlook(values(plc_decision(snapshot, commands_in_rehearsal)), snapshot.expires_s, values(STALLED))
