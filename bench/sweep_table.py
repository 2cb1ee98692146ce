"""The time and the peak memory of a sweep of 100,000 points from Python."""

import resource
import time
from pathlib import Path

import rackcast

start = time.monotonic()
table = rackcast.sweep(
    Path(__file__).with_name("sweep.toml"),
    {"cluster.seed": range(1, 1001), "cost.utilization": [i / 100 for i in range(1, 101)]},
)
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
print(f"{table.shape[0]} x {table.shape[1]} in {time.monotonic() - start:.0f} s, {peak:.0f} MiB")
