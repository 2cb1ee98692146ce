// The metrics of power, racks and circuits.

#include <fmt/format.h>

#include "models/draw_band.h"
#include "models/facility/power_caps.h"
#include "studies/run/metrics.h"
#include "text/words.h"

namespace rackcast {

namespace {

using R = const Result&;

bool has_hall(R r) { return r.step.has_value(); }

struct ListedRack {
  const Result& result;
  const RackGroup& group;

  // The cluster's nodes are each counted at their mean, idle and spare ones too.
  Watts mean() const {
    const Site& site = result.site;
    Watts sum;
    for (const auto& [index, count] : group.contents) {
      const Item& item = site.inventory.items[index];
      const Watts own = index == 0 && item.equipment.typical_power <= Watts{}
                            ? site.power.it_parts[Subsystem::kNodes] / item.count
                            : item.equipment.typical_power;
      sum += (own + item.optics_typical) * count;
    }
    return sum;
  }
};

std::vector<ListedRack> listed_racks(R r) {
  std::vector<ListedRack> all;
  for (const RackGroup& group : r.site.inventory.groups) all.push_back({r, group});
  return all;
}

struct ZoneLoad {
  Zone zone;
  int racks = 0;
  Watts provisioned;
  Watts mean;
};

std::vector<ZoneLoad> zone_loads(R r) {
  std::vector<ZoneLoad> all;
  for (const Zone& zone : r.site.inventory.zones) all.push_back({zone});
  for (const ListedRack& rack : listed_racks(r)) {
    ZoneLoad& load = all[rack.group.zone];
    load.racks += rack.group.count;
    load.provisioned += rack.group.provisioned.power * rack.group.count;
    load.mean += rack.mean() * rack.group.count;
  }
  return all;
}

template <class Figure>
auto over_racks(R r, Figure figure) {
  decltype(figure(RackGroup{})) sum{};
  for (const RackGroup& group : r.site.inventory.groups) sum += figure(group) * group.count;
  return sum;
}

// The part of a figure that the cluster's own nodes draw, and that the band is for.
Watts of_nodes(R r, Watts PowerSummary::*figure) {
  const PowerSummary& power = r.site.power;
  const Watts others = power.it_mean - power.it_parts[Subsystem::kNodes];
  if (figure == &PowerSummary::facility_mean)
    return (power.it_mean - others) * r.scenario.facility.pue;
  return power.*figure -
         (figure == &PowerSummary::it_mean || figure == &PowerSummary::it_peak ? others : Watts{});
}

const RackCircuits& compute_circuits(R r) { return r.site.inventory.groups.front().circuits; }
Amps amps(R r, Watts load) { return phase_current(r.scenario.facility.electrical, load); }
double volt_amps(R r, Watts load) {
  return load.value / r.scenario.facility.electrical.power_factor;
}

// clang-format off
void declare_bands(const Metrics<Result>& power) {
  power("gpu_mean_low_w", [](R r) { return gpu_band(r.scenario, r.site.power.gpu_mean).low; }, "The low end of its 80% band");
  power("gpu_mean_high_w", [](R r) { return gpu_band(r.scenario, r.site.power.gpu_mean).high; }, "The high end");
  for (const auto& [name, member] : {std::pair{"node_mean", &PowerSummary::node_mean}, {"node_peak", &PowerSummary::node_peak},
                                     {"rack_mean", &PowerSummary::rack_mean}, {"rack_peak", &PowerSummary::rack_peak},
                                     {"it_mean", &PowerSummary::it_mean}, {"it_peak", &PowerSummary::it_peak},
                                     {"facility_mean", &PowerSummary::facility_mean}}) {
    for (const auto& [end, ratio] : {std::pair{"low", &Band::low}, {"high", &Band::high}}) {
      power(fmt::format("{}_{}_w", name, end), [of = member, side = ratio, peak = std::string_view(name).ends_with("peak")](R r) { return r.site.power.*of + of_nodes(r, of) * (band_at_wall(r.scenario, r.site.power, peak).*side - 1); }, "Likewise");
    }
  }
}

void declare_swings(const Metrics<Result>& power) {
  power("swing_2s_w", [](R r) { return r.supply.swing(SwingEvent::kStep, kMeterWindow); }, "The IT load's largest change between 2 s means, in steady steps").csv();
  const auto swing = power.list("swings", [](R r) -> auto& { return r.supply.swings; }, "The same for each event and window");
  swing("event", &Swing::event, one_of<SwingEvent>());
  swing("window_s", &Swing::window, "Of each mean");
  swing("change_w", &Swing::change, "From one mean to the next");
  swing("unsmoothed_w", &Swing::unsmoothed, "With no power floor and no stored energy");
  power("floor_added_w", [](R r) { return r.supply.floor_added; }, "What `gpu.power_floor` adds to `it_mean_w`");
}

void declare_rack_list(const Metrics<Result>& racks) {
  using K = const ListedRack&;
  using Z = const ZoneLoad&;
  racks("cdus", [](R r) { return r.site.inventory.cdus; }, "Coolant distribution units, with their spares");
  const auto rack = racks.list("list", &listed_racks, "Each run of racks that hold the same. The figures are one rack's");
  rack("role", [](K k) { return k.group.role; }, one_of<RackRole>());
  rack("zone", [](K k) { return k.result.site.inventory.zones[k.group.zone].name; }, "Its name; `hall` if there are no zones");
  rack("cooling", [](K k) { return k.group.cooling; }, "Of what it holds");
  rack("count", [](K k) { return k.group.count; }, "Of such racks");
  rack("holds", [](K k) { return contents_of(k.group, k.result.site.inventory); }, "Such as `4 x DGX H100`");
  rack("nameplate_w", [](K k) { return k.group.nameplate; }, "A switch's includes its optics");
  rack("provisioned_w", [](K k) { return k.group.provisioned.power; }, "Below that, when provisioning by the peak");
  rack("limit_w", [](K k) { return k.group.limit; }, "Of its position's power and cooling, less the headroom");
  rack("mean_w", &ListedRack::mean, "With its optics. Over all the racks, these sum to `power.it_mean_w`");
  rack("units", [](K k) { return k.group.provisioned.units; }, "That are taken; a rack-scale system takes its whole cabinet");
  rack("weight_kg", [](K k) { return k.group.provisioned.weight; }, "Of what it holds. A node of unknown weight counts as 12 kg for each kW of its rating");
  rack("circuits", [](K k) { return std::llround(k.group.circuits.count()); }, "On all its feeds");
  rack("phase_a", [](K k) { return amps(k.result, k.group.circuits.busiest().most()); }, "In its busiest circuit, with a feed lost");
  const auto zone = racks.list("zones", &zone_loads, "The hall's, or the hall as one");
  zone("name", [](Z z) { return z.zone.name; }, "As given");
  zone("cooling", [](Z z) { return z.zone.cooling; }, one_of<Cooling>());
  zone("racks", &ZoneLoad::racks, "That the cluster takes there");
  zone("positions", [](Z z) { return when(z.zone.racks > 0, z.zone.racks); }, "That it has; null for no limit");
  zone("provisioned_w", &ZoneLoad::provisioned, "Of those racks");
  zone("mean_w", &ZoneLoad::mean, "Likewise");
}

void declare_electrical(const Metrics<Result>& run) {
  const auto tree = run.group("electrical", "The circuits of a full compute rack at its provisioned load, and the site's feeds", has_hall).in_python("Electrical");
  tree("circuit_w", [](R r) { return circuit_capacity(r.scenario.facility.electrical); }, "What one circuit may carry");
  tree("circuits_per_rack", [](R r) { return std::llround(compute_circuits(r).count()); }, "On all its feeds");
  tree("circuit_load_w", [](R r) { return compute_circuits(r).busiest().most(); }, "What its busiest carries with a feed lost; with one feed, what it always carries");
  tree("phase_a", [](R r) { return amps(r, compute_circuits(r).busiest().most()); }, "The same, in each phase");
  tree("phase_normal_a", [](R r) { return amps(r, compute_circuits(r).busiest().load); }, "And with every feed up");
  tree("rack_va", [](R r) { return volt_amps(r, r.site.rack_provisioned); }, "The rack's apparent power");
  tree("circuits", [](R r) { return std::llround(over_racks(r, [](const RackGroup& g) { return g.circuits.count(); })); }, "Of all the racks");
  tree("it_va", [](R r) { return volt_amps(r, r.site.inventory.provisioned()); }, "Their apparent power");
  const auto feed = [](R r) { return over_racks(r, [](const RackGroup& g) { return g.circuits.feed_load(); }); };
  tree("feed_w", feed, "The most that one of the site's feeds carries, with another lost");
  tree("feed_phase_a", [feed](R r) { return amps(r, feed(r)); }, "The same, in each phase at the racks' voltage");
  tree("feed_lost_cap_w", [](R r) {
    const Watts cap = feed_lost_cap(r.scenario.cluster, r.scenario.facility.redundancy);
    return when(cap < r.scenario.cluster.board().power_limit, cap);
  }, "What a GPU is held to with a feed lost; 0 if its node stops, and null if it keeps its limit").usually_null = true;
  tree("feed_lost_speed", [](R r) { return r.supply.feed_lost_speed; }, "The share of its speed that the job then keeps").csv();
  tree("supplies_known", [](R r) { return supplies_left(r.scenario.cluster.node, r.scenario.facility.redundancy).has_value(); }, "If not, the node is taken to lose nothing with a feed");
  tree("ramp_w_per_s", [](R r) { return r.supply.ramp(); }, "The largest change of any event, over a minute");
  tree("start_ramp_s", [](R r) {
    const RampRate limit = r.scenario.facility.electrical.ramp_limit;
    return when(limit > RampRate{}, (r.site.power.it_mean - r.site.power.it_idle) / limit);
  }, "The least time from idle to the job's mean that `ramp_limit` allows").usually_null = true;
}

void declare_power(const Metrics<Result>& run) {
  using P = const PowerSummary&;
  const auto whole = run.group("power", "The draw of a GPU, a node, a rack and the site", has_hall).in_python("Power");
  const auto power = whole.object("", [](R r) -> auto& { return r.site.power; });
  power("gpu_mean_w", &PowerSummary::gpu_mean, "One of the job's GPUs");
  power("node_mean_w", &PowerSummary::node_mean, "One node, at the wall");
  power("node_peak_w", &PowerSummary::node_peak, "Its most within a step");
  power("rack_mean_w", &PowerSummary::rack_mean, "A full compute rack").csv();
  power("rack_peak_w", &PowerSummary::rack_peak, "Its most within a step").heading("Rack peak").csv();
  power("rack_nameplate_w", &PowerSummary::rack_nameplate, "Its nodes' ratings");
  power("it_mean_w", &PowerSummary::it_mean, "All the equipment, without PUE");
  power("it_peak_w", &PowerSummary::it_peak, "Its most within a step");
  power("it_idle_w", &PowerSummary::it_idle, "With no job");
  power("it_nameplate_w", &PowerSummary::it_nameplate, "Its ratings");
  power("facility_mean_w", &PowerSummary::facility_mean, "With PUE").heading("Site mean").csv();
  whole("facility_provisioned_w", [](R r) { return r.site.facility_provisioned; }, "The supply that the site needs");
  const auto rest = whole.object("", [](R r) -> auto& { return r.site.power; });
  rest("swing_w", &PowerSummary::swing, "From the IT load's highest in a step to its lowest, however brief");
  const auto by_peak = [](R r, auto value) { return when(r.scenario.facility.provision == Provision::kPeak, value); };
  whole("it_provisioned_w", [](R r) { return r.site.inventory.provisioned(); }, "`facility_provisioned_w` without PUE");
  whole("cap_w", [by_peak](R r) { return by_peak(r, r.scenario.cluster.board().power_limit); }, "The cap on a GPU that provisioning below nameplate needs; null when provisioning by nameplate").csv().usually_null = true;
  whole("cap_speed", [by_peak](R r) { return by_peak(r, r.supply.cap_speed); }, "The job's speed under it, over that at the GPU's rated limit").usually_null = true;
  declare_bands(whole);
  declare_swings(whole);
  const auto parts = rest.group("it_breakdown_w", "Means, which sum to `it_mean_w`");
  for (const Subsystem part : all_of_enum<Subsystem>())
    parts(std::string(name_of(part)), [part](P p) { return p.it_parts[part]; }, words::capitalised(words::label_of(name_of(part))));
  const auto sample = rest.list("curve", &PowerSummary::curve, "Means over equal slices of a step");
  sample("from_s", &PowerSample::from, "The slice's start");
  sample("gpu_w", &PowerSample::gpu, "The job's first GPU");
  sample("node_w", &PowerSample::node, "Its node");
  sample("rack_w", &PowerSample::rack, "Its rack");
  sample("facility_w", &PowerSample::facility, "The site");
}

void declare_racks(const Metrics<Result>& run) {
  using I = const Inventory&;
  const auto racks = run.group("racks", "How many racks the cluster takes, and what a compute rack needs", has_hall).in_python("Racks");
  const auto counts = racks.object("", [](R r) -> auto& { return r.site.inventory; });
  counts("compute", [](I i) { return i.compute.racks; }, "Of the nodes");
  counts("network", &Inventory::network_racks, "Of switches");
  counts("storage", &Inventory::storage_racks, "Of storage and management servers");
  counts("existing", &Inventory::existing_racks, "Of the nodes that are already there");
  counts("total", &Inventory::racks, "All of those").heading("Racks").csv("racks");
  counts("nodes_per_rack", [](I i) { return i.compute.each; }, "In a full rack");
  counts("limited_by", [](I i) { return i.compute.limited_by; }, one_of<RackLimit>());
  racks("heat_w", [](R r) { return r.site.rack_provisioned; }, "What one is provisioned for");
  const auto feeds = racks.object("", [](R r) { return rack_feeds(r.scenario.facility.redundancy, r.site.rack_provisioned); });
  feeds("feeds", &Feeds::count, "Separate supplies, each with one circuit or more");
  racks("feed_w", [](R r) { return std::max(rack_feeds(r.scenario.facility.redundancy, r.site.rack_provisioned).each, r.site.inventory.groups.empty() ? Watts{} : compute_circuits(r).feed_load()); }, "What each must be able to give");
  const auto flow = racks.object("", [](R r) { return cooling_flow(r.scenario.cluster.node.cooling, r.site.rack_provisioned); });
  flow("airflow_m3_per_s", &CoolingFlow::air_m3_per_s, "To carry its heat away");
  flow("coolant_l_per_min", &CoolingFlow::coolant_l_per_min, "Likewise; 0 if it is air-cooled");
  declare_rack_list(racks);
}

// clang-format on

}  // namespace

void declare_hall_metrics(const Metrics<Result>& run) {
  for (auto* declare : {declare_power, declare_racks, declare_electrical}) declare(run);
}

}  // namespace rackcast
