"""Changed copies of frozen dataclasses, for those that are copied at every scan."""

from typing import Self


class Frozen:
    def but(self, **changes: object) -> Self:
        """`dataclasses.replace` would take half the time of a step."""
        copy, values = object.__new__(type(self)), self.__dict__ | changes
        assert len(values) == len(self.__dict__), f"not all fields: {list(changes)}"
        object.__setattr__(copy, "__dict__", values)
        return copy
