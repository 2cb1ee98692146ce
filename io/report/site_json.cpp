#include "io/report/json_parts.h"

namespace rackcast {
namespace {

Json power_json(const Site& site) {
  const PowerSummary& p = site.power;
  Json parts;
  for (const Subsystem part : all_of_enum<Subsystem>())
    parts[name_of(part)] = p.it_parts[part].value;
  Json curve = Json::array();
  for (const PowerSample& s : p.curve) {
    curve.push_back({{"from_s", s.from.value},
                     {"gpu_w", s.gpu.value},
                     {"node_w", s.node.value},
                     {"rack_w", s.rack.value},
                     {"facility_w", s.facility.value}});
  }
  return {{"gpu_mean_w", p.gpu_mean.value},
          {"node_mean_w", p.node_mean.value},
          {"node_peak_w", p.node_peak.value},
          {"rack_mean_w", p.rack_mean.value},
          {"rack_peak_w", p.rack_peak.value},
          {"rack_nameplate_w", p.rack_nameplate.value},
          {"it_mean_w", p.it_mean.value},
          {"it_peak_w", p.it_peak.value},
          {"it_idle_w", p.it_idle.value},
          {"it_nameplate_w", p.it_nameplate.value},
          {"facility_mean_w", p.facility_mean.value},
          {"facility_provisioned_w", site.facility_provisioned.value},
          {"swing_w", p.swing.value},
          {"it_breakdown_w", parts},
          {"curve", curve}};
}

Json racks_json(const Scenario& scenario, const Site& site) {
  const Inventory& inventory = site.inventory;
  const Feeds feeds = rack_feeds(scenario.facility.redundancy, site.rack_provisioned);
  const CoolingFlow flow = cooling_flow(scenario.cluster.node.cooling, site.rack_provisioned);
  return {{"compute", inventory.compute.racks},
          {"network", inventory.network_racks},
          {"storage", inventory.storage_racks},
          {"existing", inventory.existing_racks},
          {"total", inventory.racks()},
          {"nodes_per_rack", inventory.compute.each},
          {"limited_by", name_of(inventory.compute.limited_by)},
          {"heat_w", site.rack_provisioned.value},
          {"feeds", feeds.count},
          {"feed_w", feeds.each.value},
          {"airflow_m3_per_s", flow.air_m3_per_s},
          {"coolant_l_per_min", flow.coolant_l_per_min}};
}

Json networks_json(const Inventory& inventory) {
  Json networks = Json::object();
  for (const NetworkPlan& plan : inventory.networks) {
    const Item& switches = inventory.items[plan.switches];
    networks[name_of(plan.subsystem)] = {{"switch", switches.equipment.name},
                                         {"switches", switches.count},
                                         {"tiers", plan.summary.tiers},
                                         {"cables", plan.summary.cables}};
  }
  return networks;
}

// A job with no end has a goodput, and no length.
Json training_json(const WholeRun& run, bool ends) {
  const auto if_ends = [&](double value) { return ends ? Json(value) : Json(); };
  return {{"ideal_days", if_ends(run.ideal / kDay)},
          {"days", if_ends(run.outcome.median / kDay)},
          {"days_p90", if_ends(run.outcome.p90 / kDay)},
          {"goodput", run.goodput},
          {"interruptions", if_ends(run.outcome.interruptions)},
          {"energy_kwh", if_ends(run.energy.value / 3.6e6)}};
}

Json cost_json(const Costs& costs, const Bill& bill, bool ends) {
  const auto offer = [&](const Offer& o) {
    return Json{{"per_gpu_hour", o.per_gpu_hour}, {"per_run", ends ? Json(o.per_run) : Json()}};
  };
  Json json{
      {"currency", costs.currency}, {"capex", bill.capex}, {"opex_per_year", bill.opex_per_year}};
  json.update(offer(bill.chosen));
  json["buying"] = offer(bill.buying);
  json["renting"] = bill.renting ? offer(*bill.renting) : Json();
  json["break_even_utilization"] = bill.break_even ? Json(*bill.break_even) : Json();
  json["items"] = Json::array();
  for (const CostLine& line : bill.lines) {
    const bool quoted = line.unit.basis.empty();
    json["items"].push_back({{"group", line.group},
                             {"name", line.name},
                             {"quantity", line.quantity},
                             {"unit_price", line.unit.amount},
                             {"total", line.total()},
                             {"yearly", line.yearly},
                             {"basis", quoted ? "quoted" : "estimated"},
                             {"note", quoted ? Json() : Json(line.unit.basis)}});
  }
  return json;
}

}  // namespace

Json site_json(const Scenario& scenario, const Site& site) {
  const bool ends = site.run && scenario.job.training.tokens > 0;
  const CheckpointCost& checkpoint = site.checkpoint;
  return {{"power", power_json(site)},
          {"racks", racks_json(scenario, site)},
          {"networks", networks_json(site.inventory)},
          {"storage",
           {{"needed_bytes", bytes(site.storage_needed)},
            {"capacity_bytes", bytes(scenario.cluster.storage.capacity)}}},
          {"checkpoint",
           {{"size_bytes", bytes(checkpoint.size)},
            {"write_s", checkpoint.write.value},
            {"stall_s", checkpoint.stall.value},
            {"reload_s", checkpoint.reload.value},
            {"interval_s", site.run ? Json(site.run->interval.value) : Json()}}},
          {"training", site.run ? training_json(*site.run, ends) : Json()},
          {"cost", cost_json(scenario.costs, site.bill, ends)}};
}

}  // namespace rackcast
