"""A first scenario, and what Python builds from it: merges, lists of points, and controls."""

import re

import nbclient
import nbformat
import pandas as pd
import pytest

import rackcast
from support import EXAMPLES, FLAGSHIP, ROOT, command

IDS = {
    kind: [entry.id for entry in rackcast.catalog().entries if entry.kind == kind]
    for kind in ("model", "node")
}


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "choice",
    [{"model": id} for id in IDS["model"][::3]]
    + [{"model": "gpt2-124m", "node": id} for id in IDS["node"][::4]]
    + [{"gpus": 8}, {"gpus": 24, "model": "llama-3-8b"}, {"gpus": 100000}, {"node": "B200"}]
    + [{"gpus": 72, "node": "gb300-nvl72"}, {"gpus": 1, "model": "qwen3-8b", "node": "l40s-4x"}],
    ids=lambda choice: "-".join(map(str, choice.values())),
)
def test_a_new_scenario_runs(choice):
    scenario = rackcast.new(**choice)
    assert rackcast.run(scenario, bottlenecks=False).works
    assert scenario["cluster.gpus"] == choice.get("gpus", scenario["cluster.gpus"])


def test_what_a_new_scenario_says_is_assumed_is_assumed(tmp_path):
    toml = command("new").stdout
    bare = re.sub(r"^# (\[\w+\]$|\w+ = )", r"\1", toml, flags=re.MULTILINE)
    assert "\nrack_power" in bare
    results = [rackcast.run(rackcast.Scenario.from_toml(text)) for text in (toml, bare)]
    assert results[0].to_json() == results[1].to_json()
    assert 10 < results[0].training.days < 90
    command("new", "--output", tmp_path / "new.toml")
    assert (tmp_path / "new.toml").read_text() == toml
    assert "already" in command("new", "--output", tmp_path / "new.toml", status=2).stderr


def test_new_says_what_it_could_not_do():
    assert "LoRA" in command("new", "--gpus", 8).stderr
    assert "leave out --gpus" in command("new", "--model", "kimi-k2", "--gpus", 1, status=3).stderr
    slip = command("new", "--model", "lama-3-8b", status=2)
    assert ("--model" in slip.stderr, "llama-3-8b" in slip.stderr, slip.stdout) == (True, True, "")
    config = ROOT / "tests/cases/window-a.json"
    assert "model.huggingface" in rackcast.new(config)


def test_keys_with_no_file_give_what_the_file_gives(flagship):
    pairs = [f"{key}={flagship[key]}" for key in flagship]
    typed = command("run", "--json", *(word for pair in pairs for word in ("--set", pair)))
    assert (typed.stdout, typed.stderr) == (command("run", FLAGSHIP, "--json").stdout, "")


def test_keys_that_are_needed_and_not_typed_are_a_new_scenarios_and_are_named():
    typed = command("run", "--set", "cluster.gpus=64", "--set", "model.preset=qwen3-8b")
    assert (
        str(rackcast.run(rackcast.new("qwen3-8b", gpus=64).replace({"name": None}))) in typed.stdout
    )
    assert 'node.preset = "dgx-h100"' in typed.stderr
    assert "model.preset" not in typed.stderr
    assert "rackcast new" in command("run", status=2).stderr


def test_scenarios_merge_as_files_extend(tmp_path):
    offer, job = EXAMPLES / "quotes/vendor-a.toml", EXAMPLES / "quotes/job.toml"
    (tmp_path / "both.toml").write_text(f'extends = ["{offer}", "{job}"]\n[cluster]\ngpus = 64\n')
    size = {"cluster.gpus": 64}
    expected = rackcast.load(tmp_path / "both.toml")
    assert rackcast.load(offer).merge(job, size) == expected
    assert rackcast.load(offer) | rackcast.load(job) | size == expected
    assert (size | rackcast.load(offer))["cluster.nodes"] == 32


def test_a_list_of_points_gives_what_each_gives_alone(flagship):
    points = [
        {"cluster.gpus": 512, "training": {"global_batch": 1024}},
        {"gpu.power_limit": "500 W", "name": 'a "b", c=d'},
        {},
    ]
    table = rackcast.sweep(flagship, points)
    alone = [rackcast.run(flagship.replace(point)).step.time_s for point in points]
    assert list(table["step.time_s"]) == alone
    assert list(table.columns[:5])[3:] == ["name", "works"]
    assert table["name"][1] == 'a "b", c=d'
    frame = pd.DataFrame({"cluster.gpus": [512, None], "training.global_batch": [1024, None]})
    assert list(rackcast.sweep(flagship, frame)["step.time_s"]) == alone[::2]
    typed = ["--point", "cluster.gpus=512,training.global_batch=1024", "--point", ""]
    study = rackcast.sweep_study(flagship, [points[0], points[2]])
    assert command("sweep", FLAGSHIP, *typed, "--json").stdout == study.to_json()
    crossed = command("sweep", FLAGSHIP, *typed, "--vary", "cost.years=3,4,5")
    assert "6 of 6 points" in crossed.stdout
    with pytest.raises(rackcast.ScenarioError, match=r"cluster\.gpus"):
        rackcast.sweep(flagship, [{}, {"cluster.gpsu": 8}])


