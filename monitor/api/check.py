"""Trying each part of an installation, without changing any of it and without publishing a decision."""

import os
import shutil
import time
import uuid
from collections.abc import Iterator
from typing import Any

import numpy as np
from paho.mqtt.client import Client
from paho.mqtt.enums import MQTTErrorCode
from paho.mqtt.reasoncodes import ReasonCode

from config.settings import Settings
from drivers.sources.registry import Finding, inspect_source, source_axis
from models.errors import InputError
from models.inference.mixture import NO_COURSE
from models.inference.model import Model
from models.inference.predict import read
from models.reasons import Why
from models.spectrum import Spectrum
from monitor.api.check_links import inspect_links
from monitor.journal import store
from monitor.outputs import http
from monitor.outputs.broker import new_client
from monitor.service.control_socket import ask
from monitor.service.gate import request
from monitor.service.models import configured_model
from monitor.service.startup import check_kept_apart

BROKER_PATIENCE_S = 5.0


def inspect(settings: Settings) -> Iterator[tuple[str, Finding]]:
    yield "settings", Finding(True, f"column {settings.column}, {settings.mode} mode")
    model = None
    try:
        model = configured_model(settings)
        yield "model", Finding(True, _about(model))
        if model and not model.course:
            yield "model", Finding(True, NO_COURSE)
    except (InputError, OSError) as error:
        yield "model", Finding(False, str(error))
    if status := _running_status(settings):
        rehearsal = status["rehearsal"]
        yield "source", Finding(True, "not tried, as the running service holds it: see `elucut ctl status`")
    else:
        findings = list(_source(settings, model))
        rehearsal = settings.source.playback or any(finding.emulated for finding in findings)
        yield from (("source", finding) for finding in findings)
        yield "page", _page(settings)
    yield "broker", _broker(settings, settings.topic(rehearsal))
    yield from inspect_links(settings, status)
    yield "state", _state_folder(settings, rehearsal)


def _about(model: Model | None) -> str:
    if model is None:
        return "none, which is enough for recording"
    provisional = ", provisional (fewer than three batches)" if model.provisional else ""
    return f"{model.digest}: {model.method} for {', '.join(target.name for target in model.targets)}{provisional}"


def _running_status(settings: Settings) -> dict[str, Any] | None:
    try:
        return ask(settings.state_dir, request("status", "check")).status
    except (InputError, OSError):
        return None


def _source(settings: Settings, model: Model | None) -> Iterator[Finding]:
    findings = inspect_source(settings.source, settings.state_dir)
    yield from findings
    known = model.provenance.instruments if model else None
    for other in {finding.instrument for finding in findings if finding.instrument} - set(known or ()) if known else ():
        misfit = Why.MODEL_FOR_OTHER_UNIT(instrument=other, known=", ".join(known or ()))
        yield Finding(False, str(misfit), "make a model for it with `elucut adapt`")
    if model and (axis := source_axis(findings)) is not None:
        try:
            read(model, Spectrum(axis, np.zeros_like(axis)))
            yield Finding(True, "its axis covers the model's")
        except InputError as error:
            yield Finding(False, str(error))


def _page(settings: Settings) -> Finding:
    try:
        buttons = "with buttons" if settings.http.password() else "read-only, as no password is set"
        with http.bind(settings.http) as listener:
            return Finding(True, f"{http.address(listener)}, {buttons}")
    except (InputError, OSError) as error:
        return Finding(False, str(error))


def _broker(settings: Settings, topic: str) -> Finding:
    mqtt = settings.mqtt
    if not mqtt.enabled:
        return Finding(True, f"not used; the topics would be under {topic}/")
    where = f"{mqtt.host}:{mqtt.port}{' over TLS' if mqtt.uses_tls else ''}"
    try:
        client = new_client(mqtt)
        client.connect(mqtt.host, mqtt.port)
    except (InputError, OSError) as error:
        return Finding(False, f"{where}: {error}", "check that the broker runs, and [mqtt] host, port and certificates")
    failure = _round_trip(client, f"{topic}/check")
    client.disconnect()
    if failure:
        return Finding(
            False,
            f"{where}: {failure}",
            "check the username, password, tls setting, client certificate and the broker's ACL",
        )
    return Finding(True, f"{where} passes our messages on, under {topic}/")


def _round_trip(client: Client, topic: str) -> str:
    """A broker drops what its ACL forbids without a word, so only a message that comes back proves anything."""
    token, outcomes = uuid.uuid4().hex.encode(), list[str]()

    def answered(client: Client, userdata: object, flags: object, code: ReasonCode, properties: object) -> None:
        if code.is_failure:
            outcomes.append(f"refused: {code}")
        else:
            client.subscribe(topic, qos=1)
            client.publish(topic, token, qos=1)

    client.on_connect = answered
    client.on_message = lambda _, __, message: outcomes.append("") if message.payload == token else None
    deadline_s = time.monotonic() + BROKER_PATIENCE_S
    while not outcomes and time.monotonic() < deadline_s:
        if client.loop(0.1) != MQTTErrorCode.MQTT_ERR_SUCCESS:
            outcomes.append("the broker closed the connection")
    return outcomes[0] if outcomes else f"a message to {topic} did not come back"


def _state_folder(settings: Settings, rehearsal: bool) -> Finding:
    folder = settings.state_dir
    existing = next(path for path in (folder, *folder.parents) if path.exists())
    if not (existing.is_dir() and os.access(existing, os.W_OK | os.X_OK)):
        return Finding(False, f"{existing} is not a folder that this user may write to", "change it, or state_dir")
    if (folder / store.FILE_NAME).exists():
        try:
            with store.opened(folder) as db:
                check_kept_apart(db, settings, rehearsal)
        except InputError as error:
            return Finding(False, str(error))
    free_mb = shutil.disk_usage(existing).free / 1e6
    enough = free_mb >= settings.alarms.disk_free_mb
    return Finding(enough, f"{folder}, with {free_mb:,.0f} MB free", "" if enough else "free some space")
