"""The pages for a buyer, a facilities engineer and an ML engineer."""

import csv
import io
import re

import pytest

import rackcast
from support import EXAMPLES, FLAGSHIP, ROOT, command
from test_reports import CENTRE, HOSTILE, PAGES, QUOTES, assert_it_reads, sets

LEASED = EXAMPLES / "hall/leased.toml"
OFFERS = [EXAMPLES / f"fleet/offer-{name}.toml" for name in ("b200", "cloud")]
NAMES = "run-8 run-100000 run-too-large run-cut compare-8 compare-100000 compare-job plan-8"
NAMES += " plan-100000 plan-none serving serving-plan rl copies fleet fleet-overloaded fleet-plan"
ASKED = {name: PAGES[name][:2] for name in NAMES.split()} | {
    "zones": (["run", LEASED], 0),
    "crowded": (["run", LEASED, *sets("zone.0.racks=5")], 3),
    "rented": (
        ["run", FLAGSHIP, *sets("cost.gpu_hour=2", "cost.term=3 years", "cost.years=12")],
        0,
    ),
    "fleet-compare": (["compare", *OFFERS, "--job", CENTRE[0], *CENTRE[1:]], 0),
}
TABLES = "cluster|node|gpu|fabric|model|training|parallel|software|facility|cost|plan|queue|pool"
JARGON = re.compile(
    rf"\b({TABLES}|zone|inference|reliability)\.[a-z]|[a-z]_[a-z]|--\w|\b(TP|PP|DP|EP|CP|MFU|OOM|TTFT|"
    r"TPOT|FLOP|KV|LoRA|ZeRO)\b|\b(token|step|batch|microbatch|goodput|layout|replica|checkpoint|"
    r"pipeline|tensor|fabric|oversubscri)"
)
LETTER = (8.5, 11)


def opened(browser, tmp_path, name, reader):
    words, status = ASKED[name]
    page = tmp_path / "page.html"
    command(*words, "--html", page, "--for", reader, status=status)
    assert browser.open(page) == ([], [])
    assert_it_reads(browser)
    return browser.sections()


def table(browser, section):
    return browser.driver.execute_script(
        "return [...document.querySelectorAll(`[data-section=${arguments[0]}] tr`)]"
        ".map(row => [...row.cells].map(cell => cell.textContent))",
        section,
    )


def shared_hall():
    return rackcast.Scenario(
        {
            "pool": [{"name": "new", "node": "gb300-nvl72", "nodes": 2}],
            "demand": [{"name": "tuning", "job": EXAMPLES / "fleet/finetune.toml", "per_week": 20}],
            "queue": {"days": 30, "trials": 1},
        }
    )


def dollars(text):
    sign, number, scale = re.fullmatch(r"(-?)\$([\d.,]+)([kMB]?)", text or "$0").groups()
    return float(sign + number.replace(",", "")) * {"": 1, "k": 1e3, "M": 1e6, "B": 1e9}[scale]


@pytest.mark.parametrize("name", ASKED)
def test_a_buyers_page_decides_on_one_sheet_in_plain_words(browser, tmp_path, name):
    shown = opened(browser, tmp_path, name, "buyer")
    (text,), (title,) = browser.text("article"), browser.text("h1")
    assert JARGON.findall(text.replace(title, "")) == []
    if ASKED[name][1] != 0:
        assert re.match("Do not order|Order no", browser.text(".verdict")[0])
        assert "tornado" not in shown
        return
    assert shown[:5] == ["verdict", "money", "confidence", "tornado", "alternatives"]
    first, second, *_ = browser.printed(LETTER)
    assert browser.text("[data-section=tornado] .axis-title")[0] in first
    assert second.startswith("The alternatives")


@pytest.mark.parametrize("name", ASKED)
def test_a_facility_page_reads_and_prints(browser, tmp_path, name):
    shown = opened(browser, tmp_path, name, "facility")
    hall = ["floor", "racks", "circuits", "heat", "weight", "power"]
    assert [id for id in shown if id in hall] == ([] if name in ("rented", "run-cut") else hall)
    assert browser.printed()[0].startswith(browser.text("h1")[0])


def test_the_buyers_years_are_those_of_a_loan_worked_by_hand(browser, tmp_path, flagship):
    terms = {"capex": 4e7, "support_per_year": 1e6, "rack_per_month": 0, "electricity_per_kwh": 0}
    terms |= {"years": 3, "discount_rate": 0.1, "resale": 0.25}
    rackcast.run(flagship.replace({"cost": terms})).to_html(tmp_path / "p.html", reader="buyer")
    browser.open(tmp_path / "p.html")
    rows = {row[0]: [dollars(cell) for cell in row[1:]] for row in table(browser, "money")[1:]}
    assert rows["Paid"] == [40e6, 1e6, 1e6, -9e6, 33e6]
    present = [40e6, 1e6 / 1.1, 1e6 / 1.21, -9e6 / 1.331]
    assert rows["Present value"] == pytest.approx([*present, sum(present)], rel=2e-3)