def test_a_control_redraws_the_result(flagship):
    explorer = rackcast.explore(flagship)
    assert explorer.result == rackcast.run(flagship)
    explorer.controls["cluster.gpus"].value = 512
    explorer.controls["gpu.power_limit"].value = "490 W"
    moved = rackcast.run(flagship.replace({"cluster.gpus": 512, "gpu.power_limit": "490 W"}))
    assert explorer.result == moved
    assert f"takes {moved.step.time_s:.1f} s a step" in explorer.view.value

    explorer = rackcast.explore(flagship, {"parallel.tp": [3, 4]})
    explorer.controls["parallel.tp"].value = 3
    assert (explorer.result, "error" in explorer.view.value) == (None, True)
    explorer.controls["parallel.tp"].value = 4
    assert explorer.result.works


@pytest.mark.parametrize("name", ["serving/llama3-70b", "vision/resnet-50", "fleet/centre"])
def test_every_usual_control_changes_something(name):
    scenario = rackcast.load(EXAMPLES / f"{name}.toml")
    if name == "fleet/centre":
        scenario = scenario.replace({"pool.1.nodes": 2, "queue.days": 30, "queue.trials": 1})
    explorer = rackcast.explore(scenario)
    start = explorer.result
    assert len(explorer.controls) >= 4
    for key, control in explorer.controls.items():
        if not hasattr(control, "index"):
            continue
        index = control.index
        control.index = index + 1 if index + 1 < len(control.options) else index - 1
        assert explorer.result != start, key
        control.index = index
        assert explorer.result == start


def test_a_notebook_shows_the_controls_and_their_new_result(tmp_path):
    cells = [
        f"import rackcast\nexplorer = rackcast.explore({str(FLAGSHIP)!r})\nexplorer",
        # What a browser sends when the slider is dragged one notch down.
        "slider = explorer.controls['cluster.gpus']\nslider.set_state({'index': slider.index - 1})",
    ]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    nbclient.execute(notebook, cwd=tmp_path)
    assert "application/vnd.jupyter.widget-view+json" in notebook.cells[0].outputs[0].data
    (widgets,) = notebook.metadata.widgets.values()
    (view,) = (it for it in widgets["state"].values() if it["model_name"] == "HTMLModel")
    assert "on 512 x H100" in view["state"]["value"]


@pytest.mark.parametrize(
    "call",
    [
        "run(run(s))",
        "run(42)", "run(None)", "run([s])", "run(s, jobs='2')", "run(s, jobs=1.5)",
        "run(s, engine=3)", "compare(s, s, job=3)",
        "search(s, top='all')", "search(s, exhaustive='yes')", "compare(s, 7)",
        "plan(b'x.toml')", "fleet(1.5)", "diagnose(s, 3)", "collective(s, op=3)", "validate(5)",
        "validate(changes=['a'])", "calibrate(s, 5)", "catalog(5)", "load(5)", "import_file(5)",
        "Scenario.from_toml(5)", "Scenario({None: 1})", "s.replace('cluster.gpus=8')", "s.merge(3)",
        "sweep(s, 'cluster.gpus')", "sweep(s, [512, 1024])", "sweep(s, {3: [1]})", "sweep(s, None)",
        "sweep(s, {'cluster.gpus': [8]}, 4)", "sweep(s, {'cluster.gpus': [8]}, batch_size='a')",
        "export(s, 3)", "export(s, 'bom', 3)", "new(gpus='many')", "new(3)", "reference(3)",
        "explore(3)", "explore(s, [1])", "explore(s, {'cluster.gpus': 8})", "run(s).to_html(3)",
        "run(s).to_html(reader=None)", "run(s).report(['power'])", "run(s).to_csv(3)",
    ],
)  # fmt: skip
def test_a_wrong_type_gets_a_plain_error(flagship, call):
    with pytest.raises(TypeError, match=r"^[\w .]+ must be .+, not .+$"):
        eval(call, vars(rackcast) | {"s": flagship})
