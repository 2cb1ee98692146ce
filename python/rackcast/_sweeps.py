"""Sweeps, on this machine's cores or on any Executor."""

from __future__ import annotations

import os
import warnings
from collections import Counter
from collections.abc import Iterable, Mapping
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeAlias

from rackcast import _checks, _core
from rackcast._answers import Response, Study
from rackcast._inputs import files_read
from rackcast._interrupts import deferred_ctrl_c
from rackcast._scenario import (
    Scenario,
    ScenarioLike,
    assignments,
    document_of,
    leaves,
    literal,
    plain_count,
)
from rackcast._sweep_table import SweepTable

if TYPE_CHECKING:
    import pandas as pd

# A point takes from a millisecond to seconds. So many batches keep many workers busy, and so large
# a batch is worth its trip.
USUAL_BATCHES = 64
LARGEST_USUAL_BATCH = 256
LOCAL_BATCH = 500  # points whose JSON this process holds at once, at 50 kB each
MOST_TRIES = 3
LONGEST_WAIT_S = 0.05  # before Ctrl-C is noticed


# The values of each key, to be combined; or the points themselves.
Varied: TypeAlias = "Mapping[str, Iterable[Any]] | Iterable[Mapping[str, Any]] | pd.DataFrame"


class SweepInterrupted(KeyboardInterrupt):
    """Ctrl-C stopped a sweep. `table` holds the rows that were done."""

    def __init__(self, table: pd.DataFrame) -> None:
        super().__init__(table)
        self.table = table

    def __str__(self) -> str:
        return f"the {len(self.table)} rows that were done are in this error's `table`"


@dataclass(frozen=True)
class _Points:
    """All that a worker needs to work out any of a sweep's rows."""

    scenario: Scenario
    axes: _core.Axes
    folder: str

    def rows(
        self, first: int, count: int, jobs: int
    ) -> tuple[list[_core.Row], BaseException | None]:
        return _core.sweep_rows(self.scenario._document, self.axes, self.folder, first, count, jobs)


@dataclass
class _Done:
    """Some rows, and the files that were read for them."""

    rows: list[_core.Row] = field(default_factory=list)
    inputs: set[str] = field(default_factory=set)

    def add(self, other: _Done) -> None:
        self.rows += other.rows
        self.inputs |= other.inputs

    def table(self) -> pd.DataFrame:
        table = SweepTable()
        table.add(self.rows)
        return table.frame()


@dataclass
class _Tabled(_Done):
    """Keeps of each row only what the table shows."""

    cells: SweepTable = field(default_factory=SweepTable)

    def add(self, other: _Done) -> None:
        self.cells.add(other.rows)

    def table(self) -> pd.DataFrame:
        return self.cells.frame()


def _batch(points: _Points, first: int, count: int, jobs: int) -> _Done:
    with files_read() as inputs:
        rows, raised = points.rows(first, count, jobs)
    if raised is not None:
        raise raised
    return _Done(rows, inputs)


def _has_closed(executor: Executor) -> bool:
    """Dask leaves the futures of a closed client unfinished, and its executor does not say so."""
    return getattr(getattr(executor, "_client", None), "status", None) in ("closing", "closed")


def _farm_out(
    points: _Points, count: int, executor: Executor, size: int, jobs: int, done: _Done
) -> None:
    """Adds to `done` as batches come back. One that fails is sent again, and at last done here."""
    pending: dict[Future[_Done], int] = {}
    tries: Counter[int] = Counter()
    given_up: dict[int, BaseException] = {}

    def send(first: int) -> None:
        tries[first] += 1
        try:
            pending[executor.submit(_batch, points, first, size, jobs)] = first
        except Exception as error:  # it is broken or closed, and each kind says so its own way
            given_up[first] = error

    with deferred_ctrl_c() as check_ctrl_c:
        try:
            for first in range(0, count, size):
                check_ctrl_c()
                send(first)
            while pending:
                check_ctrl_c()
                back, _ = wait(pending, timeout=LONGEST_WAIT_S, return_when=FIRST_COMPLETED)
                # `wait` passes over those that an executor cancelled as it shut down.
                closed = _has_closed(executor)
                for future in back or [one for one in pending if closed or one.cancelled()]:
                    first = pending.pop(future)
                    lost = future.cancelled() or not future.done()
                    error = RuntimeError("cancelled") if lost else future.exception()
                    if error is None:
                        done.add(future.result())
                    elif tries[first] < MOST_TRIES:
                        send(first)
                    else:
                        given_up[first] = error
        finally:
            for future in pending:
                future.cancel()

    if given_up:
        warnings.warn(
            f"the executor failed {len(given_up)} of {len(tries)} batches, so they are worked out "
            f"in this process; the first failed with {given_up[min(given_up)]!r}",
            RuntimeWarning,
            stacklevel=4,
        )
    for first in sorted(given_up):
        done.add(_batch(points, first, size, 0))


