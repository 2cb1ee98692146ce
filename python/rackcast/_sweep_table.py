"""A sweep's table, filled as its rows come in, in any order."""

from __future__ import annotations

import json
import math
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from rackcast import _core
from rackcast._answers import row_of
from rackcast._records import flattened, without_null_parents

if TYPE_CHECKING:
    import pandas as pd


def _shared(value: Any, last: Any) -> Any:
    """Most cells repeat the one above, and can be the same object. A list stays a row's own."""
    if isinstance(value, list):
        return [_shared(item, None) for item in value]
    if type(value) is type(last) and value == last:
        return last
    return sys.intern(value) if isinstance(value, str) else value


class SweepTable:
    """It holds cells by column, since the rows' JSON takes ten times the memory."""

    def __init__(self) -> None:
        self._points: list[int] = []
        self._columns: dict[str, list[Any]] = {}
        # The varied keys come first, and then the others as the points in turn bring them.
        self._places: dict[str, tuple[bool, int, int]] = {}

    def add(self, rows: Iterable[_core.Row]) -> None:
        for point, *_, text, _warnings in rows:
            result = json.loads(text)
            for index, (key, value) in enumerate(flattened(row_of(result))):
                place = (key not in result["point"], point, index)
                self._places[key] = min(self._places.get(key, place), place)
                column = self._filled(key)
                column.append(_shared(value, column[-1] if column else None))
            self._points.append(point)

    def _filled(self, key: str) -> list[Any]:
        column = self._columns.setdefault(key, [])
        del column[len(self._points) :]  # of a row that Ctrl-C cut short
        column += [math.nan] * (len(self._points) - len(column))
        return column

    def frame(self) -> pd.DataFrame:
        import pandas as pd  # which takes longer to import than most studies take to run

        keys = sorted(self._columns, key=self._places.__getitem__)
        frame = pd.DataFrame({key: self._filled(key) for key in keys}, index=self._points)
        return without_null_parents(frame.sort_index().reset_index(drop=True))
