"""The commands that write files for people and for other tools."""

from __future__ import annotations

import io
import warnings
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Literal, get_args, overload

from rackcast import _checks, _core
from rackcast._inputs import files_read
from rackcast._scenario import Path, Scenario, ScenarioLike, document_of

if TYPE_CHECKING:
    import pandas as pd

Tabular = Literal["bom", "cables", "circuits", "jobs"]
# The columns that hold names, which stay text even if they look like numbers.
_NAMES = ["pool", "item", "zone", "demand", "user", "currency", "price_basis", "cable"]
_NAMES += ["from_device", "to_device"]


def _pass_on(answer: _core.Answer, obstacles: Iterable[str]) -> None:
    for text in [*answer[4], *(f"Cannot work: {why}" for why in obstacles)]:
        warnings.warn(text, stacklevel=3)


def _frame_of_csv(csv: str) -> pd.DataFrame:
    import pandas as pd

    frame = pd.read_csv(
        io.StringIO(csv), dtype=dict.fromkeys(_NAMES, str), keep_default_na=False, na_values=[""]
    )
    # A CSV file puts an apostrophe before what a spreadsheet would take for a formula.
    for column in frame.columns.intersection(_NAMES):
        frame[column] = frame[column].str.replace(r"^'(?=[=+\-@])", "", regex=True)
    return frame


@overload
def export(
    scenario: ScenarioLike,
    format: Tabular,
    output: Path | None = None,
    *,
    text: Literal[False] = ...,
) -> pd.DataFrame: ...
@overload
def export(
    scenario: ScenarioLike, format: str, output: Path | None = None, *, text: bool = ...
) -> Any: ...
def export(
    scenario: ScenarioLike, format: str, output: Path | None = None, *, text: bool = False
) -> Any:
    """What `rackcast export --as FORMAT` gives. With an `output`, it is written there too.

    "bom", "cables", "circuits" and "jobs" give a DataFrame, or with `text` their CSV. "xlsx" gives
    the workbook's bytes. "chakra" gives a dict from each file's path to its bytes, and those paths
    start with `output`. The others give text. The command's warnings are Python's warnings.
    """
    kind = _checks.text("format", format, '"bom"').strip().lower()
    path = None if output is None else _checks.path_text("output", output)
    with files_read() as inputs:
        document = document_of(scenario, inputs)
        options = {"--as": format, "--output": "export" if path is None else path}
        answer, files, obstacles = _core.export([document], [], options, 0)
    _pass_on(answer, obstacles)
    if path is not None:
        for name, _ in files:
            _core.check_writable(name, sorted(inputs))
        for name, contents in files:
            _core.write_file(name, contents, sorted(inputs))
    if kind == "chakra":
        return dict(files)
    ((_, contents),) = files
    if kind == "xlsx":
        return contents
    tabular = kind in get_args(Tabular) and not text
    return _frame_of_csv(contents.decode()) if tabular else contents.decode()


def new(model: Path | None = None, node: Path | None = None, gpus: int | None = None) -> Scenario:
    """The scenario that `rackcast new` prints: one that trains this model on these GPUs.

    Whatever is left out is chosen. Raises Infeasible if so few GPUs cannot train it in any way.
    """
    names = {"--model": model, "--node": node}
    options: dict[str, Any] = {
        flag: _checks.path_text(flag[2:], name, "a catalog id or a file's path")
        for flag, name in names.items()
        if name is not None
    }
    if gpus is not None:
        options["--gpus"] = _checks.count("gpus", gpus)
    answer, _, obstacles = _core.new([], [], options, 0)
    if obstacles:
        raise _core.Infeasible(obstacles[0])
    _pass_on(answer, [])
    return Scenario.from_toml(answer[2])


def reference(of: Literal["keys", "json", "python"] = "keys") -> str:
    """Every scenario key, or every JSON key, as a page of Markdown."""
    return _core.reference([], [], {"--of": of}, 0)[0][2]
