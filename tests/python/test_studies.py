"""Python and the command give the same bytes, and results behave as Python objects should."""

import inspect
import json
import os
import pickle
import types
import typing

import pandas as pd
import pytest

import rackcast
from support import COMMAND, EXAMPLES, FLAGSHIP, command

QUOTES = [EXAMPLES / f"quotes/vendor-{letter}.toml" for letter in "abc"]
JOB = EXAMPLES / "quotes/job.toml"
LAB = EXAMPLES / "plans/small-lab.toml"
WORKSTATION = EXAMPLES / "workstation.toml"
VARY = {"cluster.gpus": [512, 1000], "gpu.power_limit": ["500 W", "700 W"]}

QUESTIONS = {
    "run": (lambda: rackcast.run(FLAGSHIP), [FLAGSHIP]),
    "search": (lambda: rackcast.search(WORKSTATION, top=3), [WORKSTATION, "--top", 3]),
    "sweep": (
        lambda: rackcast.sweep_study(FLAGSHIP, VARY),
        [FLAGSHIP, "--vary", "cluster.gpus=512,1000", "--vary", 'gpu.power_limit="500 W","700 W"'],
    ),
    "compare": (lambda: rackcast.compare(QUOTES, job=JOB), [*QUOTES, "--job", JOB]),
    "plan": (lambda: rackcast.plan(LAB), [LAB]),
    "validate": (rackcast.validate, []),
    "collective": (
        lambda: rackcast.collective(FLAGSHIP, "all_gather", ["1 GiB", 4096]),
        [FLAGSHIP, "--op", "all_gather", "--bytes", "1 GiB", "--bytes", 4096],
    ),
    "catalog": (lambda: rackcast.catalog("H100 SXM"), ["H100 SXM"]),
}


@pytest.mark.parametrize("question", QUESTIONS)
def test_python_and_the_command_answer_alike(question, tmp_path):
    ask, words = QUESTIONS[question]
    answer = pickle.loads(pickle.dumps(ask()))
    printed = command(question, *words, "--json")
    assert answer.to_json() == printed.stdout
    assert answer.to_dict() == json.loads(printed.stdout)
    assert [f"warning: {warning}" for warning in answer.warnings] == printed.stderr.splitlines()
    assert len(answer.to_frame()) > 0

    files = ["--html", tmp_path / "page.html", "--csv", tmp_path / "table.csv"]
    drawn = hasattr(answer, "to_html")
    assert f"{answer}\n" == command(question, *words, *files * drawn).stdout
    if drawn:
        assert answer.to_html() == (tmp_path / "page.html").read_text()
        assert answer.to_csv().encode() == (tmp_path / "table.csv").read_bytes()
        assert "<svg" in answer._repr_html_()


def test_calibration_is_the_commands_and_moves_the_prediction(flagship, tmp_path):
    runs = pd.DataFrame({"gpus": [256, 1024], "global_batch": [512, 2048], "step_time_s": 16.5})
    runs.to_csv(tmp_path / "runs.csv", index=False)
    fit = rackcast.calibrate(flagship, runs, output=tmp_path / "python.toml")
    words = [FLAGSHIP, tmp_path / "runs.csv", "--output", tmp_path / "command.toml", "--json"]
    assert fit.to_json() == command("calibrate", *words).stdout
    assert (tmp_path / "python.toml").read_text() == (tmp_path / "command.toml").read_text()
    assert pickle.loads(pickle.dumps(fit)).to_toml() == fit.to_toml()

    own = flagship.replace({"software.calibration": tmp_path / "python.toml"})
    assert rackcast.run(own).step.time_s == pytest.approx(16.5, rel=0.05)
    with pytest.raises(rackcast.ScenarioError, match="would overwrite"):
        rackcast.calibrate(flagship, tmp_path / "runs.csv", output=tmp_path / "runs.csv")


