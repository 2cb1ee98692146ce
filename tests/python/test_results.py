"""Issues, the two faults of release 0.1's serving results, and what users stored with it."""

import csv
import io
import json
import pickle
import re

import pytest

import rackcast
from rackcast._answers import Response
from support import EXAMPLES, ROOT, command

SERVING = EXAMPLES / "serving/llama3-70b.toml"
STORED = ROOT / "tests/fixtures/release-0.1"


def codes(result):
    return {(issue.code, issue.severity, issue.key) for issue in result.issues}


def test_each_warning_and_obstacle_is_an_issue_with_a_code(flagship):
    changes = {"parallel.pp": 1, "parallel.vpp": 1, "parallel.tp": 1, "facility.racks": 10}
    result = rackcast.run(flagship.replace({**changes, "model.top_k": 2}))
    assert [issue.message for issue in result.issues] == result.warnings + result.obstacles
    assert codes(result) >= {
        ("oom", "obstacle", "gpu.memory"),
        ("too_few_racks", "obstacle", "facility.racks"),
        ("no_effect", "warning", "model.top_k"),
    }


def test_a_refused_point_has_an_issue_and_every_key_of_a_run(flagship):
    good, refused = rackcast.sweep_study(flagship, {"parallel.tp": [4, 3]})
    assert codes(refused) == {("refused", "obstacle", None)}
    assert set(good.to_dict()) - set(refused.to_dict()) == {"storage"}


def test_a_served_models_dp_is_its_replicas_in_json_and_csv():
    result = rackcast.run(SERVING)
    row = next(csv.DictReader(io.StringIO(result.to_csv())))
    assert result.layout.dp == int(row["dp"]) == result.inference.replicas == 4


@pytest.mark.parametrize("rate", [20, None, 5000])
def test_every_band_on_a_serving_page_has_its_figures(rate):
    result = rackcast.run(rackcast.load(SERVING).replace({"inference.requests_per_s": rate}))
    bands = re.findall(r"80% band:([^<]*)", result.report("verdict").html)
    assert len(bands) >= 2
    assert all(re.match(r" \d\S*( \w+)? to \d", band) for band in bands), bands


def test_the_engine_of_a_served_model_is_warned_of():
    assert ("no_effect", "warning", None) in codes(rackcast.run(SERVING, engine="full"))


@pytest.mark.parametrize(
    ("name", "question", "says"),
    [
        ("result", "run", "tokens/s"),
        ("serving", "run", "4 replicas of TP 2"),
        ("phases", "run", "steps/s"),
        ("search", "search", "The layouts"),
        ("compare", "compare", "Vendor B"),
        ("plan", "plan", "Cost against time"),
    ],
)
def test_a_stored_answer_is_drawn_and_its_runs_run_again(tmp_path, name, question, says):
    text = (STORED / f"{name}.json").read_text()
    kind = rackcast.Result if question == "run" else rackcast.Study
    assert re.search(says, kind(Response(question, text, "", "", [], True)).to_html())

    stored = json.loads(text)
    for run in stored.get("results", [stored]):
        (tmp_path / "run.json").write_text(json.dumps(run))
        # The stored search understated the memory of its layouts, which do not fit.
        # The stored plan filled racks for its own job's draw, which is below the worst at its caps.
        status = 3 if name == "search" or "capped" in run.get("design", "") else 0
        again = json.loads(command("run", tmp_path / "run.json", "--json", status=status).stdout)
        assert again["layout"].items() >= run["layout"].items()
        assert run["step"]["time_low_s"] < again["step"]["time_s"]
        # Its band at a deep cap rests on a curve that was not fitted, and was too fast.
        deep = run.get("design", "").endswith("385 W")
        assert deep or again["step"]["time_s"] < run["step"]["time_high_s"]


def test_a_pickled_result_still_opens():
    result = pickle.loads((STORED / "result.pickle").read_bytes())
    assert result.inference.tokens_per_s > 0
    assert "TTFT" in result.to_html()


def test_a_step_of_millions_of_tasks_is_shortened_only_if_it_is_steady(flagship):
    def step(rounds, **software):
        changes = {"cluster.gpus": 8192, "training.global_batch": 1024 * rounds}
        changes |= {f"software.{key}": value for key, value in software.items()}
        return rackcast.run(flagship.replace({"fabric.routing": "ecmp"} | changes)).step

    eight, ten, sixteen = step(8), step(10), step(16)
    assert [s.microbatches_played for s in (eight, ten, sixteen)] == [32, 40, 24]
    line = ten.time_s + 3 * (ten.time_s - eight.time_s)
    assert sixteen.time_s == pytest.approx(line, rel=1e-4)
    # Its passes wait for sends that meet by chance.
    assert step(16, overlap_pp=False).microbatches_played == 64
