"""Prometheus metrics, worked out from the latest snapshot when they are scraped."""

import time
from collections.abc import Callable, Iterator

from prometheus_client import CollectorRegistry, Metric, ProcessCollector
from prometheus_client.registry import Collector

from monitor.core.alarms import ALARMS
from monitor.outputs.snapshot import Snapshot


def registry(status: Callable[[], Snapshot]) -> CollectorRegistry:
    class Snapshot(Collector):
        def collect(self) -> Iterator[Metric]:
            return _metrics(status())

    collected = CollectorRegistry()
    collected.register(Snapshot())
    ProcessCollector(namespace="elucut", registry=collected)
    return collected


def _metrics(status: Snapshot) -> Iterator[Metric]:
    state = status.state

    def family(name: str, kind: str, meaning: str, *samples: tuple[dict[str, str], float | None]) -> Metric:
        metric = Metric(f"elucut_{name}", meaning, kind)
        for labels, value in samples:
            if value is not None:  # an unknown value is absent, never zero
                suffix = "_total" if kind == "counter" else ""
                metric.add_sample(metric.name + suffix, {"column": state.settings.column} | labels, float(value))
        return metric

    def gauge(name: str, meaning: str, value: float | None) -> Metric:
        return family(name, "gauge", meaning, ({}, value))

    scan, reading, decision, coming = state.scan, status.reading, state.decision, status.next_cut
    pool = state.summary.pool if state.batch else None
    broker_connected = state.settings.mqtt.enabled and "broker_away" not in state.around.troubles
    estimates = reading.estimates if reading and reading.valid else {}
    about = {"mode": state.mode, "state": decision.state, "model": state.model or ""}
    yield family("info", "gauge", "The mode, the state and the model in use", (about, 1))
    yield gauge("collect", "1 while the valve should point to the product tank", decision.collect and status.fresh)
    yield gauge("decision_valid", "1 while the decision is to be obeyed", decision.valid and status.fresh)
    yield gauge("health", "0 good, 1 maintenance, 2 out of specification, 3 function check, 4 failure", state.health)
    yield gauge("loop_age_seconds", "Time since the deciding loop last turned", time.monotonic() - status.taken_s)
    yield gauge("broker_connected", "1 while the broker acknowledges decisions", broker_connected)
    yield gauge("reading_valid", "1 if the latest reading is valid", reading is not None and reading.valid)
    yield gauge("next_cut_seconds", "Forecast time to the next cut", coming["in_min"] * 60 if coming else None)
    yield gauge("pool_seconds", "Time collected in this batch", pool.minutes * 60 if pool else None)
    yield gauge("pool_mass", "Product in the pool: litres times the model's unit", pool.mass if pool else None)
    yield gauge("pool_purity_ratio", "Product over total solids in the pool", pool.purity if pool else None)
    yield gauge("flow_litres_per_minute", "The flow that the plant tells", state.plant.flow_l_min)
    yield gauge("lamp_ratio", "The lamp's light against its baseline", scan.lamp_fraction if scan else None)
    yield gauge("blank_age_seconds", "Age of the blank", scan.blank_age_s if scan else None)
    yield family("scans", "counter", "Scans since the service started", ({}, state.scans))
    yield family("invalid_scans", "counter", "Invalid scans since the service started", ({}, state.invalid_scans))
    concentrations = (({"target": name}, estimate.value) for name, estimate in estimates.items())
    yield family("concentration", "gauge", "The latest reading, if it is valid", *concentrations)
    alarms = (({"name": name, "severity": ALARMS[name].severity}, alarm.active) for name, alarm in state.alarms.items())
    yield family("alarm_active", "gauge", "1 while the alarm is active", *alarms)