def test_attributes_are_the_json_keys_and_complete(flagship):
    result = rackcast.run(flagship)
    data = result.to_dict()
    assert result.step.time_s == result["step.time_s"] == data["step"]["time_s"]
    assert result.cost.items[0].name == "DGX H100"
    assert result.bottlenecks.to_frame()["resource"][0] == "gpu_flops"
    assert set(data["step"]) <= set(dir(result.step))
    assert "networks" in dir(result)
    with pytest.raises(AttributeError, match="time_z"):
        _ = result.step.time_z
    with pytest.raises(AttributeError, match="never changes"):
        result.step.time_s = 1
    data["step"]["time_s"] = 1
    assert result.step.time_s != 1


def test_each_typed_attribute_is_in_the_json_with_that_type(flagship):
    def check(record, absent=()):
        for name, kind in typing.get_type_hints(type(record)).items():
            if name.startswith("_"):
                continue
            value = getattr(record, name)
            if name in absent:
                assert value is None
                continue
            either = isinstance(kind, types.UnionType)
            assert isinstance(value, kind if either else typing.get_origin(kind) or kind), name
            if isinstance(value, rackcast.Record):
                check(value)

    check(rackcast.run(flagship), ("inference", "rl"))
    one_pool = rackcast.run(EXAMPLES / "serving/llama3-70b.toml")
    check(one_pool.inference, ("prefill_busy", "kv_transfer_s"))
    check(rackcast.run(EXAMPLES / "serving/deepseek-v3.toml").inference, ("replicas_needed",))
    check(rackcast.run(EXAMPLES / "rl/qwen3-32b.toml").rl)


def test_everything_public_has_a_docstring():
    for name in rackcast.__all__:
        thing = getattr(rackcast, name)
        assert thing.__doc__, name
        for member, value in vars(thing).items() if inspect.isclass(thing) else ():
            if not member.startswith("_") and (callable(value) or isinstance(value, property)):
                assert value.__doc__, f"{name}.{member}"


def test_a_job_that_cannot_work_is_a_result_with_its_reason(flagship):
    result = rackcast.run(flagship.replace({"parallel.micro_batch": 8}))
    assert not result.works
    assert not result.memory.fits
    assert "does not fit" in result.obstacles[0]
    cut = rackcast.run(flagship.replace({"fault": [{"kind": "link-down", "node": 3}]}))
    assert cut.step is None
    assert "cut in two" in cut._repr_html_()


def test_each_result_of_a_study_is_a_run_that_its_scenario_gives_again():
    study = rackcast.search(WORKSTATION, top=2)
    assert len(study) == 2
    assert list(study) == study.results
    second = pickle.loads(pickle.dumps(study[1]))
    assert rackcast.run(second.scenario).step.time_s == pytest.approx(second.step.time_s)
    assert "<svg" in second.report("timeline").html
    with pytest.raises(rackcast.ScenarioError, match="use one of"):
        second.report("timelines")


def test_bad_options_are_bad_input(flagship):
    for ask, says in [
        (lambda: rackcast.run(flagship, engine="packets"), "folded, full, simgrid"),
        (lambda: rackcast.run(flagship, jobs=-1), "jobs is -1"),
        (lambda: rackcast.search(flagship, top=0), "top is 0"),
        (lambda: rackcast.compare(flagship), "at least two"),
        (lambda: rackcast.collective(flagship, "sum"), "all_reduce"),
        (lambda: rackcast.catalog("qm970"), "qm9700"),
        (lambda: rackcast.run(flagship).to_html("/no/such/folder/page.html"), "cannot write"),
    ]:
        with pytest.raises(rackcast.ScenarioError, match=says):
            ask()


def test_the_simgrid_worker_is_found(monkeypatch):
    if not COMMAND.with_name("rackcast-simgrid").exists():
        assert "RACKCAST_TESTS_NEED_SIMGRID" not in os.environ
        pytest.skip("SimGrid is not installed")
    monkeypatch.setenv("RACKCAST_SIMGRID", "/nonexistent")
    scenario = EXAMPLES / "four-on-pcie.toml"
    with pytest.raises(rackcast.ScenarioError, match="libsimgrid-dev"):
        rackcast.run(scenario, engine="simgrid")
    monkeypatch.delenv("RACKCAST_SIMGRID")
    printed = command("run", scenario, "--engine", "simgrid", "--json").stdout
    assert rackcast.run(scenario, engine="simgrid").to_json() == printed