@pytest.mark.parametrize("rent", [{}, {"gpu_hour": 2}, {"gpu_hour": 2, "term": "5 years"}])
def test_each_bar_of_the_tornado_is_what_running_it_again_gives(flagship, rent):
    terms = {"discount_rate": 0.08, "resale": 0.1, "electricity_per_kwh": 0.1, "years": 5}
    terms |= {"capex": 5e7, "rack_per_month": 3000, "utilization": 0.8} | rent
    scenario = flagship.replace({"cost": terms})
    result = rackcast.run(scenario)
    keys = {
        "prices": "gpu_hour" if rent else "capex",
        "utilization": "utilization",
        "electricity": "electricity_per_kwh",
        "space": "rack_per_month",
        "years": "years",
    }
    changes = {change.factor: change for change in result.cost.sensitivity}
    for factor, key in keys.items():
        for end in ("low", "high"):
            again = rackcast.run(
                scenario.replace({f"cost.{key}": terms[key] * changes[factor][end]})
            )
            ratio = again.cost.per_run / result.cost.per_run
            assert changes[factor][f"cost_at_{end}"] == pytest.approx(ratio), (factor, end)
    assert changes["prices"].cost_at_high > 1.05
    slow = result.training.days_high / result.training.days
    assert changes["speed"].cost_at_low == pytest.approx(slow)


def test_a_bar_that_crosses_the_line_does_change_the_winner(browser, tmp_path, flagship):
    bought = flagship.replace({"name": "Bought", "cost.capex": 5e7})
    even = rackcast.run(bought).cost.per_gpu_hour
    rented = flagship.replace({"name": "Rented", "cost.gpu_hour": even * 1.15})
    rackcast.compare(bought, rented).to_html(tmp_path / "p.html", reader="buyer")
    browser.open(tmp_path / "p.html")
    assert browser.text(".verdict")[0].startswith("Choose Bought")
    bars = dict(zip(browser.text(".tornado .label"), browser.text(".tornado .value"), strict=True))
    assert bars["Utilization, -25% to +10%"].startswith("-")
    assert "-" not in bars["Electricity's price, -50% to +50%"]
    idle = {"cost.utilization": 0.9 * 0.75}
    assert rackcast.compare(bought.replace(idle), rented.replace(idle)).jobs[0].winner == "Rented"


def test_a_commitment_is_named_with_all_that_it_commits(flagship):
    rented = flagship.replace({"cost.gpu_hour": 2, "cost.term": "3 years"})
    page = rackcast.run(rented).to_html(reader="buyer")
    assert f"for 3 years, at $18.0M a year: ${1024 * 2 * 8766 * 3 / 1e6:.1f}M, used or not" in page
    # The catalog's rent of an H200 is for three years, so it is no price for one short job.
    short = rackcast.run(rackcast.new("qwen3-8b", "hgx-h200", 64)).to_html(reader="buyer")
    assert "on a commitment of 3 years" in short
    assert "at list rents" not in short


def test_a_node_of_unknown_weight_still_loads_the_floor():
    scenario = rackcast.new("qwen3-8b", "mi355x-8x", 128) | {"facility.rack_power": "160 kW"}
    assert rackcast.run(scenario).racks.nodes_per_rack > 4
    limited = rackcast.run(scenario.replace({"facility.rack_weight": "600 kg"}))
    assert limited.racks.limited_by == "weight"
    assert 2 <= limited.racks.nodes_per_rack <= 4  # such servers weigh 100 to 200 kg
    assert "weight_estimated" in [issue.code for issue in limited.issues]


def test_every_obstacle_has_plain_words():
    listed = (ROOT / "docs/issues.md").read_text().split("## Warnings")[0]
    codes = re.findall(r"^\| `(\w+)`", listed, re.MULTILINE)
    source = (ROOT / "report/html/plain_words.cpp").read_text()
    assert len(codes) > 10
    assert [code for code in codes if f'{{"{code}",' not in source] == []


