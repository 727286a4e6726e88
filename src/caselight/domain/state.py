"""What was learnt, in a form that JSON and safetensors can hold."""

from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray


@dataclass(frozen=True)
class State:
    metadata: dict[str, Any] = field(default_factory=dict)
    arrays: dict[str, NDArray[Any]] = field(default_factory=dict)

    @classmethod
    def of(cls, **parts: "State") -> "State":
        """Returns several states as one. `part` takes them out again."""
        return cls(
            {name: part.metadata for name, part in parts.items()},
            {
                f"{name}/{key}": array
                for name, part in parts.items()
                for key, array in part.arrays.items()
            },
        )

    def part(self, name: str) -> "State":
        prefix = f"{name}/"
        return State(
            self.metadata[name],
            {k.removeprefix(prefix): v for k, v in self.arrays.items() if k.startswith(prefix)},
        )
