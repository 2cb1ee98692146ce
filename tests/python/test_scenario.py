import pickle

import numpy as np
import pytest

import rackcast
from support import EXAMPLES, FLAGSHIP, ROOT, command


def test_a_dict_is_the_same_scenario_as_its_file(flagship):
    for same in (
        rackcast.Scenario(flagship.to_dict()),
        rackcast.Scenario.from_toml(flagship.to_toml()),
    ):
        assert same == flagship
        assert hash(same) == hash(flagship)
        assert rackcast.run(same).to_json() == rackcast.run(FLAGSHIP).to_json()


def test_replace_leaves_the_scenario_as_it_was_and_acts_as_set_does(flagship):
    capped = flagship.replace({"gpu.power_limit": "500 W", "cluster": {"nodes": np.int64(64)}})
    assert flagship["gpu.power_limit"] == "700 W"
    assert "cluster.gpus" not in capped
    sets = ["--set", "gpu.power_limit=500 W", "--set", "cluster.nodes=64"]
    assert rackcast.run(capped).to_json() == command("run", FLAGSHIP, "--json", *sets).stdout


def test_none_removes_a_key_and_a_list_of_tables_replaces_the_earlier_one():
    straggler = rackcast.load(EXAMPLES / "straggler.toml")
    assert "fault" not in straggler.replace({"fault": None}).to_dict()
    assert "parallel" not in straggler.replace({"parallel": None}).to_dict()
    faults = [{"kind": "slow-nic", "node": n} for n in range(12)]
    assert straggler.replace({"fault": faults}).to_dict()["fault"] == faults
    again = rackcast.Scenario.from_toml(straggler.replace({"fault": faults}).to_toml())
    assert again.to_dict()["fault"] == faults
    assert straggler.replace({"fault.0.factor": 0.5})["fault.0.gpu"] == 417


def test_an_empty_parallel_table_is_not_the_same_as_none(flagship):
    bare = flagship.replace({"parallel": None})
    plain = rackcast.Scenario(bare.to_dict() | {"parallel": {}})
    assert plain != bare
    assert rackcast.run(rackcast.Scenario.from_toml(plain.to_toml())).layout.tp == 1


@pytest.mark.parametrize("name", ['a "b" \\ c', "123", "true", "[1]", "é 日本 😀", "a\nb = 1"])
def test_text_stays_text(flagship, name):
    for scenario in (flagship.replace({"name": name}), rackcast.Scenario({"name": name})):
        assert scenario["name"] == name
        assert pickle.loads(pickle.dumps(scenario))["name"] == name


@pytest.mark.parametrize(
    ("changes", "says"),
    [
        ({"parallel.tpp": 2}, "did you mean parallel.tp"),
        ({"parallel.tpp": None}, "did you mean parallel.tp"),
        ({"gpu.power_limit": 500}, "needs a unit"),
        ({"node.preset": "dgx-h10"}, 'did you mean "dgx-h100"'),
        ({"cluster.gpus": float("nan")}, "cluster.gpus"),
        ({"cluster.gpus": {1, 2}}, "cannot be a set"),
    ],
)
def test_a_bad_key_or_value_is_refused_at_once(flagship, changes, says):
    with pytest.raises(rackcast.ScenarioError, match=says):
        flagship.replace(changes)


def test_an_error_is_a_value_error_with_the_commands_message(tmp_path):
    path = tmp_path / "bad.toml"
    path.write_text(FLAGSHIP.read_text().replace("tp = 4", "tp = 3"))
    scenario = pickle.loads(pickle.dumps(rackcast.load(path)))
    with pytest.raises(ValueError) as raised:
        rackcast.run(scenario)
    assert "bad.toml:" in str(raised.value)
    assert str(raised.value) == command("run", path, status=2).stderr
    assert isinstance(pickle.loads(pickle.dumps(raised.value)), rackcast.ScenarioError)
    with pytest.raises(rackcast.ScenarioError, match="cannot read"):
        rackcast.load(tmp_path / "missing.toml")


def test_paths_keep_their_meaning_when_the_working_folder_changes(tmp_path, monkeypatch, flagship):
    (tmp_path / "mine.toml").write_text(command("catalog", "dgx-h200", "--toml").stdout)
    monkeypatch.chdir(tmp_path)
    scenario = flagship.replace({"node.preset": "mine.toml"})
    monkeypatch.chdir("/")
    assert rackcast.run(pickle.loads(pickle.dumps(scenario))).scenario.node.name == "DGX H200"


def test_another_tools_file_is_imported_as_the_command_imports_it():
    config = ROOT / "tests/fixtures/json/gpt2.json"
    imported = rackcast.import_file(config)
    assert imported["model.layers"] > 0
    assert imported == rackcast.Scenario.from_toml(command("import", config).stdout)
