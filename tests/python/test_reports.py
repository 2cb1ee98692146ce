"""Each kind of report, in a real browser."""

import itertools
import re
import shlex

import numpy as np
import pytest

import rackcast
from support import EXAMPLES, FLAGSHIP, ROOT, command

HOSTILE = "<script>alert(1)</script>"
EIGHT = ["cluster.gpus=8", "model.preset=llama-3-8b", "training.global_batch=64"]
EIGHT += ["parallel.tp=2", "parallel.cp=1", "parallel.pp=2", "parallel.vpp=1"]
HUGE = ["cluster.gpus=100000", "training.global_batch=100000"]
GENERATIONS = [EXAMPLES / f"generations/{name}.toml" for name in ("h100", "gb200", "mi300x")]
QUOTES = [EXAMPLES / f"quotes/vendor-{letter}.toml" for letter in "abc"]
LAB = EXAMPLES / "plans/small-lab.toml"
SERVING = EXAMPLES / "serving/llama3-70b.toml"
OF_A_RUN = [
    "timeline",
    "breakdown",
    "memory",
    "upgrades",
    "power",
    "racks",
    "fabric",
    "bill",
    "cost",
]
POWERS = ["--vary", "gpu.power_limit=400 W,550 W,700 W"]


def sets(*pairs):
    return [word for pair in pairs for word in ("--set", pair)]


# Each page's command, its exit status, and sections that it must have.
CENTRE = [EXAMPLES / "fleet/centre.toml", *sets("queue.days=60", "queue.trials=1")]
OF_A_FLEET = ["year", "waits", "idle", "demands", "pools", "power", "cost"]
PAGES = {
    "diagnose": (
        [
            "diagnose",
            EXAMPLES / "diagnose/job.toml",
            EXAMPLES / "diagnose/train.log",
            ROOT / "tests/fixtures/recordings/trace.json",
        ],
        0,
        ["comparison", "causes", "measured", "timeline"],
    ),
    "fleet": (["fleet", *CENTRE, *sets("pool.1.nodes=2")], 0, OF_A_FLEET),
    "fleet-overloaded": (["fleet", *CENTRE, *sets("pool.1.nodes=0", "queue.load=3")], 3, ["year"]),
    "fleet-plan": (["plan", *CENTRE], 0, ["results", "frontier", *OF_A_FLEET]),
    "run-8": (["run", FLAGSHIP, *sets(*EIGHT)], 0, OF_A_RUN),
    "run-100000": (["run", FLAGSHIP, *sets(*HUGE)], 0, OF_A_RUN),
    "run-1": (
        ["run", EXAMPLES / "workstation.toml", *sets("node.gpus=1", "model.layers=8")],
        0,
        ["timeline"],
    ),
    "run-nvl72": (["run", EXAMPLES / "deepseek-v3-nvl72.toml"], 0, OF_A_RUN),
    "run-fault": (["run", EXAMPLES / "straggler.toml"], 0, ["timeline"]),
    "run-too-large": (["run", FLAGSHIP, *sets("parallel.micro_batch=8")], 3, ["memory"]),
    "run-cut": (
        ["run", FLAGSHIP, *sets("fault.0.kind=link-down", "fault.0.node=3")],
        3,
        ["memory"],
    ),
    "search-8": (
        ["search", FLAGSHIP, *sets(*EIGHT, "parallel.tp=auto")],
        0,
        ["results", *OF_A_RUN],
    ),
    "search-100000": (["search", FLAGSHIP, *sets(*HUGE)], 0, ["results", *OF_A_RUN]),
    "sweep-8": (["sweep", FLAGSHIP, *sets(*EIGHT), *POWERS], 0, ["results", "frontier"]),
    "sweep-100000": (
        ["sweep", FLAGSHIP, *sets(*HUGE), "--vary", "cluster.gpus=32,800,4000,100000", *POWERS],
        0,
        ["results", "frontier"],
    ),
    "sweep-none": (["sweep", FLAGSHIP, "--vary", "parallel.tp=3,5"], 3, ["results"]),
    "compare-8": (["compare", *GENERATIONS[::2], *sets(*EIGHT)], 0, ["results", "frontier"]),
    "compare-100000": (
        ["compare", *GENERATIONS[::2], *sets(*HUGE, "parallel.tp=8", "parallel.pp=20")],
        0,
        ["results", "frontier"],
    ),
    "compare-job": (["compare", *QUOTES, "--job", EXAMPLES / "quotes/job.toml"], 0, ["results"]),
    "plan-8": (["plan", LAB], 0, ["frontier", "results", "bill"]),
    "plan-100000": (
        [
            "plan",
            FLAGSHIP,
            *sets(
                "training.global_batch=131072",
                "plan.deadline=2 days",
                "checkpoint.asynchronous=true",
            ),
        ],
        0,
        ["frontier", "bill"],
    ),
    "plan-none": (["plan", LAB, *sets("plan.budget=1000")], 3, ["results"]),
    "serving": (["run", SERVING], 0, ["breakdown", "memory", "power", "racks", "bill"]),
    "serving-search": (["search", SERVING], 0, ["results", "frontier"]),
    "serving-pools": (["run", EXAMPLES / "serving/deepseek-v3.toml"], 0, ["breakdown", "power"]),
    "rl": (["run", EXAMPLES / "rl/qwen3-32b.toml"], 0, ["breakdown", "memory", "power"]),
    "serving-plan": (["plan", SERVING, *sets("inference.requests_per_s=200")], 0, ["frontier"]),
    "serving-sweep": (
        ["sweep", EXAMPLES / "serving/mig.toml", "--vary", "gpu.mig=1g.10gb,2g.20gb,7g.80gb"],
        0,
        ["results", "frontier"],
    ),
    "vision": (["run", EXAMPLES / "vision/resnet-50.toml"], 0, OF_A_RUN),
    "vision-compare": (["compare", *sorted(EXAMPLES.glob("vision/*.toml"))], 0, ["results"]),
    "copies": (["run", EXAMPLES / "lab/qlora.toml"], 0, ["timeline", "power"]),
    "phases": (["run", EXAMPLES / "science/molecular-dynamics.toml"], 0, ["breakdown", "power"]),
    "validate-serving": (["validate", ROOT / "configs/catalog/inference.csv"], 0, ["accuracy"]),
    "validate-vision": (["validate", ROOT / "configs/catalog/vision.csv"], 0, ["accuracy"]),
    "validate": (["validate"], 0, ["accuracy", "families", "runs"]),
}

