// What to order: for one job, for a plan's winner, or for a shared cluster.
#include <fmt/format.h>

#include "commands/handlers.h"
#include "models/facility/power_caps.h"
#include "report/export/circuits.h"
#include "report/export/orders.h"
#include "report/export/workbook.h"
#include "report/records.h"
#include "scenario/fleet_settings.h"
#include "scenario/spec.h"
#include "studies/fleet/study.h"
#include "studies/plan/plan.h"
#include "studies/run/hall_checks.h"

namespace rackcast {
namespace {

struct JobOrder {
  Scenario scenario;
  Site site;
  Response response;  // with its warnings and its obstacles
};

JobOrder order_of(Scenario scenario, Site site) {
  Response response{{.warnings = scenario.warnings}, {}, site.obstacles};
  for (const std::string& text : site.warnings) response.answer.warnings.push_back(text);
  return {std::move(scenario), std::move(site), std::move(response)};
}

JobOrder planned_order(const Document& document) {
  Plan found = plan_for(ScenarioSpec(document), {}, {.explains_all = false});
  if (found.results.empty())
    throw Infeasible("no plan meets the limits; `rackcast plan` says which to raise");
  JobOrder order = order_of(found.results.front().scenario, found.results.front().site);
  order.response.answer.warnings.push_back("the cluster has no size, so this is its plan: " +
                                           design_text(found.chosen.front(), found));
  return order;
}

// The job sizes the storage. With none, the hardware is taken to draw what it is provisioned for.
JobOrder job_order(const Document& document) {
  const bool with_job = names_a_job(document);
  if (with_job && document.has_table("plan") && !document.has("cluster.gpus") &&
      !document.has("cluster.nodes"))
    return planned_order(document);
  const Scenario scenario = read_scenario(document, {.needs_job = with_job});
  if (with_job) {
    const Result result = run(scenario, {.bottlenecks = false, .advice = false, .work = {}});
    if (!result.step) throw Infeasible(result.obstacles.back());
    JobOrder order = order_of(scenario, result.site);
    if (document.has("plan.candidates")) {
      order.response.answer.warnings.emplace_back(
          "this is the cluster as it is written, and not the plan; leave out its size to export "
          "the plan");
    }
    return order;
  }
  const Cluster& cluster = scenario.cluster;
  const Facility& facility = scenario.facility;
  Site site;
  site.inventory = take_inventory(cluster, facility, node_budget(cluster, facility));
  const Issues issues = check_hall(scenario, site.inventory);
  site.warnings = messages_of(issues, Severity::kWarning);
  site.obstacles = messages_of(issues, Severity::kObstacle);
  Watts own = site.inventory.provisioned();
  for (const Existing& old : facility.existing) own -= old.spec.max_power * old.nodes;
  site.bill = make_bill(cluster, site.inventory, scenario.costs,
                        {cluster.gpus,
                         {},
                         own * facility.pue,
                         cluster.node.idle_power * cluster.nodes * facility.pue,
                         own});
  return order_of(scenario, std::move(site));
}

Response job_table(const Document& document,
                   std::string (&write)(const Scenario&, const Inventory&)) {
  JobOrder order = job_order(document);
  order.response.answer.text = write(order.scenario, order.site.inventory);
  return order.response;
}

Response fleet_response(const Fleet& fleet, std::string text) {
  Response response{
      {.text = std::move(text), .warnings = messages_of(fleet.issues, Severity::kWarning)},
      {},
      messages_of(fleet.issues, Severity::kObstacle)};
  const std::vector<PoolSpec>& pools = fleet.spec().pools;
  if (std::any_of(pools.begin(), pools.end(),
                  [](const PoolSpec& pool) { return pool.nodes == kAutoNodes; }))
    response.answer.warnings.push_back("a pool has no size, so this is the plan: " +
                                       pools_text(fleet.spec(), fleet.design));
  return response;
}

// The tables of the pools that are bought, one after another, with the pool in a first column.
Response pools_table(const Document& document,
                     std::string (&write)(const Scenario&, const Inventory&)) {
  const Fleet fleet = sized_fleet(document, {});
  const std::vector<Scenario> pools = sized_pools(fleet.spec(), fleet.design);
  Estate unused;
  const std::vector<Inventory> inventories =
      rack_pools(*fleet.profiled, fleet.design, pools, unused);
  std::string out;
  for (std::size_t i = 0; i < pools.size(); ++i) {
    const PoolSpec& pool = fleet.spec().pools[i];
    if (pool.tenure != Tenure::kBought || fleet.design.nodes[i] == 0) continue;
    const std::string table = write(pools[i], inventories[i]);
    const std::size_t rows = table.find('\n') + 1;
    if (out.empty()) out = "pool," + table.substr(0, rows);
    bool starts_row = true;
    bool quoted = false;
    for (const char c : std::string_view(table).substr(rows)) {
      if (starts_row) out += csv_cell(pool.name) + ",";
      out += c;
      quoted = quoted != (c == '"');
      starts_row = c == '\n' && !quoted;
    }
  }
  if (out.empty()) throw Infeasible("no pool is bought, so there is nothing to order");
  return fleet_response(fleet, std::move(out));
}

}  // namespace

Response export_bom(const Document& document) {
  return (is_fleet(document) ? pools_table : job_table)(document, bill_of_materials_csv);
}

Response export_cables(const Document& document) {
  return (is_fleet(document) ? pools_table : job_table)(document, cable_list_csv);
}

Response export_circuits(const Document& document) {
  if (!is_fleet(document)) return job_table(document, circuit_schedule_csv);
  const Fleet fleet = sized_fleet(document, {});
  const Result& hall = fleet.estate.hall;
  if (!hall.step) throw Infeasible("every pool is rented, so there are no circuits");
  return fleet_response(fleet, circuit_schedule_csv(hall.scenario, hall.site.inventory));
}

Response export_workbook(const Document& document) {
  Response response;
  if (is_fleet(document)) {
    const Fleet fleet = sized_fleet(document, {});
    response = fleet_response(fleet, ledger_workbook(title_of(document), fleet.estate.ledger,
                                                     fleet.spec().shared().costs));
  } else {
    const JobOrder order = job_order(document);
    response = order.response;
    response.answer.text = ledger_workbook(
        title_of(document), ledger_of(order.scenario, order.site.bill), order.scenario.costs);
    if (!names_a_job(document))
      response.answer.warnings.emplace_back(
          "there is no job, so the electricity is for the provisioned load, which is more than "
          "jobs draw");
  }
  response.binary = true;
  return response;
}

}  // namespace rackcast
