"""What an operator does at the page."""

from playwright.sync_api import expect

from tests.monitor.outputs.web.conftest import PASSWORD

expect.set_options(timeout=60_000)

MARKUP = "<img src=x><b>&amp;"


def banner(page):
    return page.locator(".decision strong:visible")


def button(page, label):
    return page.get_by_role("button", name=label, exact=True)


def fill(page, label, password=PASSWORD, **fields):
    button(page, label).click()
    for name, value in {"who": "Operator", "password": password, **fields}.items():
        page.fill(f"[name={name}]:enabled", value)


def send(page):
    page.click("#send")
    page.wait_for_selector("[data-outcome=done], [data-outcome=failed]")
    return page.inner_text("output")


def press(page, label, **fields):
    """Sign a button's command, and give the reply."""
    fill(page, label, **fields)
    reply = send(page)
    page.keyboard.press("Escape")
    return reply


def allow_failed_requests(browser):
    browser.page.close()
    browser.errors[:] = [error for error in browser.errors if "Failed to load resource" not in error]
