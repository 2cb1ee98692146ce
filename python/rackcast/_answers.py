"""What the studies return."""

from __future__ import annotations

import copy
import html
import json
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple, TypeAlias

from rackcast import _checks, _core, _parts
from rackcast._records import Record, Records, flattened, frame_of
from rackcast._scenario import Path

if TYPE_CHECKING:
    from collections.abc import Iterator

    import pandas as pd


Reader: TypeAlias = Literal["engineer", "buyer", "facility"]


class Response(NamedTuple):
    """All that the library says of an answer, as text."""

    question: str
    json: str
    text: str
    csv: str
    warnings: list[str]
    works: bool
    reproduction: _core.Reproduction = ([], "")
    inputs: frozenset[str] = frozenset()  # the files that it came from


Told = Response  # the name in release 0.1's pickles


class Answer(Record):
    """The answer to a question. `print` gives the text that the command prints."""

    __slots__ = ("_response",)
    _response: Response

    format: int
    version: str

    def __init__(self, told: Response) -> None:
        super().__init__(json.loads(told.json))
        object.__setattr__(self, "_response", told)

    @property
    def warnings(self) -> list[str]:
        """What the command writes to standard error."""
        return list(self._response.warnings)

    @property
    def works(self) -> bool:
        """False where the command exits with 3: the input is valid, but cannot work."""
        return self._response.works

    def to_json(self) -> str:
        """Byte for byte what the command prints with `--json`."""
        return self._response.json

    def to_frame(self) -> pd.DataFrame:
        """A row for each result, and a column for each dotted key, such as "step.time_s"."""
        key = next(
            (key for key in ("results", "runs", "entries", "moved") if key in self._data), None
        )
        return frame_of([self.to_dict()] if key is None else self.to_dict()[key])

    def _write(self, path: Path | None, text: str) -> str:
        if path is not None:
            _core.write_file(_checks.path_text("path", path), text, sorted(self._response.inputs))
        return text

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._response,)

    def __repr__(self) -> str:
        return self._response.text.rstrip("\n") or super().__repr__()

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(repr(self))}</pre>"


@dataclass(frozen=True, repr=False)
class Report:
    """Some sections of a report, which a notebook draws."""

    html: str

    def __repr__(self) -> str:
        return "<a report: show it in a notebook, or see its html>"

    def _repr_html_(self) -> str:
        return self.html


class Drawn(Answer):
    """An answer that has a report, of which a notebook shows the first part."""

    __slots__ = ()
    _first_sections: ClassVar[tuple[str, ...]]

    @property
    def sections(self) -> list[str]:
        """The names that `report` takes."""
        return _core.html_section_ids(self._response.question, self._response.json)

    def report(self, *sections: str, reader: Reader = "engineer") -> Report:
        """These sections of the report, or else all of it, for a notebook: `report("power")`."""
        names = [_checks.text("a section", name, '"power"') for name in sections]
        return Report(self._html(names, reader))

    def _html(self, sections: list[str] | None, reader: Reader) -> str:
        told = self._response
        named = _checks.text("reader", reader, '"buyer"')
        return _core.html(
            told.question, told.json, told.warnings, told.reproduction, sections, named
        )

    def to_html(self, path: Path | None = None, *, reader: Reader = "engineer") -> str:
        """The page that `--html` writes `--for` a reader. With a `path`, it is written there."""
        return self._write(path, self._html(None, reader))

    def to_csv(self, path: Path | None = None) -> str:
        """The table that `--csv` writes. With a `path`, it is written there."""
        if not self._response.csv:
            raise ValueError("only a whole answer has a CSV table; use to_frame().to_csv()")
        return self._write(path, self._response.csv)

    def _repr_html_(self) -> str:
        has = self.sections
        return self.report(*(name for name in self._first_sections if name in has)).html


# Each is a table of its own, too large for a cell.
_TABLES = (
    "power.curve",
    "power.swings",
    "racks.list",
    "racks.zones",
    "cost.cash_flow",
    "nearest_runs",
    "cost.items",
    "cost.sensitivity",
    "fabric.busiest_links",
    "queue.timeline",
    "queue.users",
    "site.hall.racks",
)


