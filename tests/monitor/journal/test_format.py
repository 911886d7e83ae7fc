"""The names that the journal stores. A change to format.json needs a default for each new field, or a migration."""

import json
from pathlib import Path

from pydantic import TypeAdapter

from monitor.core.state import Memory
from monitor.journal import entries
from monitor.journal.checkpoint import Checkpoint, StoredMemory
from monitor.journal.users import User

BODIES = {
    "batch": entries.Batch,
    "scan": entries.ScanEntry,
    "event": entries.EventEntry,
    "summary": entries.Summary,
    "result": entries.Result,
    "agreement": entries.Agreement,
    "user": User,
    "archive": entries.Archive,
    "moved": entries.Moved,
    "checkpoint": Checkpoint,
    **{f"input {name}": shape for name, shape in entries.INPUTS.items()},
}


def field_paths(shape):
    """Every field's dotted path, which names no class."""
    schema = TypeAdapter(shape).json_schema()

    def walk(node, path, within):
        if "$ref" in node:
            name = node["$ref"].rpartition("/")[2]
            if name not in within:
                yield from walk(schema["$defs"][name], path, {*within, name})
        for name, field in node.get("properties", {}).items():
            yield f"{path}{name}"
            yield from walk(field, f"{path}{name}.", within)
        for inner in (
            *node.get("anyOf", ()),
            *node.get("prefixItems", ()),
            node.get("items"),
            node.get("additionalProperties"),
        ):
            if isinstance(inner, dict):
                yield from walk(inner, path, within)

    return sorted(set(walk(schema, "", set())))


def test_the_stored_names_are_those_of_the_format():
    pinned = json.loads(Path(__file__).with_name("format.json").read_text())
    assert {name: " ".join(field_paths(shape)) for name, shape in BODIES.items()} == pinned


def test_the_checkpoint_has_a_place_for_all_that_the_core_remembers():
    assert field_paths(StoredMemory) == field_paths(Memory)