# Machado, Oliveira and Fernandes (2009), at full severity, on linear RGB.
VISIONS = {
    "protanopia": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deuteranopia": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "tritanopia": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
}
TO_XYZ = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])


def lab(colour, vision=((1, 0, 0), (0, 1, 0), (0, 0, 1))):
    srgb = np.array([int(n) for n in re.findall(r"\d+", colour)]) / 255
    linear = np.where(srgb > 0.04045, ((srgb + 0.055) / 1.055) ** 2.4, srgb / 12.92)
    xyz = TO_XYZ @ np.clip(np.array(vision) @ linear, 0, 1) / TO_XYZ.sum(axis=1)
    x, y, z = np.where(xyz > 0.008856, np.cbrt(xyz), 7.787 * xyz + 16 / 116)
    return np.array([116 * y - 16, 500 * (x - y), 200 * (y - z)])


def confusable(colours):
    """The pairs that someone colour-blind sees less than 15 apart in CIELAB."""
    return [
        (name, a, b)
        for name, vision in VISIONS.items()
        for a, b in itertools.combinations(colours, 2)
        if np.linalg.norm(lab(a, vision) - lab(b, vision)) < 15
    ]


def assert_it_reads(browser):
    for width, scheme, media in [
        (1100, "light", "screen"),
        (340, "dark", "screen"),
        (690, "dark", "print"),
    ]:
        browser.view(width, scheme, media)
        seen = browser.inspect()
        assert seen["faults"] == [], f"{width} px wide"
        assert (lab(seen["background"])[0] < 50) == (scheme == "dark" and media == "screen")
        assert abs(lab(seen["background"])[0] - lab(seen["ink"])[0]) > 60
        for colours in seen["colours"]:
            assert confusable([seen["background"], *colours]) == []


@pytest.mark.parametrize("name", PAGES)
def test_a_report_reads_on_a_desk_on_a_phone_in_the_dark_and_on_paper(browser, tmp_path, name):
    words, status, sections = PAGES[name]
    page = tmp_path / "page.html"
    command(*words, "--html", page, status=status)
    assert browser.open(page) == ([], [])
    shown = browser.sections()
    assert shown[0] == "verdict"
    assert shown[-1] == "scenario"
    assert set(sections) <= set(shown)
    assert name == "sweep-none" or shown[-2] == "assumptions"
    assert_it_reads(browser)
    if name.endswith(("-8", "-100000")):
        assert "To make this page again" in " ".join(browser.printed())


def test_the_inspection_finds_what_it_looks_for(browser, tmp_path):
    page = tmp_path / "bad.html"
    page.write_text(
        """<!DOCTYPE html><section data-section="s"><figure class="chart">
        <div class="axis-title">Time</div><svg><text y="20">one</text><text y="22">two</text></svg>
        </figure><p style="margin-left: -30px">nan</p><img src="missing.png"></section>"""
    )
    console, requests = browser.open(page)
    assert console
    assert requests == [(tmp_path / "missing.png").as_uri()]
    assert sorted(browser.inspect()["faults"]) == [
        "an axis with no unit in s",
        "an empty chart in s",
        "clipped: nan",
        "overlapping: one | two",
        "the page says nan",
    ]
    assert confusable(["rgb(214, 39, 40)", "rgb(44, 160, 44)"])


