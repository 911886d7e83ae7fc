"""A real Firefox, to print reports."""

import json
import subprocess
from contextlib import contextmanager, suppress

from websockets.sync.client import connect

from tests.plant import until


class Firefox:
    """One tab, over WebDriver BiDi: Playwright drives only a Firefox of its own making."""

    def __init__(self, socket, printout):
        self._socket, self._printout = socket, printout
        self._ask("session.new", capabilities={})
        self._tab = self._ask("browsingContext.create", type="tab")["context"]

    def _ask(self, method, **params):
        self._socket.send(json.dumps({"id": 1, "method": method, "params": params}))
        answer = json.loads(self._socket.recv())
        assert answer["type"] == "success", answer
        return answer["result"]

    def evaluate(self, expression):
        script = f"JSON.stringify(({expression}) ?? null)"
        done = self._ask("script.evaluate", expression=script, target={"context": self._tab}, awaitPromise=False)
        assert done["type"] == "success", done
        return json.loads(done["result"]["value"])

    def open(self, path):
        self._ask("browsingContext.navigate", context=self._tab, url=path.resolve().as_uri(), wait="complete")
        until(lambda: self.evaluate("document.body.matches('.drawn')"), "the charts")
        return self

    def pdf(self):
        """As the Print button makes it, with Firefox's own header and footer, which BiDi's printing leaves out."""
        self._printout.write_bytes(b"")
        self.evaluate("print()")
        until(lambda: self._printout.read_bytes().rstrip().endswith(b"%%EOF"), "the printout")
        return self._printout.read_bytes()


@contextmanager
def running_firefox(program, profile):
    printout, address = profile / "printout.pdf", profile / "WebDriverBiDiServer.json"
    preferences = {
        "network.dns.disabled": True,  # keeps it from calling home
        "print.always_print_silent": True,
        "print_printer": "Mozilla Save to PDF",
        "print.printer_Mozilla_Save_to_PDF.print_to_file": True,
        "print.printer_Mozilla_Save_to_PDF.print_to_filename": str(printout),
    }
    lines = (f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in preferences.items())
    (profile / "user.js").write_text("".join(lines))

    def port():
        with suppress(FileNotFoundError, ValueError):
            return json.loads(address.read_text())["ws_port"]

    options = "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0"
    with subprocess.Popen([program, *options]) as process:
        try:
            with connect(f"ws://127.0.0.1:{until(port, 'Firefox')}/session", proxy=None) as socket:
                yield Firefox(socket, printout)
        finally:
            process.terminate()
