"""The questions, but for `sweep`. Each takes a Scenario, a dict of tables, or a file's path."""

from __future__ import annotations

import importlib.util
import os
import shutil
import sysconfig
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from rackcast import _checks, _core
from rackcast._answers import (
    Answer,
    Calibration,
    Diagnosis,
    Fleet,
    Response,
    Result,
    Study,
    Validation,
)
from rackcast._inputs import files_read
from rackcast._records import Record
from rackcast._scenario import (
    Path,
    Scenario,
    ScenarioLike,
    assignments,
    document_of,
    literal,
    plain,
    plain_count,
)

if TYPE_CHECKING:
    import pandas as pd

    from rackcast._explore import Explorer

Table: TypeAlias = "Path | pd.DataFrame"


def _find_simgrid_worker() -> None:
    """The library looks beside the program, which here is Python, unless it is told where."""
    build = os.path.dirname(os.path.dirname(os.path.dirname(_core.__file__)))
    user = sysconfig.get_path("scripts", sysconfig.get_preferred_scheme("user"))
    folders = [sysconfig.get_path("scripts"), user, build, os.environ.get("PATH", "")]
    worker = shutil.which(
        os.environ.get("RACKCAST_SIMGRID", "rackcast-simgrid"), path=os.pathsep.join(folders)
    )
    if worker is None:
        raise _core.ScenarioError(
            "error: the simgrid engine needs the rackcast-simgrid worker, and it is not installed\n"
            "   = install SimGrid (apt-get install libsimgrid-dev) and then Rackcast again, "
            "or name the worker in RACKCAST_SIMGRID"
        )
    os.environ["RACKCAST_SIMGRID"] = worker


def _ask(
    command: str,
    scenarios: Iterable[ScenarioLike] = (),
    options: Mapping[str, Any] | None = None,
    *,
    workloads: Iterable[ScenarioLike] = (),
    jobs: int = 0,
) -> Response:
    """Runs one of the table of commands. An option that is None keeps its default."""
    given = {name: plain_count(it) for name, it in (options or {}).items() if it is not None}
    threads = _checks.count("jobs", jobs)
    with files_read() as inputs:
        documents = [[document_of(one, inputs) for one in some] for some in (scenarios, workloads)]
        answer: _core.Answer = getattr(_core, command)(*documents, given, threads)[0]
    reproduction = _core.reproduction(command, documents[0], documents[1], given)
    return Response(*answer, reproduction, frozenset(inputs))


def run(
    scenario: ScenarioLike,
    *,
    engine: Literal["folded", "full", "simgrid"] | None = None,
    bottlenecks: bool | None = None,
    jobs: int = 0,
) -> Result:
    """Simulates a job: its time, memory, bottlenecks, power and cost.

    Without `[parallel]`, the layout is searched for. By default the engine is the cheapest that
    serves, and bottlenecks are found only under "folded". A job that cannot work is a result too.
    """
    if str(engine).lower() == "simgrid":
        _find_simgrid_worker()
    options = {"--engine": engine, "--bottlenecks": bottlenecks}
    return Result(_ask("run", [scenario], options, jobs=jobs))


def search(
    scenario: ScenarioLike, *, top: int = _core.USUAL_TOP, exhaustive: bool = False, jobs: int = 0
) -> Study:
    """The `top` fastest layouts that fit, holding the keys of `[parallel]` that are given."""
    options = {"--top": None if top == _core.USUAL_TOP else top, "--exhaustive": exhaustive}
    return Study(_ask("search", [scenario], options, jobs=jobs))


def _several(given: Any) -> list[Any]:
    """One thing, or any collection of them, as a list."""
    one = isinstance(given, str | os.PathLike | Mapping | Scenario | Record)
    one |= hasattr(given, "to_csv") or not isinstance(given, Iterable)
    return [given] if one else list(given)


def compare(
    *offers: ScenarioLike | Iterable[ScenarioLike],
    job: ScenarioLike | Iterable[ScenarioLike] = (),
    jobs: int = 0,
) -> Study:
    """Offers side by side, with the most work for the money first: `compare(a, b)`, or a list.

    Every offer runs each `job` in place of its own.
    """
    scenarios = [offer for given in offers for offer in _several(given)]
    return Study(_ask("compare", scenarios, workloads=_several(job), jobs=jobs))


def plan(scenario: ScenarioLike, *, jobs: int = 0, exhaustive: bool = False) -> Study:
    """The best cluster for a job, within the limits of `[plan]` and `[facility]`.

    It has the `frontier` of cost against time, and why each of `rejected` lost. If nothing meets
    the limits, `results` is empty and `relax` says what to raise. For a shared cluster it sizes
    the pools whose `nodes` are "auto", and each result is a Fleet.
    """
    return Study(_ask("plan", [scenario], {"--exhaustive": exhaustive}, jobs=jobs))


def fleet(scenario: ScenarioLike, *, jobs: int = 0) -> Fleet:
    """Months of a shared cluster: its `[[pool]]` tables, under its `[queue]` and `[[demand]]`.

    If the demand outruns it, or a job fits no pool, `works` is False and `obstacles` says why.
    """
    return Fleet(_ask("fleet", [scenario], jobs=jobs))


