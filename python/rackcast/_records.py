"""JSON objects whose keys read as attributes."""

from __future__ import annotations

import copy
import html
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    import pandas as pd


def flattened(data: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """The leaves of nested objects, under dotted keys."""
    for key, value in data.items():
        if isinstance(value, dict):
            yield from flattened(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def frame_of(rows: Iterable[dict[str, Any]]) -> pd.DataFrame:
    """A row for each object, and a column for each dotted key."""
    import pandas as pd  # which takes longer to import than most studies take to run

    frame = pd.DataFrame([dict(flattened(row)) for row in rows])
    return frame.drop(columns=null_parents(frame))


def null_parents(table: pd.DataFrame | dict[str, pd.Series[Any]]) -> list[str]:
    """The empty columns of objects that are null in some rows, and have their own in others."""
    names = [str(column) for column in table]
    parents = {name.rpartition(".")[0] for name in names}
    return [name for name in names if name in parents and table[name].isna().all()]


class Record:
    """A part of a result. Its attributes are named as its JSON keys, each ending in its unit."""

    __slots__ = ("_data",)
    _data: dict[str, Any]

    def __init__(self, data: dict[str, Any]) -> None:
        object.__setattr__(self, "_data", data)

    def to_dict(self) -> dict[str, Any]:
        """A copy, as plain dicts and lists: what `json.loads` gives for the command's `--json`."""
        return copy.deepcopy(self._data)

    def _wrap(self, key: str, value: Any) -> Any:
        if isinstance(value, dict):
            return Record(value)
        if not isinstance(value, list):
            return value
        items = [self._wrap(key, item) for item in value]
        return Records(items) if all(isinstance(item, Record) for item in items) else items

    def __getitem__(self, key: str) -> Any:
        """By a key, or by several joined with dots: `result["step.time_s"]`."""
        if key in self._data or not isinstance(key, str) or "." not in key:
            return self._wrap(key, self._data[key])
        first, _, rest = key.partition(".")
        inner = self[first]
        return None if inner is None else inner[rest]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in self._data:
            raise AttributeError(
                f"{type(self).__name__} has no attribute {name!r}", name=name, obj=self
            )
        return self[name]

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("a result never changes; to_dict() gives a copy that can")

    def __contains__(self, key: str) -> bool:
        return key in self._data

    def __iter__(self) -> Iterator[Any]:
        return iter(self._data)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *filter(str.isidentifier, self._data)]

    def __eq__(self, other: object) -> bool:
        return self._data == (other._data if isinstance(other, Record) else other)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._data,)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._data!r})"

    def _repr_html_(self) -> str:
        rows = "".join(
            f"<tr><th>{html.escape(key)}</th><td>{html.escape(_brief(value))}</td></tr>"
            for key, value in flattened(self._data)
        )
        return f'<table class="tex2jax_ignore mathjax_ignore">{rows}</table>'

    def _ipython_key_completions_(self) -> list[str]:
        return [key for key, _ in flattened(self._data)]


def _brief(value: object) -> str:
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return f"a list of {len(value)}"
    return f"{value:,.6g}" if isinstance(value, float) else str(value)


R = TypeVar("R", bound=Record)


class Records(list[R]):
    """A list of like records, which a notebook shows as a table."""

    def to_frame(self) -> pd.DataFrame:
        """A row for each record, and a column for each dotted key."""
        return frame_of(record.to_dict() for record in self)

    def _repr_html_(self) -> str:
        return self.to_frame().to_html(notebook=True, max_rows=30, max_cols=20)
