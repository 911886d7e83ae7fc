"""A real Chromium for tests of reports and the page."""

from urllib.parse import urlsplit

import pytest
from playwright.sync_api import sync_playwright

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]


class Browser:
    """One tab, with what went wrong in it. A test that causes errors on purpose clears `errors` itself."""

    def __init__(self, context, folder):
        self.errors, self.outside, self.folder = [], [], folder
        context.route(lambda url: not is_local(url), self.refuse)
        self.page = context.new_page()
        self.page.on("pageerror", lambda error: self.errors.append(str(error)))
        self.page.on("console", lambda message: message.type == "error" and self.errors.append(message.text))

    def refuse(self, route):
        self.outside.append(route.request.url)
        route.abort()

    def open(self, address):
        """Show a URL or a file, and wait until its charts are drawn."""
        self.page.goto(address if isinstance(address, str) else address.resolve().as_uri())
        self.page.wait_for_selector("body.drawn")
        return self.page

    def show(self, html):
        path = self.folder / "report.html"
        path.write_text(html, encoding="utf-8")
        return self.open(path)


def is_local(url):
    parts = urlsplit(url)
    return parts.scheme in ("file", "data", "blob") or parts.hostname in ("127.0.0.1", "localhost", "::1")


@pytest.fixture(scope="module")
def chromium(program):
    # Playwright keeps an event loop running in this thread, so it must not outlive the module that uses it.
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=program("chromium"), args=QUIET)
        yield launched
        launched.close()


@pytest.fixture
def browser(chromium, tmp_path, cleanup):  # so that the tab closes before the services that it polls
    """Fails the test on a console error, or on a request for anything but a file or this machine."""
    with chromium.new_context(viewport={"width": 1280, "height": 900}) as context:
        tab = Browser(context, tmp_path)
        yield tab
    assert tab.outside == []
    assert tab.errors == []
