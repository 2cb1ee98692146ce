"""The command, the examples, and what to do without a tool."""

import os
import subprocess
from pathlib import Path

import pytest

import rackcast

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = ROOT / "configs/examples"
FLAGSHIP = EXAMPLES / "llama3-70b-superpod.toml"
# The package under test is build/python/rackcast.
COMMAND = Path(rackcast.__file__).parents[2] / "rackcast"


def command(*words, status=0, **options):
    done = subprocess.run(
        [COMMAND, *map(str, words)], capture_output=True, text=True, check=False, **options
    )
    assert done.returncode == status, done.stderr
    return done


def need(present, what):
    if present:
        return
    if os.environ.get("RACKCAST_TESTS_NEED_TOOLS"):
        pytest.fail(f"{what} is not installed")
    pytest.skip(f"{what} is not installed")
