"""Format 1, read as the present one.

Records are never rewritten, since the chain vouches for them, so a field that format 2 adds has a default.
"""

import json
import re
from typing import Any

BASES = ("outlook", "provisional", "firm")
KEPT_OF_THE_RULES = (
    "phase batch force time_s armed_s paused_for_s entered_s started_s scanned_s seen_s saturated_s promised_s "
    "interval_s model_error warned"
)
_WORDS = re.compile(r'"reason":("(?:[^"\\]|\\.)*")')


def quote_reasons(body: str) -> str:
    """A reason used to be its words alone."""
    if '"reason":"' not in body:
        return body
    return _WORDS.sub(lambda found: f'"reason":{json.dumps(_quoted(json.loads(found[1])))}', body)


def checkpoint_from_1(saved: dict[str, Any], origin_s: float) -> dict[str, Any]:
    """An open batch carries on under today's rules, from the phase, cuts and pool that it had."""
    old, curve, spans = saved["cut"], saved["cut"]["curve"], saved["summary"]["collected_min"]
    peak = {
        "foot_s": old["scanned_s"] if old["seen_low"] else None,
        "top": old["top"],
        "suspicion": {"code": "second_peak"} if old["fell_short"] else None,
        "start": _cut(old["start"]),
        "stop": None if old["stop"] and old["stop"]["withdraws_start"] else _cut(old["stop"]),
    }
    if curve:
        variance, scans, last, *bends = curve["noise"]
        curve |= {"points": list(map(_point, curve["points"])), "noise": [variance, scans, _point(last), *bends]}
    cut = {name: old[name] for name in KEPT_OF_THE_RULES.split()} | {
        **{name: _quoted(old[name]) for name in ("reason", "trouble", "purity_warning")},
        "pause": None if old["paused_since_s"] is None else {"since_s": old["paused_since_s"]},
        "turns_s": [origin_s + 60 * turn for span in spans for turn in span if turn is not None and saved["batch"]],
        "spacings_s": 2 * old["spacings_s"] if saved["batch"] else [],
        "curve": curve,
        "peak": peak,
        "overturned": old["wary"],
        "tally": old["tally"] | {"points": list(map(_point, old["tally"]["points"]))},
    }
    alarms = {name: alarm | {"detail": _quoted(alarm["detail"])} for name, alarm in saved["alarms"].items()}
    return {
        "memory": saved | {"batch_name": saved["batch"], "cut": cut, "alarms": alarms},
        "moment": saved["moment"],
        "cursors": {"mqtt": {"event_seq": saved["delivered_seq"], "messages": saved["decision_seq"]}},
    }


def _point(old: list[float]) -> list[object]:
    return [*old, None, False]


def _cut(old: dict[str, Any] | None) -> dict[str, Any] | None:
    return old and {"basis": BASES.index(old["basis"]), "due_s": old["due_s"], "reason": _quoted(old["reason"])}


def _quoted(text: str) -> dict[str, Any] | None:
    return {"code": "quoted", "parameters": {"text": text}} if text else None