def diagnose(scenario: ScenarioLike, *files: Path | Iterable[Path], jobs: int = 0) -> Diagnosis:
    """Why a real run is slow, from its logs, profiler traces and power logs.

    The scenario describes the run as it was launched, on hardware with no fault.
    """
    paths = [_checks.path_text("a file", path) for given in files for path in _several(given)]
    if not paths:
        raise _core.ScenarioError(
            "error: there is nothing to diagnose\n   = give a log, a trace or a power log"
        )
    return Diagnosis(_ask("diagnose", [scenario], {"FILE": paths}, jobs=jobs))


def collective(
    scenario: ScenarioLike,
    op: str = "all_reduce",
    sizes: int | str | Iterable[int | str] = (),
    *,
    algorithm: str | None = None,
) -> Answer:
    """What nccl-tests should print on this cluster, for sizes such as "1 GiB" or 4096.

    `op` is all_reduce, all_gather, reduce_scatter, all_to_all or send_recv. By default the sizes go
    from 1 KiB to 16 GiB. `algorithm` is what NCCL_ALGO is set to, such as "Ring".
    """
    texts = [literal("sizes", size) for size in _several(plain(sizes))]
    options = {"--op": op, "--bytes": texts, "--algorithm": algorithm}
    return Answer(_ask("collective", [scenario], options))


def _with_index(table: pd.DataFrame) -> pd.DataFrame:
    """With each named level of its index as a column, and an unnamed one as the runs' ids."""
    named = [name for name in table.index.names if name is not None]
    if named:
        table = table.reset_index([name for name in named if name not in table.columns])
    # Whole numbers only say where a row stood, so they yield to an id.
    positions = table.index.inferred_type == "integer"
    has_ids = any(str(column).lower() == "id" for column in table.columns)
    if named or (positions and (has_ids or list(table.index) == list(range(len(table))))):
        return table
    labels = table.index.to_flat_index().map(str).rename("index" if has_ids else "id")
    return table.set_index(labels).reset_index(allow_duplicates=True)


@contextmanager
def _as_files(tables: Iterable[Table]) -> Iterator[list[str]]:
    with tempfile.TemporaryDirectory() as folder:
        paths = []
        for index, table in enumerate(tables):
            if isinstance(table, str | os.PathLike):
                paths.append(os.fspath(table))
            elif not hasattr(table, "columns"):
                _checks.refuse("a table of runs", table, "a file's path or a DataFrame")
            else:
                paths.append(os.path.join(folder, f"table-{index + 1}.csv"))
                # A column of whole numbers with a gap in it has become floats.
                _with_index(table).convert_dtypes().to_csv(paths[-1], index=False)
        yield paths


def validate(
    runs: Table | None = None, *, changes: Mapping[str, Any] | None = None, jobs: int = 0
) -> Validation:
    """Predicts each row of a CSV file or a DataFrame; by default, the published runs.

    `changes` are set on every row, as `--set` sets them.
    """
    if not isinstance(changes, Mapping | None):
        _checks.refuse("changes", changes, 'a dict, such as {"software.preset": "nemo"}')
    sets = assignments((changes or {}).items())
    with _as_files([] if runs is None else [runs]) as paths:
        response = _ask("validate", options={"RUNS": paths, "--set": sets}, jobs=jobs)
    if paths and not isinstance(runs, str | os.PathLike):  # its file is gone
        named = _core.reproduction("validate", [], [], {"RUNS": ["runs.csv"], "--set": sets})
        response = response._replace(reproduction=named)
    return Validation(response)


def calibrate(
    scenario: ScenarioLike,
    *measurements: Table | Iterable[Table],
    output: Path | None = None,
    jobs: int = 0,
) -> Calibration:
    """Fits the constants to your own tables of runs (files or DataFrames) or nccl-tests logs.

    The scenario gives what the rows leave out. `output` is the file to write, which a scenario then
    names in `software.calibration`.
    """
    tables = [table for given in measurements for table in _several(given)]
    if not tables:
        raise _core.ScenarioError(
            "error: there is nothing to calibrate on\n"
            "   = give a table of runs, or a log of nccl-tests"
        )
    with _as_files(tables) as paths, files_read() as inputs:
        document = document_of(scenario, inputs)
        if output is not None:
            _core.check_writable(_checks.path_text("output", output), [*paths, *inputs])
        threads = _checks.count("jobs", jobs)
        answer, [(_, toml)], _ = _core.calibrate([document], [], {"FILE": paths}, threads)
    calibration = Calibration(Response(*answer, inputs=frozenset(inputs)), toml.decode())
    calibration.to_toml(output)
    return calibration


def explore(scenario: ScenarioLike, vary: Mapping[str, Iterable[Any]] | None = None) -> Explorer:
    """Controls for a notebook, above a result that is drawn again whenever one moves.

    `vary` gives the keys and their values, as in `sweep`. By default they are the size, the node,
    the power limit and a few more; for a shared cluster, its pools, its load and its policy.
    """
    if not isinstance(vary, Mapping | None):
        _checks.refuse("vary", vary, 'a dict, such as {"cluster.gpus": [512, 1024]}')
    inputs: set[str] = set()
    start = Scenario._of(document_of(scenario, inputs), inputs)
    if importlib.util.find_spec("ipywidgets") is None:
        raise ModuleNotFoundError("explore needs ipywidgets: pip install ipywidgets")
    from rackcast._explore import Explorer

    return Explorer(start, vary)


def catalog(id: str | None = None) -> Answer:
    """The `entries` of the catalog; or one entry's `figures`, with their `sources`."""
    return Answer(_ask("catalog", options={"ID": id}))
