"""Each export from Python; and the workbook, as LibreOffice recalculates it."""

import io
import shutil
import subprocess

import openpyxl
import pytest

import rackcast
from support import EXAMPLES, FLAGSHIP, command, need

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

FORMULA = '=HYPERLINK("x")'
JOB = rackcast.load(FLAGSHIP).replace(
    {"name": FORMULA, "node.name": FORMULA, "node.price": 3e5}
    | {"cost": {"discount_rate": 0.08, "resale": 0.2, "years": 4.5}}
)
SHARED = rackcast.Scenario(
    {
        "pool": [
            {"name": "old*", "node": "dgx-a100", "nodes": 2, "owned": True},
            {"name": FORMULA, "node": "hgx-h200", "nodes": 3},
            {"name": "007", "node": "hgx-h100", "nodes": 1, "gpu_hour": 2, "term": "5.5 years"},
        ],
        "demand": [{"name": "tuning", "job": EXAMPLES / "fleet/finetune.toml", "per_week": 30}],
        "queue": {"days": 30, "trials": 1},
        "cost": {"discount_rate": 0.05, "resale": 0.1, "years": 3},
    }
)
# The scenario; the cells to change, by their labels; and the keys that make the same change.
BOOKS = {
    "job": (JOB, {}, {}),
    "price": (JOB, {FORMULA: 2.5e5}, {"node.price": 2.5e5}),
    "terms": (
        JOB,
        {"Years of service": 7, "Discount rate": 0.12},
        {"cost.years": 7, "cost.discount_rate": 0.12},
    ),
    "rented": (JOB.replace({"cost.gpu_hour": 2}), {}, {}),
    "shared": (SHARED, {}, {}),
    "shared-terms": (SHARED, {"Years of service": 6.5}, {"cost.years": 6.5}),
}


def book_of(scenario, **options):
    return openpyxl.load_workbook(io.BytesIO(rackcast.export(scenario, "xlsx")), **options)


@pytest.fixture(scope="module")
def recalculated(tmp_path_factory):
    """openpyxl saves no results of formulas, so every figure here is LibreOffice's own."""
    need(shutil.which("soffice"), "LibreOffice")
    folder = tmp_path_factory.mktemp("books")
    for name, (scenario, cells, _) in BOOKS.items():
        book = book_of(scenario)
        for sheet, label, figure in (("Summary", 0, 1), ("Bill", 2, 4)):
            for row in book[sheet].iter_rows(min_row=2):
                if row[label].value in cells:
                    row[figure].value = cells[row[label].value]
        book.save(folder / f"{name}.xlsx")
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    convert = ["--headless", "--convert-to", "xlsx", "--outdir", folder / "out"]
    subprocess.run(["soffice", profile, *convert, *folder.glob("*.xlsx")], check=True)
    return folder / "out"


def assert_totals(book, scenario):
    cost = (rackcast.fleet if "pool.0.name" in scenario else rackcast.run)(scenario).cost
    totals = {row[0]: row[1] for row in book["Summary"].iter_rows(values_only=True)}
    assert totals["To buy"] == pytest.approx(cost.capex)
    assert totals["To run and rent, a year"] == pytest.approx(cost.opex_per_year)
    assert totals["Present cost"] == pytest.approx(cost.npv)
    assert totals["Left out, for want of a pool's number"] == 0
    rows = list(book["Cash flow"].iter_rows(min_row=2, values_only=True))
    for year, row in zip(cost.cash_flow, rows, strict=False):
        assert [cell or 0 for cell in row] == pytest.approx(list(year.to_dict().values()))
    assert not any(cell for row in rows[len(cost.cash_flow) :] for cell in row[1:])


@pytest.mark.parametrize("name", BOOKS)
def test_the_workbook_recalculates_to_the_totals_in_the_json(recalculated, name):
    scenario, _, keys = BOOKS[name]
    book = openpyxl.load_workbook(recalculated / f"{name}.xlsx", data_only=True)
    assert_totals(book, scenario.replace(keys))


@pytest.mark.parametrize("scenario", [JOB, SHARED], ids=["job", "shared"])
def test_a_reader_that_does_not_calculate_sees_the_same_totals(scenario):
    assert_totals(book_of(scenario, data_only=True), scenario)


@pytest.mark.parametrize("name", [FORMULA, "+1", "@x", "<r><t>x</t></r>", "a & <b>", "機房 007"])
def test_a_users_text_stays_text_in_the_workbook_and_in_a_frame(name):
    scenario = JOB.replace({"node.name": name})
    cell = book_of(scenario)["Bill"]["C3"]
    assert (cell.data_type, cell.value.strip()) == ("s", name)
    assert rackcast.export(scenario, "bom")["item"][0] == name


def test_the_command_and_python_write_the_same_workbook(tmp_path):
    command("export", FLAGSHIP, "--as", "xlsx", "--output", tmp_path / "a.xlsx")
    rackcast.export(FLAGSHIP, "xlsx", tmp_path / "b.xlsx")
    assert (tmp_path / "a.xlsx").read_bytes() == (tmp_path / "b.xlsx").read_bytes()
    with pytest.raises(rackcast.ScenarioError, match="would overwrite"):
        rackcast.export(FLAGSHIP, "bom", FLAGSHIP)


@pytest.mark.parametrize(
    "kind", ["bom", "cables", "circuits", "dot", "slurm", "slurm-yaml", "simgrid", "megatron"]
)
def test_an_export_is_the_commands(kind):
    printed = command("export", FLAGSHIP, "--as", kind).stdout
    assert rackcast.export(FLAGSHIP, kind, text=True) == printed
    if kind in ("bom", "cables", "circuits"):
        assert len(rackcast.export(FLAGSHIP, kind)) == printed.count("\n") - 1


def test_a_service_a_trace_and_a_queue_export_too(tmp_path):
    assert "vllm serve" in rackcast.export(EXAMPLES / "serving/llama3-70b.toml", "vllm")
    files = rackcast.export(EXAMPLES / "workstation.toml", "chakra", tmp_path / "step")
    assert {str(path): path.read_bytes() for path in tmp_path.iterdir()} == files
    assert len(rackcast.export(SHARED, "jobs")) == rackcast.fleet(SHARED).queue.jobs


def test_a_shared_clusters_bill_is_of_the_pools_that_are_bought():
    bill = rackcast.export(SHARED, "bom")
    assert set(bill["pool"]) == {FORMULA}
    assert bill["total_price"].sum() == pytest.approx(rackcast.fleet(SHARED).cost.capex)


def test_a_scenario_with_no_size_exports_its_plan():
    lab = EXAMPLES / "plans/small-lab.toml"
    with pytest.warns(UserWarning, match="this is its plan"):
        bill = rackcast.export(lab, "bom")
    assert bill["total_price"].sum() == pytest.approx(rackcast.plan(lab)[0].cost.capex)
