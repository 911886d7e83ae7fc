"""Older formats, read as the present one.

Records are never rewritten, since the chain vouches for them: a field that a later format adds has a default. Only the
checkpoint changes shape.
"""

import json
from typing import Any

from monitor.journal.entries import Batch

BASES = ("outlook", "provisional", "firm")


def checkpoint_from_1(body: str, batch: Batch | None) -> str:
    """The open batch carries on under today's rules, from the phase, cuts and pool that it had."""
    saved = json.loads(body)
    old, spans = saved.pop("cut"), saved["summary"]["collected_min"]
    if batch is None or batch.rules is None:
        return json.dumps(saved)
    unchanged = (
        "phase batch force time_s armed_s paused_for_s entered_s started_s scanned_s seen_s saturated_s "
        "promised_s interval_s curve model_error warned tally"
    )
    stop = old["stop"]
    peak = {
        "foot_s": old["scanned_s"] if old["seen_low"] else None,
        "top": old["top"],
        "suspicion": {"code": "second_peak"} if old["fell_short"] else None,
        "start": _cut(old["start"]),
        "stop": None if stop and stop["withdraws_start"] else _cut(stop),
    }
    cut = {name: old[name] for name in unchanged.split()} | {
        "reason": _quoted(old["reason"]),
        "trouble": _quoted(old["trouble"]),
        "purity_warning": _quoted(old["purity_warning"]),
        "pause": None if old["paused_since_s"] is None else {"since_s": old["paused_since_s"]},
        "turns_s": [batch.origin_s + 60 * turn for span in spans for turn in span if turn is not None],
        "spacings_s": 2 * old["spacings_s"],
        "overturned": old["wary"],
        "peak": peak,
    }
    return json.dumps(saved | {"cut": cut})


def _cut(old: dict[str, Any] | None) -> dict[str, Any] | None:
    return old and {"basis": BASES.index(old["basis"]), "due_s": old["due_s"], "reason": _quoted(old["reason"])}


def _quoted(text: str) -> dict[str, Any] | None:
    return {"code": "quoted", "parameters": {"text": text}} if text else None