def row_of(result: dict[str, Any]) -> dict[str, Any]:
    """A result as a row of a table, starting with what tells it from the others."""
    row = dict(result.get("point", {}))
    row |= {k: result[k] for k in ("offer", "job", "rank", "candidate", "design") if k in result}
    row |= {"works": not result["obstacles"], "reason": "; ".join(result["obstacles"]) or None}
    for key, value in flattened(result):
        if key == "bottlenecks":
            row |= {f"bottlenecks.{limit['resource']}": limit["speedup"] for limit in value}
        elif not key.startswith("point.") and key not in _TABLES:
            row.setdefault(key, copy.deepcopy(value) if isinstance(value, list) else value)
    return row


class Result(Drawn, _parts.RunKeys):
    """One simulated job.

    If it cannot work, `works` is False, `obstacles` says why, and a part that could not be worked
    out is None. So is a part that its kind of job lacks, such as the `checkpoint` of serving.
    """

    __slots__ = ()
    _first_sections = ("verdict", "findings", "timeline", "breakdown", "memory", "upgrades")

    def to_frame(self) -> pd.DataFrame:
        """One row, with a column for each dotted key."""
        return frame_of([row_of(self._data)])

    def _wrap(self, key: str, value: Any) -> Any:
        if isinstance(value, dict) and key in _parts.PARTS:
            return _parts.PARTS[key](value)
        return super()._wrap(key, value)


class Fleet(Drawn):
    """A shared cluster's period: its `queue`, `pools`, `demands`, `power`, `racks` and `cost`."""

    __slots__ = ()
    _first_sections = ("verdict", "year", "waits", "idle", "demands")

    verdict: str
    meets_limits: bool
    obstacles: list[str]
    queue: Record
    pools: Records[Record]
    demands: Records[Record]
    cost: Record

    def to_frame(self) -> pd.DataFrame:
        """One row, with a column for each dotted key."""
        return frame_of([row_of(self._data)])


def _part_of(whole: Response, value: dict[str, Any]) -> Result | Fleet:
    """One result that a larger answer holds."""
    text = json.dumps(value, indent=2, ensure_ascii=False) + "\n"
    question, kind = ("fleet", Fleet) if value.get("kind") == "fleet" else ("run", Result)
    told = Response(question, text, "", "", value["warnings"], not value["obstacles"])
    return kind(told._replace(inputs=whole.inputs))


class Study(Drawn):
    """The results of `search`, `sweep`, `compare` or `plan`: the best, or the first, comes first.

    It is a sequence of them too: `study[0]` is `study.results[0]`.
    """

    __slots__ = ()
    _first_sections = ("verdict", "results", "frontier")

    verdict: str
    results: Records[Result]

    def _wrap(self, key: str, value: Any) -> Any:
        if key in ("results", "nearest") and isinstance(value, dict):
            return _part_of(self._response, value)
        return super()._wrap(key, value)

    def to_frame(self) -> pd.DataFrame:
        """A row for each result: what tells it apart, `works`, `reason`, then every dotted key."""
        return frame_of(map(row_of, self._data["results"]))

    def __getitem__(self, key: str | int | slice) -> Any:
        if isinstance(key, str):
            return super().__getitem__(key)
        return self._wrap("results", self._data["results"][key])

    def __iter__(self) -> Iterator[Result]:
        return iter(self.results)

    def __len__(self) -> int:
        return len(self._data["results"])


class Diagnosis(Drawn):
    """What was `measured` of a real run, what was `expected`, and the `causes` of the gap."""

    __slots__ = ()
    _first_sections = ("verdict", "comparison", "causes", "measured", "timeline")

    verdict: str
    healthy: bool
    causes: Records[Record]
    comparison: Records[Record]
    measured: Record
    expected: Result

    def _wrap(self, key: str, value: Any) -> Any:
        if key == "expected":
            return _part_of(self._response, value)
        return super()._wrap(key, value)


class Validation(Drawn):
    """Predicted against measured: each of `runs`, and their `summary`."""

    __slots__ = ()
    _first_sections = ("verdict", "accuracy")

    runs: Records[Record]
    summary: Record


class Calibration(Answer):
    """The error `before` and `after` a fit to your own runs, and the constants that `moved`."""

    __slots__ = ("_toml",)
    _toml: str

    before: Record
    after: Record
    moved: Records[Record]

    def __init__(self, told: Response, toml: str) -> None:
        super().__init__(told)
        object.__setattr__(self, "_toml", toml)

    def to_toml(self, path: Path | None = None) -> str:
        """The file that `software.calibration` names. With a `path`, it is written there."""
        return self._write(path, self._toml)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._response, self._toml)
