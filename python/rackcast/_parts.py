"""The objects of a run's JSON, typed for editors and checkers. Each may hold further keys."""

from __future__ import annotations

from rackcast._records import Record, Records


class Model(Record):
    """The network's size, and the arithmetic of one step."""

    parameters: int
    active_parameters: int
    flops_per_step: float


class Layout(Record):
    """How the job is spread over its GPUs."""

    tp: int
    pp: int
    vpp: int
    cp: int
    ep: int
    dp: int
    micro_batch: int
    microbatches: int
    zero: int
    recompute: str | float
    schedule: str


class Step(Record):
    """One training step. `time_low_s` to `time_high_s` is an 80% band."""

    time_s: float
    time_low_s: float
    time_high_s: float
    tokens_per_s: float
    samples_per_s: float
    mfu: float
    breakdown_s: Record


class Memory(Record):
    """What the fullest GPU holds at its peak."""

    fits: bool
    peak_bytes: int
    capacity_bytes: int
    breakdown_bytes: Record


class Bottleneck(Record):
    """The speed with one resource doubled, or with the power limit lifted."""

    resource: str
    speedup: float


class Power(Record):
    """The draw of a GPU, a node, a rack and the site."""

    gpu_mean_w: float
    node_mean_w: float
    node_peak_w: float
    rack_mean_w: float
    rack_peak_w: float
    rack_nameplate_w: float
    it_mean_w: float
    facility_mean_w: float
    swing_w: float
    curve: Records[Record]


class Racks(Record):
    """How many racks the cluster takes, and what limits the nodes in each."""

    compute: int
    total: int
    nodes_per_rack: int
    limited_by: str


class Fabric(Record):
    """The compute fabric's switches and cables."""

    tiers: int
    leaf_switches: int
    spine_switches: int
    core_switches: int
    cables: int
    bisection_bytes_per_s: float
    busiest_links: Records[Record]


class Checkpoint(Record):
    """What saving the job's state takes."""

    size_bytes: int
    write_s: float
    stall_s: float
    interval_s: float


class Training(Record):
    """The whole run, with its failures. A job with no end has only a goodput."""

    ideal_days: float
    days: float
    days_p90: float
    goodput: float
    interruptions: float
    energy_kwh: float


class Cost(Record):
    """In `currency`. Each of `items` is marked as quoted or estimated."""

    currency: str
    capex: float
    opex_per_year: float
    per_gpu_hour: float
    per_run: float
    items: Records[Record]


class Inference(Record):
    """Serving: the time to the first token and between tokens, and what it takes."""

    ttft_s: float
    tpot_s: float
    tokens_per_s: float
    kv_cache_bytes: int
    max_batch: int
    replicas: int


PARTS: dict[str, type[Record]] = {
    "model": Model,
    "layout": Layout,
    "step": Step,
    "memory": Memory,
    "bottlenecks": Bottleneck,
    "power": Power,
    "racks": Racks,
    "fabric": Fabric,
    "checkpoint": Checkpoint,
    "training": Training,
    "cost": Cost,
    "inference": Inference,
}
