// Findings about the site's supply: a lost feed, and the utility's ramp limit.
#include <fmt/format.h>

#include "models/facility/power_caps.h"
#include "studies/review/remedies.h"
#include "studies/review/review.h"
#include "text/figures.h"

namespace rackcast {
namespace {

// Quoted: the highest floor that a GB200 allows, as a share of its limit (arXiv:2508.14318).
constexpr double kHighestFloor = 0.9;

std::optional<Finding> weak_redundancy(const Result& result, const Step& /*step*/) {
  const Scenario& scenario = result.scenario;
  const Cluster& cluster = scenario.cluster;
  const Node& node = cluster.node;
  const Redundancy redundancy = scenario.facility.redundancy;
  const std::optional<SuppliesLeft> supplies = supplies_left(node, redundancy);
  const Watts cap = feed_lost_cap(cluster, redundancy);
  if (redundancy == Redundancy::kNone || !supplies || cap >= cluster.board().power_limit ||
      scenario.costs.gpu_hour)
    return {};
  const int sharing = has_shelves(node) ? nodes_together(node, kMostGpus) : 1;
  Finding finding{
      "feed_loss",
      fmt::format("with a feed lost, {} of {} {} give {} of a {} rating", supplies->left,
                  supplies->all, has_shelves(node) ? "shelves" : "supplies",
                  figure::of(supplies->power * sharing), figure::of(node.max_power * sharing)),
      cap > Watts{}
          ? fmt::format("each GPU is then held to {:.0f} W, and the job keeps {} of its speed",
                        cap.value, figure::percent(result.supply.feed_lost_speed))
          : "the nodes then stop",
      "accept that until the feed is back, or choose a node with more supplies"};
  Scenario fixed = scenario;
  fixed.facility.redundancy = Redundancy::kNPlusOne;
  const Watts better = feed_lost_cap(cluster, fixed.facility.redundancy);
  if (better <= cap) return finding;
  // With every feed up, the step does not depend on them.
  if (cluster.has_feed_down()) set_limit(fixed.cluster, &Gpu::supply_limit, better);
  prescribe(finding, result, fixed, cluster.has_feed_down() ? std::nullopt : std::optional(1.0));
  finding.remedy =
      fmt::format("{} gives a rack three feeds, and leaves a GPU {}", keys_text(finding.set),
                  better < cluster.board().power_limit ? fmt::format("{:.0f} W", better.value)
                                                       : "its whole limit");
  return finding;
}

std::optional<Finding> steep_ramp(const Result& result, const Step& step) {
  const RampRate limit = result.scenario.facility.electrical.ramp_limit;
  if (limit <= RampRate{} || result.supply.ramp() <= limit) return {};
  const Site& site = result.site;
  Finding finding{
      "steep_ramp",
      fmt::format(
          "a start or a failure moves the load by {} at once, and the utility allows {} a minute",
          figure::of(result.supply.ramp() * kRampWindow), figure::of(limit * kRampWindow)),
      fmt::format("a start can be spread over {}, but a failure cannot",
                  figure::of((site.power.it_mean - site.power.it_idle) / limit)),
      "no power floor that a GPU allows is enough; batteries at the site must carry the rest"};
  Scenario fixed = result.scenario;
  const auto meets = [&](int steps) {
    set_limit(fixed.cluster, &Gpu::power_floor, Watts{5.0 * steps});
    return swings_of(fixed, step, site).ramp() <= limit;
  };
  int high = static_cast<int>(fixed.cluster.board().limit().value * kHighestFloor / 5);
  if (!meets(high)) return finding;
  for (int low = 0; high - low > 1;) {
    const int middle = (low + high) / 2;
    (meets(middle) ? high : low) = middle;
  }
  meets(high);
  prescribe(finding, result, fixed, 1);  // a floor burns only what the job leaves
  const Site floored = plan_site(fixed, step);
  finding.remedy = fmt::format(
      "on GPUs that have a floor, {} meets the limit, for {} more energy", keys_text(finding.set),
      figure::percent(floored.run && site.run ? floored.run->energy / site.run->energy - 1
                                              : floored.power.it_mean / site.power.it_mean - 1));
  return finding;
}

}  // namespace

std::vector<Finding> review_supply(const Result& result, const Step& step) {
  std::vector<Finding> findings;
  for (const auto check : {weak_redundancy, steep_ramp}) {
    if (std::optional<Finding> found = check(result, step)) findings.push_back(std::move(*found));
  }
  return findings;
}

}  // namespace rackcast
