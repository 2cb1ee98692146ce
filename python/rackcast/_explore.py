"""A notebook's controls over a scenario."""

from __future__ import annotations

import html
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

import ipywidgets

from rackcast import _checks
from rackcast._answers import Fleet, Result
from rackcast._core import Infeasible, ScenarioError
from rackcast._records import flattened
from rackcast._scenario import Scenario, plain
from rackcast._studies import catalog, fleet, run

AS_WRITTEN = "as written"
SEARCHED = "search for the layout"
MOST_VALUES = 1000  # of one control
RESULTS_KEPT = 256


def _doubled(value: float) -> list[Any]:
    """From an eighth of it to eight times. A count stays whole."""
    scaled = [value * 2.0**power for power in range(-3, 4)]
    return [int(x) for x in scaled if x % 1 == 0] if isinstance(value, int) else scaled


def _job_controls(scenario: Scenario, resolved: dict[str, Any]) -> dict[str, list[Any]]:
    size = "cluster.nodes" if "cluster.nodes" in scenario else "cluster.gpus"
    controls = {size: _doubled(resolved.get(size) or scenario[size])}
    if "node.preset" in scenario:
        controls["node.preset"] = [it.id for it in catalog().entries if it.kind == "node"]
    watts, _, unit = str(resolved.get("gpu.power_limit", "")).partition(" ")
    if unit in ("W", "kW"):
        shares = (0.5, 0.6, 0.7, 0.8, 0.9, 1)
        controls["gpu.power_limit"] = [f"{float(watts) * share:.4g} {unit}" for share in shares]
    if resolved.get("cluster.nodes", 1) > 1:
        controls["fabric.oversubscription"] = [1, 2, 3, 4, 8]
    for key in ("inference.requests_per_s", "inference.concurrency", "training.global_batch"):
        if key in scenario and isinstance(resolved.get(key), int | float):
            controls[key] = _doubled(resolved[key])
    choices: dict[str, list[Any]] = {
        "training.precision": ["bf16", "fp8"],
        "inference.precision": ["bf16", "fp8", "int4"],
        "software.tuning": ["benchmark", "production"],
        "cost.utilization": [0.3, 0.5, 0.7, 0.8, 0.9, 1],
    }
    return controls | {key: values for key, values in choices.items() if key in resolved}


def _fleet_controls(result: Fleet) -> dict[str, list[Any]]:
    controls: dict[str, list[Any]] = {}
    if "pool" in result["scenario"]:
        for index, pool in enumerate(result.pools):
            step = max(pool.nodes // 8, 1)
            sizes = range(pool.nodes % step, 2 * pool.nodes + 8 * step + 1, step)
            controls[f"pool.{index}.nodes"] = list(sizes)
    controls["queue.load"] = [0.5, 0.75, 1, 1.25, 1.5, 2, 3]
    controls["queue.policy"] = ["fifo", "easy", "sjf", "fair-share"]
    return controls


def _control(key: str, values: list[Any], start: Any) -> Any:
    """A slider for numbers and quantities, and a menu for names."""
    if start not in values:
        start = AS_WRITTEN if start is None else start
        values = [start, *values]
        if all(isinstance(value, int | float) for value in values):
            values.sort()
    ordered = all(str(value)[:1].isdigit() for value in values if value != AS_WRITTEN)
    return (ipywidgets.SelectionSlider if ordered else ipywidgets.Dropdown)(
        options=[(str(value), value) for value in values],
        index=values.index(start),
        description=key,
        style={"description_width": "13em"},
        layout={"width": "30em"},
    )


class Explorer(ipywidgets.VBox):  # type: ignore[misc]
    """Controls over a scenario, above its result. Moving one simulates it again.

    `controls` has each one under its key. `scenario` and `result` are those on show; `result` is
    None while the controls give a scenario that is not valid.
    """

    def __init__(self, scenario: Scenario, vary: Mapping[str, Iterable[Any]] | None) -> None:
        self._start = scenario
        self._shared = any(key.startswith(("pool.", "demand.", "queue.")) for key in scenario)
        self._answer = lru_cache(RESULTS_KEPT)(self._simulate)
        first, _ = self._answer(scenario)
        resolved = dict(flattened(first["scenario"].to_dict()))
        if vary is None and isinstance(first, Fleet):
            vary = _fleet_controls(first)
            resolved = {"queue.load": 1, "queue.policy": first.queue.policy}
        elif vary is None:
            vary = _job_controls(scenario, resolved)
        self.controls: dict[str, Any] = {}
        for key, given in vary.items():
            start = scenario[key] if key in scenario else resolved.get(key)
            self.controls[key] = _control(key, self._checked(key, given), start)
        self._untouched = {key: control.value for key, control in self.controls.items()}
        if any(key.startswith("parallel.") for key in scenario):
            self.controls[SEARCHED] = ipywidgets.Checkbox(description=SEARCHED)

        self.view = ipywidgets.HTML()
        self.scenario = scenario
        self.result: Result | Fleet | None = None
        panel = ipywidgets.Box(list(self.controls.values()), layout={"flex_flow": "row wrap"})
        super().__init__([panel, self.view])
        for control in self.controls.values():
            control.observe(self._redraw, "value")
        self._redraw()

    def _checked(self, key: str, given: Iterable[Any]) -> list[Any]:
        if isinstance(given, str) or not isinstance(given, Iterable):
            _checks.refuse(f"the values of {key}", given, "a list")
        values = [plain(value) for value in given]
        if not 0 < len(values) <= MOST_VALUES:
            raise ScenarioError(
                f"error: {key} has {len(values)} values\n   = give 1 to {MOST_VALUES}"
            )
        for value in values:
            self._start.replace({key: value})
        return values

    def _simulate(self, scenario: Scenario) -> tuple[Result | Fleet, str]:
        if self._shared:
            year = fleet(scenario)
            return year, year.report("verdict", "year").html
        result = run(scenario)
        sections = [name for name in ("verdict", "breakdown") if name in result.sections]
        return result, result.report(*sections).html

    def _redraw(self, _change: object = None) -> None:
        scenario = self._start
        if SEARCHED in self.controls and self.controls[SEARCHED].value:
            scenario = scenario.replace({"parallel": None})
        moved = {
            key: self.controls[key].value
            for key, start in self._untouched.items()
            if self.controls[key].value != start
        }
        try:
            self.scenario = scenario.replace(moved)
            self.result, self.view.value = self._answer(self.scenario)
        except (ScenarioError, Infeasible) as error:
            self.result = None
            self.view.value = f"<pre>{html.escape(str(error))}</pre>"