def _values(key: str, values: Iterable[Any]) -> list[str]:
    if isinstance(values, str | Mapping) or not isinstance(values, Iterable):
        raise _core.ScenarioError(f"error: {key} needs a list of values\n   = write [{values!r}]")
    return [literal(key, value) for value in values]


def _listed_points(points: Any) -> list[str]:
    """Each as `--point` takes it. A DataFrame's empty cell leaves its key alone."""
    if hasattr(points, "columns"):
        points = [
            {key: plain_count(cell) for key, cell in row.dropna().items()}
            for _, row in points.astype(object).iterrows()
        ]
    if isinstance(points, str) or not isinstance(points, Iterable):
        _checks.refuse("vary", points, "a dict of each key's values, or a list of points")
    texts = []
    for point in points:
        if not isinstance(point, Mapping):
            _checks.refuse("a point", point, 'a dict, such as {"cluster.gpus": 512}')
        texts.append(",".join(assignments(leaves(point))))
    return texts


def _axes_of(vary: Varied) -> _core.Axes:
    if not isinstance(vary, Mapping):
        return [("", _listed_points(vary))]
    keys = [_checks.text("a key", key, '"cluster.gpus"') or '""' for key in vary]
    return [(key, _values(key, values)) for key, values in zip(keys, vary.values(), strict=True)]


def _points_of(scenario: ScenarioLike, vary: Varied) -> _Points:
    axes = _axes_of(vary)
    inputs: set[str] = set()
    return _Points(Scenario._of(document_of(scenario, inputs), inputs), axes, os.getcwd())


def _work_here(points: _Points, count: int, jobs: int, done: _Done) -> None:
    for first in range(0, count, LOCAL_BATCH):
        with files_read() as inputs:
            rows, raised = points.rows(first, LOCAL_BATCH, jobs)
        done.add(_Done(rows, inputs))
        if raised is not None:
            raise raised


def _work_out(
    points: _Points,
    executor: Executor | None,
    batch_size: int | None,
    jobs: int | None,
    done: _Done,
) -> None:
    batch_size = None if batch_size is None else _checks.count("batch_size", batch_size)
    jobs = None if jobs is None else _checks.count("jobs", jobs)
    if executor is not None and not hasattr(executor, "submit"):
        _checks.refuse("executor", executor, "an Executor or a Dask client")
    count = _core.sweep_points(points.scenario._document, points.axes, points.folder)
    if batch_size is None:
        batch_size = min(-(-count // USUAL_BATCHES), LARGEST_USUAL_BATCH)
    if batch_size < 1:
        raise _core.ScenarioError(f"error: batch_size is {batch_size}\n   = give 1 or more")
    if executor is not None and hasattr(executor, "get_executor"):  # Dask's client
        executor = executor.get_executor()

    try:
        if executor is not None:
            _farm_out(points, count, executor, batch_size, 1 if jobs is None else jobs, done)
        else:
            _work_here(points, count, jobs or 0, done)
    except KeyboardInterrupt:
        raise SweepInterrupted(done.table()) from None


def sweep_study(
    scenario: ScenarioLike,
    vary: Varied,
    executor: Executor | None = None,
    *,
    batch_size: int | None = None,
    jobs: int | None = None,
) -> Study:
    """As `sweep`, but gives the whole answer: its JSON, its report and a Result for each point."""
    points = _points_of(scenario, vary)
    document, axes = points.scenario._document, points.axes
    done = _Done()
    _work_out(points, executor, batch_size, jobs, done)
    answer = _core.sweep_answer(document, axes, sorted(done.rows))
    options = {
        "--point": dict(axes).get("", []),
        "--vary": [f"{key}={','.join(values)}" for key, values in axes if key],
    }
    reproduction = _core.reproduction("sweep", [document], [], options)
    return Study(Response(*answer, reproduction, points.scenario._inputs | done.inputs))


def sweep(
    scenario: ScenarioLike,
    vary: Varied,
    executor: Executor | None = None,
    *,
    batch_size: int | None = None,
    jobs: int | None = None,
) -> pd.DataFrame:
    """Simulates every combination of the values in `vary`, the last key changing fastest.

    `vary` may instead list the points: a dict of the keys that each sets, or a DataFrame's rows.

    The table has a row for each point. Its columns are the varied keys, `works`, `reason` (why it
    cannot work) and each dotted key of a result, such as "step.time_s".

    With an `executor`, such as a Dask client's, points go out `batch_size` at a time, each batch on
    `jobs` threads (by default 1). The table is the same wherever its rows were worked out.

    Ctrl-C raises SweepInterrupted, which holds the rows that were done.
    """
    done = _Tabled()
    _work_out(_points_of(scenario, vary), executor, batch_size, jobs, done)
    return done.table()
