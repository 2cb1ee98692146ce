"""A shared cluster, from Python and from the command."""

import csv
import io
import json
import pickle

import pytest

import rackcast
from support import ROOT, command

CENTRE = ROOT / "configs/examples/fleet/centre.toml"
SHORT = {"queue.days": 40, "queue.trials": 3}


@pytest.fixture
def centre():
    return rackcast.load(CENTRE).replace(SHORT | {"pool.1.nodes": 2})


def test_python_gives_what_the_command_prints_whatever_the_threads(centre, tmp_path):
    (tmp_path / "centre.toml").write_text(centre.to_toml())
    printed = json.loads(command("fleet", tmp_path / "centre.toml", "--json", "--jobs", "1").stdout)
    found = rackcast.fleet(centre, jobs=2)
    assert found.to_dict() == printed
    assert found.queue.utilization + sum(found.queue.idle.to_dict().values()) == pytest.approx(1)
    assert sum(demand.cost_per_year for demand in found.demands) == pytest.approx(
        sum(pool.cost_per_year for pool in found.pools)
    )
    assert pickle.loads(pickle.dumps(found)).queue.jobs == found.queue.jobs


def test_a_plans_result_is_a_fleet_that_runs_again(tmp_path):
    plan = rackcast.plan(rackcast.load(CENTRE).replace(SHORT))
    best = plan[0]
    assert isinstance(best, rackcast.Fleet)
    assert best.queue.wait_p90_s <= 3600 < plan.rejected[0].wait_p90_s
    assert "<svg" in best.to_html()
    (tmp_path / "best.json").write_text(best.to_json())
    assert rackcast.fleet(tmp_path / "best.json").queue.to_dict() == best.queue.to_dict()


def test_a_sweep_has_a_row_for_each_point_and_a_reason_for_each_that_cannot_work(centre):
    table = rackcast.sweep(centre, {"queue.load": [1, 9], "queue.recorded_on": ["old", "none"]})
    assert list(table["works"]) == [True, False, False, False]
    assert "outruns" in table["reason"][2]
    assert "no pool" in table["reason"][1]
    assert "Side by side" in rackcast.sweep_study(centre, {"queue.load": [1, 2]}).to_html()


def test_users_text_stays_text(tmp_path):
    (tmp_path / "jobs.csv").write_text("submit_s,run_s,gpus,user\n0,9,8,=1+1\n1,9,8,<script>\n")
    pool = {"name": "<script>", "node": "dgx-a100", "nodes": 1}
    queue = {"trace": str(tmp_path / "jobs.csv"), "failures": False}
    scenario = rackcast.Scenario({"name": "=2+2", "pool": [pool], "queue": queue})
    found = rackcast.fleet(scenario)
    assert "<script>" not in found.to_html()
    assert not found.to_csv().splitlines()[1].startswith("=")
    (tmp_path / "s.toml").write_text(scenario.to_toml())
    jobs = list(
        csv.DictReader(io.StringIO(command("export", tmp_path / "s.toml", "--as", "jobs").stdout))
    )
    assert [job["wait_s"] for job in jobs] == ["0", "8"]
    assert not jobs[0]["user"].startswith("=")
