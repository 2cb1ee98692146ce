"""A sweep's table, filled as its rows come in, in any order."""

from __future__ import annotations

import json
import math
import sys
from array import array
from collections import defaultdict
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from rackcast import _core
from rackcast._answers import row_of
from rackcast._records import flattened, null_parents

if TYPE_CHECKING:
    import pandas as pd


def _shared(value: Any) -> Any:
    """Equal texts can be the same object. A list or a dict stays a row's own."""
    if isinstance(value, list):
        return [_shared(item) for item in value]
    if isinstance(value, dict):
        return {sys.intern(key): _shared(item) for key, item in value.items()}
    return sys.intern(value) if isinstance(value, str) else value


class _Column:
    """Most cells repeat the one above, so it holds each run of equal cells once."""

    def __init__(self) -> None:
        self._values: list[Any] = []
        self._starts = array("i")
        self._rows = 0

    def put(self, row: int, value: Any) -> None:
        """The rows that were passed over are empty."""
        if row > self._rows:
            self.put(self._rows, math.nan)
        last = self._values[-1] if self._values else []
        if type(value) is not type(last) or isinstance(value, list) or value != last:
            self._values[len(self._starts) :] = [_shared(value)]
            self._starts.append(row)
        self._rows = row + 1

    def cells(self, rows: Any) -> pd.Series[Any]:
        import numpy as np
        import pandas as pd

        if self._rows < len(rows):
            self.put(self._rows, math.nan)
        # Ctrl-C may have cut a last row short, whose cell must not decide the column's type.
        starts = [start for start in self._starts if start < len(rows)]
        runs = np.searchsorted(starts, rows, side="right") - 1
        distinct: pd.Series[Any] = pd.Series(self._values[: len(starts)])
        return distinct.take(runs).reset_index(drop=True)


class SweepTable:
    """It holds cells by column, since the rows' JSON takes ten times the memory."""

    def __init__(self) -> None:
        self._points: list[int] = []
        self._columns: defaultdict[str, _Column] = defaultdict(_Column)
        # The varied keys come first, and then the others as the points in turn bring them.
        self._places: dict[str, tuple[bool, int, int]] = {}

    def add(self, rows: Iterable[_core.Row]) -> None:
        for point, *_, text, _warnings in rows:
            result = json.loads(text)
            for index, (key, value) in enumerate(flattened(row_of(result))):
                place = (key not in result["point"], point, index)
                self._places[key] = min(self._places.get(key, place), place)
                self._columns[key].put(len(self._points), value)
            self._points.append(point)

    def frame(self) -> pd.DataFrame:
        """The table is then used up."""
        import numpy as np
        import pandas as pd  # which takes longer to import than most studies take to run

        rows = np.argsort(self._points)
        keys = sorted(self._columns, key=self._places.__getitem__)
        columns = {key: self._columns.pop(key).cells(rows) for key in keys}
        for key in null_parents(columns):
            del columns[key]
        return pd.DataFrame(columns)
