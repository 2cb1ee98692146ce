#include <fmt/core.h>

#include "io/scenario/draft.h"
#include "models/hardware/fabric_shape.h"

namespace rackcast {
namespace {

// Estimated: twice the fastest NIC in the catalog.
constexpr Bandwidth kFastestNic = 1600 * kGbitps;

}  // namespace

void raise_doubts(Draft& draft) {
  Scenario& scenario = draft.scenario;
  const Cluster& cluster = scenario.cluster;
  const Fabric& fabric = cluster.fabric;
  const Job& job = scenario.job;
  const auto doubt = [&](std::string_view key, bool doubtful, const std::string& why) {
    if (!doubtful || !draft.user.has(key)) return;
    scenario.warnings.push_back(
        fmt::format("{} = {} {}", key, draft.user.find(key)->value.toml(), why));
  };
  const auto idle = [&](std::string_view key, bool has_no_effect, const char* when) {
    doubt(key, has_no_effect, std::string("has no effect ") + when);
  };

  doubt("gpu.memory", lowered(draft.user.text("gpu.memory")).ends_with("gb"),
        fmt::format("is read as {:.1f} GiB; a data sheet's GB usually means GiB",
                    cluster.gpu.memory / kGiB));
  doubt("gpu.power_limit", cluster.gpu.power_limit > cluster.gpu.design_power * 1.25,
        fmt::format("is far above the {:.0f} W that the {} is built for",
                    cluster.gpu.design_power.value, cluster.gpu.name));
  doubt(
      "node.nic_speed", cluster.node.nic_speed > kFastestNic,
      fmt::format("is {:g} Gb/s; GB/s is bytes, and Gb/s bits", cluster.node.nic_speed / kGbitps));
  doubt(
      "training.precision",
      job.training.precision == Precision::kMxfp8 && cluster.gpu.fp4_flops <= FlopRate{},
      "needs block-scaled tensor cores, which came with FP4; it is timed as if this GPU had them");

  idle("fabric.site_bandwidth", fabric.sites == 1, "with one site");
  idle("fabric.site_latency", fabric.sites == 1 && fabric.site_latency > Seconds{},
       "with one site");
  idle("fabric.design_gpus", fabric.design_gpus < cluster.gpus, "below the cluster's size");
  const FabricShape shape = fabric_shape(cluster);
  idle("fabric.oversubscription", shape.tiers < 2 && fabric.taper(0) > 1,
       "on a cluster that needs no spines");
  const int pod =
      shape.tiers == 3 ? shape.ports_per_pod() * cluster.node.gpus / cluster.ports_per_node() : 0;
  doubt("fabric.pod_gpus", pod > fabric.pod_gpus,
        fmt::format("is rounded up to {}, which fills whole leaves", pod));
  idle("fabric.pod_gpus", shape.tiers < 3 && fabric.pod_gpus < cluster.gpus,
       "on a cluster under one row of leaves");
  idle("model.top_k", job.model.experts == 0 && job.model.top_k > 0, "without experts");
  idle("model.attention_kind",
       job.model.attention_kind == AttentionKind::kMha && job.model.kv_heads < job.model.heads,
       "while kv_heads is less than heads");
  idle("reliability.repair_time",
       !scenario.reliability.spare_nodes &&
           scenario.reliability.repair_time != Reliability{}.repair_time,
       "without spare_nodes");
}

}  // namespace rackcast
