"""What a user describes: a cluster, a job, or both."""

from __future__ import annotations

import html
import json
import numbers
import os
import warnings
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeAlias

from rackcast import _checks, _core
from rackcast._core import ScenarioError
from rackcast._inputs import files_read
from rackcast._records import Record

Path: TypeAlias = "str | os.PathLike[str]"


def plain(value: Any) -> Any:
    """With NumPy's scalars and arrays as Python's own numbers and lists."""
    return value.tolist() if hasattr(value, "tolist") else value


def plain_count(value: Any) -> Any:
    """Likewise, for a count. A DataFrame's row holds its counts as floats if any cell is one."""
    value = plain(value)
    return int(value) if isinstance(value, float) and value.is_integer() else value


def literal(key: str, value: object) -> str:
    """A Python value as TOML."""
    value = plain(value)
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, numbers.Integral):
        return str(int(value))
    if isinstance(value, numbers.Real):
        return repr(float(value))
    if isinstance(value, str | os.PathLike):
        return json.dumps(os.fspath(value), ensure_ascii=False).replace("\x7f", r"\u007f")
    if isinstance(value, list | tuple):
        return "[" + ", ".join(literal(key, item) for item in value) + "]"
    if isinstance(value, Mapping):
        return "{" + ", ".join(_assignments(value)) + "}"
    raise ScenarioError(
        f"error: {key} cannot be a {type(value).__name__}\n"
        '   = give a number, True or False, a list, or text such as "400 Gb/s"'
    )