@pytest.mark.parametrize("name", ["zones", "fleet"])
def test_the_facility_pages_breakers_are_those_of_the_schedule(browser, tmp_path, name):
    opened(browser, tmp_path, name, "facility")
    exported = command("export", *ASKED[name][0][1:], "--as", "circuits").stdout
    circuits = list(csv.DictReader(io.StringIO(exported)))
    feeds = [row for row in table(browser, "circuits") if row[0] in ("A", "B", "C")]
    assert len(feeds) > 1
    for feed, breakers, load, *_ in feeds:
        own = [float(row["load_w"]) for row in circuits if row["feed"] == feed]
        assert int(breakers) == len(own)
        assert float(load.removesuffix(" kW")) == pytest.approx(sum(own) / 1e3, rel=5e-3)
    racks = {int(row["rack"]) for row in circuits}
    assert racks == set(range(len(racks)))
    marks = browser.driver.execute_script(
        "return [...document.querySelectorAll('.zone path:not(.grid)')]"
        ".map(path => path.getAttribute('d'))"
    )
    assert "".join(marks).count("z") == len(racks)


def test_the_halls_heat_is_what_its_air_and_coolant_carry():
    hall = rackcast.fleet(shared_hall()).site.hall
    for rack in hall.racks:
        # Air of 1.2 kg/m3 and 1,005 J/kg K, warmed by 10 to 12 K; water, by about 20 K.
        rise = (rack.provisioned_w - rack.to_liquid_w) / (rack.airflow_m3_per_s * 1.2 * 1005)
        assert 10 < rise < 12
        if rack.to_liquid_w:
            assert 18 < rack.to_liquid_w / (rack.coolant_l_per_min / 60 * 4180) < 21
    assert {bool(rack.to_liquid_w) for rack in hall.racks} == {True, False}


def test_the_engineers_waits_add_up_and_a_gpus_rates_are_given(browser, tmp_path, flagship):
    result = rackcast.run(flagship)
    result.to_html(tmp_path / "p.html")
    browser.open(tmp_path / "p.html")
    said = browser.text("[data-section=timeline] p")[0]
    waits, gaps, inside = map(float, re.findall(r"([\d.]+)%", said))
    parts = result.step.breakdown_s
    assert waits == round(100 * (1 - (parts.compute + parts.optimizer) / result.step.time_s))
    assert gaps + inside == pytest.approx(waits, abs=1)
    tiles = dict(zip(browser.text("dt"), browser.text("dd b"), strict=True))
    assert tiles["Tokens/s a GPU"] == f"{2048 * 8192 / 1024 / result.step.time_s:,.0f}"
    assert float(tiles["TFLOP/s a GPU"]) == pytest.approx(989 * result.step.mfu, abs=1)


def test_a_figure_is_the_same_in_run_and_in_compare():
    job = rackcast.load(EXAMPLES / "quotes/job.toml")
    compared = rackcast.compare(QUOTES[:2], job=job)
    alone = rackcast.run(job | rackcast.load(QUOTES[0]))
    first = compared[0].to_dict()
    assert first["offer"] == "Vendor A"
    for part in ("step", "memory", "power", "racks", "training", "cost", "efficiency"):
        assert first[part] == alone.to_dict()[part]
    rows = dict(re.findall(r"^  (\S.*?)  +(\S.*?)  ", str(compared), re.MULTILINE))
    for heading in ("Step", "Throughput", "Tokens/s a GPU", "TFLOP/s a GPU", "Site mean", "To buy"):
        assert rows[heading] in str(alone), heading


def test_a_users_text_stays_text_for_every_reader(browser, tmp_path):
    named = {"name": HOSTILE + "{}", "node.name": HOSTILE + "{}", "zone.0.name": HOSTILE + "{}"}
    job = rackcast.load(LEASED).replace(named)
    shared = shared_hall() | {"name": HOSTILE, "pool.0.name": HOSTILE, "demand.0.name": HOSTILE}
    answers = [rackcast.run(job), rackcast.compare(job, job), rackcast.fleet(shared)]
    for answer in answers:
        for reader in ("buyer", "facility"):
            assert "<script" not in answer.to_html(tmp_path / "p.html", reader=reader)
            assert browser.open(tmp_path / "p.html") == ([], [])
            assert HOSTILE in browser.text("article")[0]


def test_a_reader_who_has_no_page_is_refused_before_any_work(tmp_path):
    page = tmp_path / "page.html"
    sweep = ["sweep", FLAGSHIP, "--vary", "cluster.gpus=512,1024", "--html", page]
    assert "engineers alone" in command(*sweep, "--for", "buyer", status=2).stderr
    assert "add --html" in command("run", FLAGSHIP, "--for", "buyer", status=2).stderr
    assert "facility" in command("run", FLAGSHIP, "--html", page, "--for", "cfo", status=2).stderr
    assert not page.exists()
    command(*sweep, "--for", "engineer")
