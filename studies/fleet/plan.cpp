// The sizes of a shared cluster's pools, and why no smaller would do.
#include <fmt/format.h>

#include "studies/fleet/sizing.h"
#include "studies/fleet/study.h"

namespace rackcast {
namespace {

constexpr std::size_t kMostOnFrontier = 12;

FleetOption option_of(const Fleet& fleet) {
  return {pools_text(fleet.spec(), fleet.design),
          fleet.design.nodes,
          fleet.design.rented_percent / 100.0,
          fleet.estate.npv(),
          fleet.estate.outlay,
          Seconds{fleet.shown.waits.p90},
          fleet.shown.utilization,
          fleet.shortfall(),
          fleet.first_breach().value_or(Issue{}).code};
}

// Cheapest first, each with a shorter wait than the last. They fail nothing but perhaps the wait
// and the budget.
std::vector<FleetOption> waits_against_cost(const FleetSizer& sizer, const FleetDesign& best) {
  std::vector<const Fleet*> all;
  for (const auto& [design, fleet] : sizer.all_tried()) {
    const auto slow =
        std::count_if(fleet.issues.begin(), fleet.issues.end(),
                      [](const Issue& issue) { return issue.code == "wait_too_long"; });
    if (fleet.works() && fleet.shortfalls() == slow) all.push_back(&fleet);
  }
  std::stable_sort(all.begin(), all.end(), [](const Fleet* a, const Fleet* b) {
    return a->estate.npv() < b->estate.npv();
  });
  std::vector<FleetOption> frontier;
  std::size_t chosen = 0;
  for (const Fleet* fleet : all) {
    if (fleet->design == best) chosen = frontier.size();
    if (frontier.empty() || fleet->design == best ||
        fleet->shown.waits.p90 < frontier.back().wait_p90.value)
      frontier.push_back(option_of(*fleet));
  }
  frontier.erase(frontier.begin(),
                 frontier.begin() + (chosen - std::min(chosen, kMostOnFrontier / 2)));
  frontier.resize(std::min(frontier.size(), kMostOnFrontier));
  return frontier;
}

std::vector<FleetOption> neighbours_of(FleetSizer& sizer, const Fleet& best) {
  std::vector<FleetOption> rejected;
  for (const FleetDesign& other : sizer.neighbours(best.design, 1)) {
    FleetOption& option = rejected.emplace_back(option_of(sizer.tried(other)));
    if (!option.reason.empty()) continue;
    const double more = option.npv - best.estate.npv();
    option.reason =
        more > 0 ? fmt::format("it costs {} more", figure::money(best.spec().shared().costs, more))
                 : "it costs the same";
  }
  return rejected;
}

std::string verdict_of(const Fleet& fleet) {
  const Costs& costs = fleet.spec().shared().costs;
  const std::string pools = pools_text(fleet.spec(), fleet.design);
  if (!fleet.does_the_work())
    return fmt::format("No size of the pools does the work. With {}, {}.", pools,
                       fleet.shortfall());
  if (!fleet.meets_limits()) {
    return fmt::format("Nothing meets the limits. The nearest that does the work is {}, but {}.",
                       pools, fleet.shortfall());
  }
  return fmt::format(
      "The plan is {}: {} of capital and rent, and a present cost of {} over {:g} year{}. {}",
      pools, figure::money(costs, fleet.estate.outlay), figure::money(costs, fleet.estate.npv()),
      costs.years, costs.years == 1 ? "" : "s", fleet_verdict(fleet));
}

}  // namespace

Fleet sized_fleet(const Document& document, const Work& work) {
  const std::vector<PoolSettings> pools = read_fleet_settings(document).pools;
  const bool sized =
      !pools.empty() || document.has("cluster.nodes") || document.has("cluster.gpus");
  if (sized && std::none_of(pools.begin(), pools.end(),
                            [](const PoolSettings& pool) { return pool.nodes == kAutoNodes; }))
    return fleet_for(document, work);
  FleetStudy plan = plan_fleet(document, work);
  return plan.nearest ? std::move(*plan.nearest) : std::move(plan.results.front().fleet);
}

FleetStudy plan_fleet(const Document& document, const Work& work) {
  const std::shared_ptr<const ProfiledFleet> profiled = profile_fleet(document, work);
  FleetSizer sizer(profiled, work);
  Fleet best = simulate_fleet(profiled, sizer.search(), work);
  group_waits(best);
  FleetStudy study{title_of(document), verdict_of(best)};
  study.issues = best.issues;
  if (sizer.axes().empty()) {
    study.issues.push_back(warning(
        "no_effect", "pool", R"(no pool has nodes = "auto", so the plan has no size to choose)"));
  }
  if (best.meets_limits()) study.rejected = neighbours_of(sizer, best);
  study.frontier = waits_against_cost(sizer, best.design);
  study.tried = sizer.all_tried().size();
  if (best.meets_limits()) {
    study.results.push_back({"", std::move(best)});
  } else {
    study.nearest = std::move(best);
  }
  return study;
}

}  // namespace rackcast
