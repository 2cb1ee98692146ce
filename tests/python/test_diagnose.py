"""What a cluster recorded: a diagnosis, a calibration, imports and Chakra's traces."""

import gzip
import json

import pytest

import rackcast
from support import EXAMPLES, FLAGSHIP, ROOT, command

JOB = EXAMPLES / "diagnose/job.toml"
LOG = EXAMPLES / "diagnose/train.log"
RECORDINGS = ROOT / "tests/fixtures/recordings"
SMALL = {
    "model.preset": "llama-3-8b",
    "cluster.gpus": 32,
    "training.global_batch": 64,
    "parallel.vpp": 1,
    "parallel.cp": 1,
}


def test_python_gives_what_the_command_prints():
    found = rackcast.diagnose(JOB, LOG)
    assert found.to_dict() == json.loads(command("diagnose", JOB, LOG, "--json").stdout)
    assert found.causes[0].kind == "network"
    assert isinstance(found.expected, rackcast.Result)
    faulty = rackcast.run(rackcast.load(JOB).replace(found.to_dict()["causes"][0]["set"]))
    assert faulty.step.time_s == pytest.approx(found.causes[0].step_time_s)


def test_a_gzip_that_is_cut_off_gives_what_it_holds(tmp_path):
    whole = gzip.compress((RECORDINGS / "trace.json").read_bytes(), compresslevel=0)
    (tmp_path / "trace.json.gz").write_bytes(whole[: whole.index(b"Memcpy")])
    done = command("diagnose", JOB, tmp_path / "trace.json.gz", "--json")
    assert json.loads(done.stdout)["measured"]["trace"]["span_s"] == pytest.approx(600e-6)
    assert "cut short" in done.stderr


def test_a_file_of_another_kind_is_refused_by_name():
    assert "job.toml has no step" in command("diagnose", JOB, JOB, status=2).stderr


def test_calibrate_takes_a_log_and_warns_only_of_a_fault(tmp_path):
    own = tmp_path / "own.toml"
    assert "perhaps NCCL has fallen back" in command("calibrate", JOB, LOG, "--output", own).stderr
    step = rackcast.run(JOB).step.time_s
    log = tmp_path / "train.log"
    log.write_text(f"iteration 2/9 | elapsed time per iteration (ms): {step * 1100:.1f} |\n")
    assert "fault" not in command("calibrate", JOB, log, "--output", own).stderr
    after = rackcast.run(rackcast.load(JOB).replace({"software.calibration": str(own)}))
    assert step * 1.03 < after.step.time_s < step * 1.11


def test_a_list_of_files_is_merged():
    configs = ROOT / "tests/fixtures/configs"
    merged = rackcast.import_file([configs / "axolotl.yaml", configs / "accelerate.yaml"])
    assert "global_batch = 96" in merged.to_toml()


@pytest.mark.parametrize("preset", ["dgx-h100", "gb200-tray"])
def test_slurms_yaml_reads_back(preset, tmp_path):
    (tmp_path / "a.toml").write_text(f'[cluster]\nnodes = 72\n[node]\npreset = "{preset}"\n')
    command("export", tmp_path / "a.toml", "--as", "slurm-yaml", "--output", tmp_path / "t.yaml")
    tables = command("import", tmp_path / "t.yaml").stdout
    assert "nodes = 72" in tables
    assert ("scale_up_domain = 72" in tables) == (preset == "gb200-tray")


@pytest.mark.parametrize(
    ("hardware", "job"),
    [
        ({}, {"cluster.gpus": 64, "training.global_batch": 32}),
        ({}, SMALL | {"parallel.tp": 1, "parallel.pp": 1, "parallel.zero": 3}),
        ({"node.nics": 1}, SMALL | {"parallel.tp": 1, "parallel.pp": 2, "parallel.vpp": 4}),
        ({"fabric.kind": "tcp"}, SMALL | {"parallel.tp": 2}),
        ({}, SMALL | {"model.preset": "mixtral-8x7b", "parallel.tp": 1, "parallel.ep": 8}),
        ({}, SMALL | {"parallel.tp": 2, "parallel.schedule": "zero-bubble"}),
    ],
)
def test_an_exported_step_replays_within_one_percent(hardware, job, tmp_path):
    scenario = rackcast.load(FLAGSHIP).replace(hardware | job)
    (tmp_path / "job.toml").write_text(scenario.to_toml())
    command("export", tmp_path / "job.toml", "--as", "chakra", "--output", tmp_path / "step")
    keys = {"node.preset": "dgx-h100", "replay.trace": str(tmp_path / "step")}
    replay = rackcast.Scenario(keys | hardware | {"cluster.gpus": job["cluster.gpus"]})
    played = rackcast.run(replay)
    assert played.step.time_s == pytest.approx(rackcast.run(scenario).step.time_s, rel=0.01)
    slower = rackcast.run(replay.replace({"node.nic_speed": "5 Gb/s"}))
    assert slower.step.time_s > played.step.time_s * 1.1


@pytest.mark.parametrize(
    ("slowing", "healthy"),
    [
        (lambda step: 10 if step % 13 == 0 else 1, False),
        (lambda step: 1.8 if step > 75 else 1, False),
        (lambda step: 3 if step % 50 == 0 else 1, True),
    ],
    ids=["rare long stalls", "slower from midway", "two checkpoints"],
)
def test_a_median_does_not_hide_a_sick_run(tmp_path, slowing, healthy):
    usual = rackcast.run(JOB).step.time_s
    line = "iteration {}/120 | elapsed time per iteration (ms): {:.1f} |\n"
    log = tmp_path / "train.log"
    log.write_text("".join(line.format(n, usual * 1e3 * slowing(n)) for n in range(1, 121)))
    found = rackcast.diagnose(JOB, log)
    assert found.healthy == healthy
    assert found.measured.step_time_s == pytest.approx(usual, rel=1e-3)
