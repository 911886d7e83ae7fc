"""Each setting that differs from the last start's becomes an event, so that no change goes without a trace."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from models.numerals import plain
from models.reasons import Why
from monitor.core.messages import Effect
from monitor.core.state import State, tell


def tell_changes(state: State, effects: list[Effect]) -> State:
    before, now = state.known_settings, by_key(state.settings.model_dump(mode="json"), state.software)
    for key in sorted(before.keys() | now.keys()) if before else ():
        old, new = before.get(key), now.get(key)
        if old != new:
            why = Why.SETTING_ADDED if old is None else Why.SETTING_REMOVED if new is None else Why.SETTING_CHANGED
            state = tell(
                state, effects, "setting", why(key=key, old=old or "", new=new or ""), key=key, old=old, new=new
            )
    return state.but(known_settings=now)


def by_key(settings: Mapping[str, Any], software: str) -> dict[str, str]:
    """Such as `cut.start`, with each value as text. Settings hold only the whereabouts of secrets."""
    return dict(_flattened({**settings, "software": software}, ""))


def _flattened(section: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, str]]:
    for key, value in section.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{key}.")
        elif isinstance(value, int | float) and not isinstance(value, bool):  # a default of 24 is a typed 24.0
            yield prefix + key, plain(value, ".15g")
        elif value is not None:
            yield prefix + key, value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