def leaves(tables: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in tables.items():
        if not isinstance(name, str | int):
            _checks.refuse("a key", name, 'text, such as "cluster.gpus"')
        if isinstance(value, Mapping) and value:
            yield from leaves(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value


def _assignments(tables: Mapping[str, Any]) -> Iterator[str]:
    for key, value in leaves(tables):
        if value is not None:
            parts = (
                p if p.isidentifier() and p.isascii() else literal(key, p) for p in key.split(".")
            )
            yield f"{'.'.join(parts)} = {literal(key, value)}"


def _is_array_of_tables(value: object) -> bool:
    return isinstance(value, list | tuple) and all(isinstance(item, Mapping) for item in value)


def _numbered(tables: Any) -> Any:
    """With each table whose keys are 0, 1, ... as a list."""
    if not isinstance(tables, dict):
        return tables
    if tables and all(key.isdecimal() for key in tables):
        return [_numbered(tables[key]) for key in sorted(tables, key=int)]
    return {key: _numbered(value) for key, value in tables.items()}


class Scenario:
    """A scenario's keys, as they were written. It never changes; `replace` gives another.

    >>> Scenario({"cluster": {"gpus": 64}, "node.preset": "dgx-h100"})["cluster.gpus"]
    64

    Keys may be nested or dotted, and `rackcast reference` lists them. An unknown key or a value
    that cannot be read raises ScenarioError at once. The study that is given the scenario reports
    what is missing or does not add up, so one may hold only a cluster, or only a job.
    """

    __slots__ = ("_document", "_inputs")
    _document: _core.Document
    _inputs: frozenset[str]  # the files that its keys were read from

    def __init__(self, tables: Mapping[str, Any] | Record) -> None:
        if isinstance(tables, Record):
            tables = tables.to_dict()
        if not isinstance(tables, Mapping):
            raise TypeError("Scenario takes a dict of tables; rackcast.load reads a file")
        with files_read() as inputs:
            self._document = _core.Document.parse("\n".join(_assignments(tables)))
        self._inputs = frozenset(inputs)
        self._document.check_keys()

    @classmethod
    def _of(cls, document: _core.Document, inputs: Iterable[str] = ()) -> Scenario:
        document.check_keys()
        scenario = cls.__new__(cls)
        scenario._document, scenario._inputs = document, frozenset(inputs)
        return scenario

    @classmethod
    def from_toml(cls, text: str) -> Scenario:
        """The scenario that a file with this text would give."""
        with files_read() as inputs:
            document = _core.Document.parse(_checks.text("the TOML", text, "a file's contents"))
        return cls._of(document, inputs)

    def merge(self, *others: ScenarioLike) -> Scenario:
        """A copy with the keys of each of the others over its own, as `extends` joins files.

        `hardware | job` is the same. A later list of tables, such as `fault`, takes the place of
        an earlier one. A dict is taken as `replace` takes it.
        """
        merged = self
        for other in others:
            if isinstance(other, Mapping):
                merged = merged.replace(other)
                continue
            inputs = set(merged._inputs)
            over = document_of(other, inputs)
            lists = {key.partition(".")[0] for key in over.values() if ".0." in key}
            merged = self._of(merged._document.changed(sorted(lists), []).merged(over), inputs)
        return merged

    def __or__(self, other: ScenarioLike) -> Scenario:
        return self.merge(other)

    def __ror__(self, other: Mapping[str, Any]) -> Scenario:
        return Scenario(other).merge(self)

    def replace(self, changes: Mapping[str, Any] | Scenario | Record) -> Scenario:
        """A copy with these keys set, as `--set` sets them.

        None removes a key or a table: `{"parallel": None}` leaves the layout to be searched for.
        A list of tables, such as `{"fault": [{...}]}`, takes the place of the earlier list.
        """
        if isinstance(changes, Scenario):
            return self.merge(changes)
        if isinstance(changes, Record):
            changes = changes.to_dict()
        if not isinstance(changes, Mapping):
            _checks.refuse("changes", changes, 'a dict, such as {"cluster.gpus": 64}')
        removed: list[str] = []
        pairs: list[tuple[str, Any]] = []
        for key, value in leaves(changes):
            if value is None or _is_array_of_tables(value):
                removed.append(key)
                for index, table in enumerate(value or ()):
                    pairs += leaves(table, f"{key}.{index}.")
            elif not isinstance(value, Mapping):
                pairs.append((key, value))
        # A misspelt key would otherwise be removed in silence.
        self._check_known(removed)
        return self._of(self._document.changed(removed, assignments(pairs)), self._inputs)

    def _check_known(self, keys: Iterable[str]) -> None:
        known = [*self._document.values(), *_core.setting_keys()]
        for key in keys:
            if not any(f"{other}.".startswith(f"{key}.") for other in known):
                self._of(self._document.changed([], [f"{key}=0"]))

    def to_dict(self) -> dict[str, Any]:
        """The keys that were given, as nested tables. `result.scenario` has the defaults too."""
        tables: dict[str, Any] = {"parallel": {}} if self._document.has_table("parallel") else {}
        for key, value in self._document.values().items():
            *path, name = key.split(".")
            table = tables
            for part in path:
                table = table.setdefault(part, {})
            table[name] = value
        return dict(_numbered(tables))

    def to_toml(self) -> str:
        """The text of one file that the command reads as this scenario."""
        return self._document.toml()

    def __getitem__(self, key: str) -> Any:
        """The value that a dotted key was given."""
        return self._document.values()[key]

    def __contains__(self, key: str) -> bool:
        return key in self._document.values()

    def __iter__(self) -> Iterator[str]:
        return iter(self._document.values())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Scenario) and self.to_toml() == other.to_toml()

    def __hash__(self) -> int:
        return hash(tuple(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (self._document.plain(), self._inputs)

    def __repr__(self) -> str:
        return f"Scenario({self.to_dict()!r})"

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(self.to_toml())}</pre>"

    def _ipython_key_completions_(self) -> list[str]:
        return list(self)


def _unpickle(document: Any, inputs: frozenset[str] = frozenset()) -> Scenario:
    scenario = Scenario.__new__(Scenario)
    scenario._document, scenario._inputs = _core.Document.from_plain(document), inputs
    return scenario


ScenarioLike: TypeAlias = "Scenario | Mapping[str, Any] | Record | Path"


def assignments(pairs: Iterable[tuple[str, Any]]) -> list[str]:
    """Each pair as the KEY=VALUE that `--set` takes."""
    return [f"{key}={literal(key, value)}" for key, value in pairs]


def load(path: Path) -> Scenario:
    """Reads a scenario's TOML file, with those that it extends."""
    inputs: set[str] = set()
    if not isinstance(path, Scenario | Mapping | Record):
        _checks.path_text("path", path)
    return Scenario._of(document_of(path, inputs), inputs)


def import_file(path: Path | list[Path]) -> Scenario:
    """The keys that other tools' files give, as `rackcast import` prints them.

    Each may be a model's, a trainer's or a serving engine's config, a command, a log, a trace or a
    topology. A list of them is merged. What had to be guessed is given as a warning.
    """
    several = path if isinstance(path, list | tuple) else [path]
    paths = [_checks.path_text("path", one) for one in several]
    with files_read() as inputs:
        toml, guesses = _core.import_file(paths)
    for guess in guesses:
        warnings.warn(guess, stacklevel=2)
    return Scenario._of(_core.Document.parse(toml), inputs)


def document_of(scenario: ScenarioLike, inputs: set[str]) -> _core.Document:
    """Its keys. The files that they were read from are added to `inputs`."""
    if isinstance(scenario, str | os.PathLike):
        with files_read() as read:
            document = _core.Document.load(os.fspath(scenario))
        inputs |= read
        return document
    if not isinstance(scenario, Scenario | Mapping | Record):
        _checks.refuse("a scenario", scenario, "a Scenario, a dict of tables or a file's path")
    if isinstance(scenario, Record) and "version" in scenario:
        raise TypeError("a scenario must be a Scenario, not a result: give its `scenario`")
    own = scenario if isinstance(scenario, Scenario) else Scenario(scenario)
    inputs |= own._inputs
    return own._document
