// The hall's defaults: its zones, its circuits, and the caps that it puts on a GPU.
#include <fmt/format.h>

#include <set>

#include "models/facility/power_caps.h"
#include "models/hardware/power.h"
#include "scenario/resolve.h"
#include "text/figures.h"
#include "text/limits.h"

namespace rackcast {
namespace {

// Estimated: the air-cooled rack of NVIDIA's SuperPOD design, which holds four DGX H100.
constexpr Watts kUsualRack{41e3};
// Quoted: the whip of a GB300 NVL72's shelf (Lenovo's user guide), and one phase of NVIDIA's guide.
constexpr Amps kShelfWhip{60};
constexpr Volts kOnePhase{230};
// A deeper cap than this share of the GPU's limit is seldom what was meant, so it is only named.
constexpr double kDeepestDerivedCap = 0.5;

void derive_zones(UnresolvedConfig& config) {
  Facility& facility = config.scenario.facility;
  if (std::ssize(facility.zones) > kMostZones) {
    config.fail(fmt::format("zone.{}.name", kMostZones),
                fmt::format("the hall has {} zones", facility.zones.size()),
                fmt::format("keep to {}: join those whose racks are alike", kMostZones));
    facility.zones.resize(kMostZones);
  }
  std::set<std::string> names;
  for (int index = 0; Zone & zone : facility.zones) {
    const auto key = [&](const char* name) { return fmt::format("zone.{}.{}", index, name); };
    if (zone.name.empty()) zone.name = fmt::format("zone {}", index);
    if (!names.insert(zone.name).second)
      config.fail(key("name"), fmt::format("two zones are named \"{}\"", zone.name), "rename one");
    if (!config.all.has(key("rack_power"))) zone.rack_power = facility.rack_power;
    if (!config.all.has(key("cooling")) && config.all.has("facility.cooling"))
      zone.cooling = facility.cooling;
    if (!config.all.has(key("rack_units"))) zone.rack_units = facility.rack_units;
    if (!config.all.has(key("rack_weight"))) zone.rack_weight = facility.rack_weight;
    ++index;
  }
}

void derive_circuits(UnresolvedConfig& config) {
  const Node& node = config.scenario.cluster.node;
  Facility& facility = config.scenario.facility;
  Electrical& electrical = facility.electrical;
  if (!config.all.has("facility.redundancy") && has_shelves(node))
    facility.redundancy = Redundancy::kTwoN;
  if (!config.all.has("electrical.breaker") && node.comes_racked()) electrical.breaker = kShelfWhip;
  if (!config.all.has("electrical.voltage") && electrical.phases == 1)
    electrical.voltage = kOnePhase;
  if (electrical.phases == 2) {
    config.fail("electrical.phases", "a circuit has one phase or three",
                "for a load between two lines, write phases = 1 and the voltage between them");
  }
  constexpr std::array<double, 6> kAmericanSizes{15, 20, 30, 50, 60, 100};
  if (config.user.has("electrical.breaker") && !config.user.has("electrical.derating") &&
      std::count(kAmericanSizes.begin(), kAmericanSizes.end(), electrical.breaker.value) > 0) {
    warn(config.scenario, "doubtful_value", "electrical.derating",
         fmt::format("{:g} A is a North American breaker, which usually carries only 80% of that; "
                     "it is taken to carry all, so set electrical.derating",
                     electrical.breaker.value));
  }
}

void check_floor(UnresolvedConfig& config) {
  const Gpu& gpu = config.scenario.cluster.gpu;
  if (gpu.power_floor <= gpu.power_limit || config.is_unknown("gpu.")) return;
  config.fail("gpu.power_floor",
              fmt::format("a floor of {} is above the GPU's limit of {}",
                          figure::of(gpu.power_floor), figure::of(gpu.power_limit)),
              "lower it; a GB200 allows at most 90% of its limit");
}

}  // namespace

void derive_hall(UnresolvedConfig& config) {
  Cluster& cluster = config.scenario.cluster;
  Facility& facility = config.scenario.facility;
  const Watts together =
      cluster.node.max_power *
      std::max(nodes_together(cluster.node, cluster.nodes), facility.nodes_per_rack);
  if (!config.all.has("facility.rack_power"))
    facility.rack_power = std::max(kUsualRack, together / (1 - facility.headroom));
  if (!config.all.has("facility.air_cooling"))
    facility.air_cooling =
        std::max(kUsualRack, cluster.node.cooling == Cooling::kAir ? together : Watts{});
  derive_zones(config);
  if (!config.all.has("facility.cooling")) {
    facility.cooling = cluster.node.cooling;
    for (const Existing& old : facility.existing)
      facility.cooling = std::max(facility.cooling, old.spec.cooling);
  }
  if (!config.all.has("facility.pue") && facility.cooling == Cooling::kLiquid) facility.pue = 1.15;
  derive_circuits(config);
  check_floor(config);
  cluster.gpu.thermal_limit =
      thermal_limit(cluster.gpu, cluster.node.cooling, facility.inlet_celsius);
  if (cluster.gpu.thermal_limit < cluster.gpu.power_limit) {
    warn(config.scenario, "thermal_throttling", "facility.inlet_temperature",
         fmt::format("at an inlet of {:g} C a GPU can shed only about {:.0f} W, so its clock falls",
                     facility.inlet_celsius, cluster.gpu.thermal_limit.value));
  }
}

void derive_power_caps(UnresolvedConfig& config) {
  Cluster& cluster = config.scenario.cluster;
  const Facility& facility = config.scenario.facility;
  const Watts limit = cluster.board().power_limit;
  if (facility.provision == Provision::kPeak && !config.user.has("gpu.power_limit")) {
    const Watts cap = cap_for_rack(cluster, facility).value_or(Watts{});
    if (cap < limit && cap >= std::max(limit * kDeepestDerivedCap, cluster.board().power_floor)) {
      set_limit(cluster, &Gpu::power_limit, cap);
      warn(config.scenario, "power_capped", "gpu.power_limit",
           fmt::format(
               "some jobs would draw more than a rack gives, so each GPU is capped at {:.0f} W, "
               "from {:.0f} W. The results are under that cap, which the site must enforce",
               cap.value, limit.value));
    }
  }
  if (!cluster.has_feed_down()) return;
  if (const Watts cap = feed_lost_cap(cluster, facility.redundancy); cap > Watts{})
    set_limit(cluster, &Gpu::supply_limit, cap);
}

}  // namespace rackcast
