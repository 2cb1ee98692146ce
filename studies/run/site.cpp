#include "studies/run/site.h"

#include <fmt/format.h>

#include "models/draw_band.h"
#include "models/facility/power_caps.h"
#include "models/hardware/wall_power.h"
#include "models/parallel/memory.h"
#include "studies/run/hall_checks.h"
#include "studies/run/site_draw.h"
#include "workloads/registry.h"

namespace rackcast {
namespace {

constexpr Seconds kNominalRun = 30 * kDay;
// Estimated: about the most that contained aisles remove from one rack.
constexpr Watts kMostAirCooling{50e3};

double kw(Watts power) { return power.value / 1e3; }

void check_draw(const Scenario& scenario, Site& site) {
  const Facility& facility = scenario.facility;
  const Node& node = scenario.cluster.node;
  if (scenario.cluster.fabric.sites > 1) {
    site.issues.push_back(warning(
        "sites_as_one_hall", "fabric.sites",
        "racks, cables and costs are counted as if the sites were one hall, and leave out the link "
        "between them"));
  }
  const Watts peak = site.power.node_peak;
  if (peak > node.max_power) {
    site.issues.push_back(warning(
        "above_rating", "node.max_power",
        fmt::format(
            "a node peaks at {:.3g} kW, above its rating of {:.3g} kW; check node.max_power",
            kw(peak), kw(node.max_power))));
  }
  const Watts supplied = node.supply_power * node.supplies;
  if (supplied > Watts{} && peak > supplied) {
    site.issues.push_back(obstacle(
        "weak_supplies", "node.supplies",
        fmt::format(
            "a node peaks at {:.3g} kW, and its supplies give {:.3g} kW, {:.3g} kW too little",
            kw(peak), kw(supplied), kw(peak - supplied))));
  } else if (node.supplies > 1 && supplied > Watts{} && peak > supplied - node.supply_power) {
    site.issues.push_back(warning(
        "no_spare_supply", "node.supplies",
        fmt::format(
            "at its peak of {:.3g} kW a node needs all {} of its supplies, so one failure slows "
            "or stops it",
            kw(peak), node.supplies)));
  }
  const Watts high = site.power.rack_peak * band_at_wall(scenario, site.power, true).high;
  const Watts limit = site.inventory.groups.front().limit / (1 - facility.headroom);
  if (facility.provision == Provision::kPeak && high > limit && site.inventory.misfits.empty()) {
    site.issues.push_back(warning("peak_near_limit", "facility.headroom",
                                  fmt::format("the 80% band of a rack's peak reaches {:.3g} kW, "
                                              "and its position gives {:.3g} kW; meter "
                                              "a node under the cap, or leave facility.headroom",
                                              kw(high), kw(limit))));
  }
  if (node.cooling == Cooling::kAir && facility.rack_cooling <= Watts{} &&
      site.power.rack_peak > kMostAirCooling) {
    site.issues.push_back(warning(
        "air_cooling_limit", "facility.rack_cooling",
        fmt::format("few halls remove {:.3g} kW from one rack by air; set facility.rack_cooling",
                    kw(site.power.rack_peak))));
  }
}

void check_hosts(const Scenario& scenario, Site& site) {
  if (!scenario.job.parallel.offloads()) return;
  const Node& node = scenario.cluster.node;
  const Training& training = scenario.job.training;
  const Bytes needed =
      workload_for(scenario.job).memory(scenario.job, scenario.cluster).on_host *
      std::min(training.gpus * training.copies, node.gpus * scenario.cluster.instances);
  if (needed <= node.host_memory) return;
  site.issues.push_back(obstacle(
      "host_oom", "node.host_memory",
      fmt::format(
          "the offloaded {} takes {:.0f} GiB of a node's {:.0f} GiB; raise "
          "node.host_memory, or spread it over more nodes",
          scenario.job.parallel.offloaded == EnumArray<Offloaded, bool>{} ? "optimizer" : "state",
          needed / kGiB, node.host_memory / kGiB)));
}

void check_storage(const Scenario& scenario, Site& site) {
  site.storage_needed = storage_needed(scenario);
  const Bytes capacity = scenario.cluster.storage.capacity;
  if (site.storage_needed > capacity) {
    site.issues.push_back(obstacle(
        "storage_full", "storage.capacity",
        fmt::format("the dataset, {} kept checkpoints and one being written take {:.3g} TB, "
                    "and the storage "
                    "holds {:.3g} TB; raise storage.capacity, or lower checkpoint.keep",
                    scenario.checkpointing.keep, site.storage_needed.value / 1e12,
                    capacity.value / 1e12)));
  }
  if (!scenario.cluster.storage.shared && scenario.cluster.nodes > 1 &&
      !workload_for(scenario.job).is_service()) {
    site.issues.push_back(warning(
        "local_checkpoints", "storage.preset",
        "checkpoints go to the nodes' own disks, and are taken to outlive a node that fails; a "
        "shared storage.preset makes that so"));
  }
  if (scenario.checkpointing.asynchronous && !site.checkpoint.asynchronous) {
    site.issues.push_back(warning(
        "synchronous_checkpoints", "checkpoint.asynchronous",
        "the hosts' memory cannot hold a checkpoint, so it is written while training waits"));
  }
}

std::optional<int> spares_of(const Scenario& scenario, const Step& step) {
  if (!scenario.reliability.spare_nodes) return std::nullopt;
  const Cluster& cluster = scenario.cluster;
  const int gpus = busy_gpus(scenario);
  const int taken =
      gpus / step.ranks_per_island * cluster.node.domain_gpus() + gpus % step.ranks_per_island;
  // A tray outside the job's share of an NVL72 can replace one inside it.
  return cluster.nodes - ceil_div(cluster.node.is_rack() ? taken : gpus, cluster.node.gpus);
}

void add_run(const Scenario& scenario, const Step& step, Site& site) {
  const Training& training = scenario.job.training;
  const CheckpointCost& checkpoint = site.checkpoint;
  const RunShape shape{.work = training.tokens > 0
                                   ? step.time * (training.tokens / training.tokens_per_step())
                                   : kNominalRun,
                       .step = step.time,
                       .mtbf = scenario.reliability.gpu_mtbf / training.gpus,
                       .stall = checkpoint.stall,
                       .lag = checkpoint.write - checkpoint.stall,
                       .restart = scenario.reliability.restart_time + checkpoint.reload,
                       .repair = scenario.reliability.repair_time,
                       .spares = spares_of(scenario, step)};
  Seconds interval = scenario.checkpointing.interval;
  if (interval <= Seconds{}) {
    interval = best_interval(shape);
  } else if (const Seconds least = std::max(shape.lag, step.time); interval < least) {
    site.issues.push_back(
        warning("checkpoint_interval", "checkpoint.interval",
                fmt::format("checkpoints cannot come oftener than a step or a write "
                            "takes, so the interval is {:.3g} s",
                            least.value)));
    interval = least;
  }
  const std::optional<RunOutcome> outcome = simulate_run(shape, interval, scenario.cluster.seed);
  if (!outcome) {
    site.issues.push_back(
        obstacle("no_progress", "reliability.gpu_mtbf",
                 fmt::format("the run would hardly advance: it fails every {:.3g} "
                             "minutes, takes {:.3g} to restart, and "
                             "{:.3g} to reach a safe checkpoint",
                             shape.mtbf.value / 60, shape.restart.value / 60,
                             (interval + checkpoint.write).value / 60)));
    return;
  }
  // A floor holds through checkpoints and restarts, but not through repairs.
  const Cluster& cluster = scenario.cluster;
  const Watts burnt = std::max(power_floor(cluster) - cluster.board().idle_power, Watts{}) *
                      busy_gpus(scenario) * WallPower(cluster).gain() * scenario.facility.pue;
  const Joules energy =
      burnt * (outcome->length - outcome->computing - outcome->awaiting_repair) +
      at_meter(scenario, site.power, site.power.it_mean) * outcome->computing +
      at_meter(scenario, site.power, site.power.it_idle) * (outcome->length - outcome->computing);
  site.run = {interval, shape.work / outcome->length, shape.work, *outcome,
              energy / training.copies};
  if (outcome->awaiting_repair > outcome->length * 0.02) {
    site.issues.push_back(warning(
        "awaiting_repairs", "reliability.spare_nodes",
        fmt::format(
            "{:.0f}% of the run is spent waiting for repairs; raise reliability.spare_nodes",
            100 * (outcome->awaiting_repair / outcome->length))));
  }
}

// What a caller may go without.
struct Extent {
  bool checks = true;  // of the hall, the hosts and the storage, and the power's peaks and curve
  bool run = true;
};

Site site_of(const Scenario& scenario, const Step& step, Extent extent) {
  Cluster cluster = scenario.cluster;
  if (cluster.whole_gpu) cluster.gpu = *cluster.whole_gpu;
  const Facility& facility = scenario.facility;
  const int copies = scenario.job.training.copies;
  const SiteDraw draw(scenario, step, power_floor(cluster));
  const Watts each = node_budget(cluster, facility);

  Site site;
  site.inventory = take_inventory(cluster, facility, each);
  site.power = (extent.checks ? summarize_power : power_means)(cluster, facility, site.inventory,
                                                               draw.job());
  site.rack_provisioned = each * site.inventory.compute.each;
  const Watts provisioned = site.inventory.provisioned();
  site.facility_provisioned = provisioned * facility.pue;
  const WorkloadModel& workload = workload_for(scenario.job);
  const bool has_end = !workload.is_service();
  if (has_end)
    site.checkpoint = simulate_checkpoint(scenario.job, cluster, workload.saved_state(scenario.job),
                                          scenario.checkpointing.asynchronous);
  if (extent.checks) {
    site.issues = check_hall(scenario, site.inventory);
    check_draw(scenario, site);
    check_hosts(scenario, site);
    check_storage(scenario, site);
  }
  if (has_end && extent.run) add_run(scenario, step, site);
  site.warnings = messages_of(site.issues, Severity::kWarning);
  site.obstacles = messages_of(site.issues, Severity::kObstacle);

  Usage usage{busy_gpus(scenario),
              {},
              at_meter(scenario, site.power, site.power.it_mean),
              at_meter(scenario, site.power, site.power.it_idle),
              provisioned};
  for (const Existing& old : facility.existing) usage.provisioned -= old.spec.max_power * old.nodes;
  if (site.run) {
    usage.working = site.run->energy * copies / site.run->outcome.length;
    if (scenario.job.training.tokens > 0) usage.run = site.run->outcome.median / copies;
  }
  site.bill = make_bill(cluster, site.inventory, scenario.costs, usage);
  return site;
}

}  // namespace

Site plan_site(const Scenario& scenario, const Step& step) { return site_of(scenario, step, {}); }

Site plan_run(const Scenario& scenario, const Step& step) {
  return site_of(scenario, step, {.checks = false});
}

Site plan_hall(const Scenario& scenario, const Step& step) {
  return site_of(scenario, step, {.run = false});
}

double capital_of(const Scenario& scenario, const Step& step) {
  return site_of(scenario, step, {.checks = false, .run = false}).bill.capex;
}

Band band_at_wall(const Scenario& scenario, const PowerSummary& power, bool at_peak) {
  const Cluster& cluster = scenario.cluster;
  const Watts above_mean =
      (power.node_peak - power.node_mean) / (WallPower(cluster).gain() * cluster.node.gpus);
  return wall_band(scenario, power.gpu_mean + (at_peak ? above_mean : Watts{}));
}

Watts at_meter(const Scenario& scenario, const PowerSummary& power, Watts it) {
  return (it - power.it_parts[Subsystem::kExisting]) * scenario.facility.pue;
}

}  // namespace rackcast