def test_a_users_text_is_shown_as_that_text(browser, tmp_path, flagship):
    keys = ["name", "node.name", "gpu.name", "model.name"]
    scenario = flagship.replace(dict.fromkeys(keys, HOSTILE))
    quoted = f"\"'{{{{x}}}}{{}}></title></pre>{HOSTILE}"
    runs = tmp_path / "runs.csv"
    runs.write_text(
        "id,family,gpu,gpus,model,seq_len,global_batch,step_time_s\n"
        f"{HOSTILE},{HOSTILE},h100-sxm,8,llama-3-8b,4096,64,4\nb,b,h100-sxm,8,llama-3-8b,4096,64,5\n"
    )
    (tmp_path / "offer.toml").write_text(scenario.to_toml())
    answers = [
        rackcast.run(scenario),
        rackcast.search(scenario, top=2),
        rackcast.sweep_study(scenario, {"name": [HOSTILE, quoted]}),
        rackcast.compare(scenario, scenario.replace({"name": quoted})),
        rackcast.plan(
            rackcast.load(LAB).replace(
                {"name": HOSTILE, "plan.candidates": [tmp_path / "offer.toml"]}
            )
        ),
        rackcast.validate(runs),
    ]
    for index, answer in enumerate(answers):
        page = tmp_path / f"{index}.html"
        assert "<script" not in answer.to_html(page) + answer._repr_html_()
        assert browser.open(page) == ([], [])
        assert HOSTILE in browser.text("article")[0]
    browser.open(tmp_path / "0.html")
    assert browser.text("h1") == browser.text("head title") == [HOSTILE]
    assert "<script" not in scenario._repr_html_() + answers[0].scenario._repr_html_()


@pytest.mark.parametrize(
    "name", ["run-fault", "phases", "search-8", "sweep-8", "compare-job", "plan-8"]
)
def test_the_files_and_the_command_at_its_end_make_the_same_page(browser, tmp_path, name):
    page = tmp_path / "page.html"
    command(*PAGES[name][0], "--html", page)
    browser.open(page)
    line, *texts = browser.text("[data-section=scenario] pre")
    for file, text in zip(browser.text("[data-section=scenario] h3"), texts, strict=True):
        (tmp_path / file).write_text(text)
    command(*shlex.split(line)[1:], cwd=tmp_path)
    assert (tmp_path / "report.html").read_text() == page.read_text()


def test_each_assumption_is_credited_to_its_source(browser, tmp_path, flagship):
    result = rackcast.run(flagship.replace({"gpu.memory_bandwidth": "3 TB/s"}))
    result.to_html(tmp_path / "page.html")
    browser.open(tmp_path / "page.html")
    cells = browser.text("[data-section=assumptions] td")
    rows = list(zip(cells[::3], cells[1::3], cells[2::3], strict=True))

    def source(table, key):
        (found,) = (
            s for t, values, s in rows if t == table and re.search(rf"(^|; ){key} = ", values)
        )
        return found

    for table, keys in result.scenario.to_dict().items():
        for key in keys if isinstance(keys, dict) else ():
            assert source(table, key)
    assert source("gpu", "memory_bandwidth") == source("cluster", "gpus") == "The scenario"
    assert rackcast.catalog("h100-sxm").sources["gpu.memory"] in source("gpu", "memory")
    assert source("facility", "pue") == "Default"


def test_a_drawing_that_no_longer_matches_its_result_is_left_out(tmp_path, flagship):
    preset = tmp_path / "model.toml"
    preset.write_text(command("catalog", "llama-3-70b", "--toml").stdout)
    result = rackcast.run(flagship.replace({"model.preset": preset}))
    assert 'data-section="timeline"' in result.to_html()
    preset.unlink()
    page = result.to_html()
    assert 'data-section="timeline"' not in page
    assert 'data-section="breakdown"' in page
    assert "cannot be read again here" in page


def test_two_jobs_with_one_name_keep_their_own_results(flagship):
    offers = [flagship.replace({"name": name}) for name in ("First", "Second")]
    jobs = [flagship, flagship.replace({"training.seq_len": 4096})]
    drawn = rackcast.compare(offers, job=jobs).report("results").html
    assert drawn.count(">Second</td>") == 4  # two tables a job


def test_a_report_overwrites_no_input_and_no_other_output(tmp_path):
    scenario = tmp_path / "pod.toml"
    scenario.write_text(FLAGSHIP.read_text())
    assert "would overwrite" in command("run", scenario, "--html", scenario, status=2).stderr
    both = ["--html", tmp_path / "out", "--csv", tmp_path / "out"]
    assert "its own file" in command("run", scenario, *both, status=2).stderr
    assert list(tmp_path.iterdir()) == [scenario]


def test_a_scenario_from_a_pipe_is_given_in_full(tmp_path):
    command("run", "/dev/stdin", "--html", tmp_path / "page.html", input=FLAGSHIP.read_text())
    assert "sm_count = 132\n" in (tmp_path / "page.html").read_text()
