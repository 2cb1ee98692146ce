"""Rackcast simulates GPU clusters, and plans what to buy.

    scenario = rackcast.load("superpod.toml")
    result = rackcast.run(scenario)
    result.step.time_s
    table = rackcast.sweep(scenario, {"cluster.gpus": [512, 1024]})

Each function answers as the command of its name does, and a result's attributes are named as its
JSON keys. `jobs` is a number of threads; 0 means one a core.
"""

from rackcast._answers import (
    Answer,
    Calibration,
    Diagnosis,
    Fleet,
    Report,
    Result,
    Study,
    Validation,
)
from rackcast._core import VERSION, Infeasible, ScenarioError
from rackcast._exports import export, new, reference
from rackcast._records import Record, Records
from rackcast._scenario import Scenario, import_file, load
from rackcast._studies import (
    calibrate,
    catalog,
    collective,
    compare,
    diagnose,
    explore,
    fleet,
    plan,
    run,
    search,
    validate,
)
from rackcast._sweeps import SweepInterrupted, sweep, sweep_study

__version__ = VERSION
__all__ = [
    "Answer",
    "Calibration",
    "Diagnosis",
    "Fleet",
    "Infeasible",
    "Record",
    "Records",
    "Report",
    "Result",
    "Scenario",
    "ScenarioError",
    "Study",
    "SweepInterrupted",
    "Validation",
    "calibrate",
    "catalog",
    "collective",
    "compare",
    "diagnose",
    "explore",
    "export",
    "fleet",
    "import_file",
    "load",
    "new",
    "plan",
    "reference",
    "run",
    "search",
    "sweep",
    "sweep_study",
    "validate",
]
