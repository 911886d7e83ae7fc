"""Handing letters to Apprise. The URLs are secrets, so they stay in here and nothing that it says gets out."""

import logging
import re
from pathlib import Path

from apprise import Apprise, AppriseAsset, NotifyFormat, NotifyType

from config.watch import Recipient, WatchSettings
from models.errors import InputError
from monitor.watch.core.letters import Letter, letter
from monitor.watch.core.notices import Rank
from monitor.watch.core.words import Say

TYPES = {
    Rank.HIGH: NotifyType.FAILURE,
    Rank.CUT: NotifyType.INFO,
    Rank.ALARM: NotifyType.WARNING,
    Rank.CLEARED: NotifyType.SUCCESS,
}


class Courier:
    def __init__(self, recipient: Recipient) -> None:
        # With a timeout it sends from a shared pool, where a hung webhook would hold up the others, and our exit.
        manners = AppriseAsset(app_id="elucut", async_mode=False, service_timeout=0)
        url, self._apprise = recipient.url(), Apprise(asset=manners)
        try:
            usable = len(url.split()) == 1 and self._apprise.add(url) and len(self._apprise) == 1
        except Exception:
            usable = False
        if not usable:
            raise InputError(
                "that is not one URL that Apprise knows. Write it as wecombot://KEY, dingtalk://TOKEN, feishu://TOKEN, "
                "mailtos://... or json://HOST/PATH, as docs/watch.md shows"
            )

    def deliver(self, sent: Letter) -> str:
        """What went wrong, or nothing. Of Apprise's complaints only an error's number is passed on."""
        codes: list[str] = []
        try:
            delivered = self._apprise.notify(
                sent.body,
                sent.title,
                TYPES[sent.rank],
                NotifyFormat.TEXT,
                log_callback=lambda entry, _: codes.extend(re.findall(r"\b(?:error|code)=(\d{1,6})\b", entry.message)),
            )
        except Exception:
            delivered = None
        return "" if delivered else Say.NOT_TAKEN_WITH(code=codes[0]) if codes else Say.NOT_TAKEN()


def hire(settings: WatchSettings, origin: Path) -> dict[str, Courier]:
    for talkative in map(logging.getLogger, ("apprise", "urllib3", "requests", "requests_oauthlib")):
        talkative.propagate = False
        talkative.addHandler(logging.NullHandler())
    couriers = {}
    for name, recipient in settings.notify.items():
        try:
            couriers[name] = Courier(recipient)
        except InputError as error:
            raise InputError(f"{origin}: [notify.{name}]: {error}") from None
    return couriers


def send_test(courier: Courier, settings: WatchSettings) -> str:
    return courier.deliver(letter(Say.TITLE_TEST, Say.TEST(), Rank.CUT, settings.rehearsal))
