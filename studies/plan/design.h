// One cluster that a plan might choose, and how it does against the limits.
#pragma once

#include <functional>

#include "studies/run/run.h"
#include "workloads/layouts.h"

namespace rackcast {

// A kind of node, or a vendor's offer.
struct PlanCandidate {
  std::string name;
  // The job on this many nodes, not counting spares, and this many of their GPUs; zero GPUs means
  // the best count. Throws Infeasible if it cannot run on them.
  std::function<Scenario(int nodes, int gpus)> on;
  Scenario sample;            // resolved at an arbitrary size, with no check that the job fits
  int only_nodes = 0;         // nonzero if its price is for one size only
  bool chooses_taper = true;  // the plan may oversubscribe its fabric
  bool chooses_cap = true;
};

struct Design {
  std::size_t offering = 0;  // index of its candidate
  int nodes = 1;
  int gpus = 0;       // that the job takes
  int taper = 0;      // oversubscription ratio; 0 means as offered
  int cap_watts = 0;  // GPU power cap; 0 means as offered
  bool packed =
      false;  // into as few NVLink domains as hold its GPUs, though its groups then straddle them

  int layout = 0;  // of a served model, whose layout sets its size

  Design plain() const {
    return {.offering = offering, .nodes = nodes, .gpus = gpus, .layout = layout};
  }
  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 takes its implied 0 for a pointer
  auto operator<=>(const Design&) const = default;
};

enum class Constraint {
  kElapsed,
  kCost,
  kEnergy,
  kCapital,
  kSitePower,
  kRacks,
  kRackPower,
  kItPower,
  kZones
};
constexpr Names<9> names(Constraint /*unused*/) {
  return {"time",  "cost",       "energy",   "capital", "site_power",
          "racks", "rack_power", "it_power", "zones"};
}
// In seconds, the plan's currency, joules, watts and racks. kRackPower is the least power that a
// rack must supply, and kZones the share of its racks that the fullest zone has taken. As a limit,
// infinity means none. For a served model the time is TPOT, and the cost and the energy are for a
// million tokens.
using ConstraintValues = EnumArray<Constraint, double>;

Constraint constraint_of(Objective objective);
ConstraintValues limits_of(const Scenario& scenario);
// The largest ratio of a figure to its limit.
double overrun(const ConstraintValues& figures, const ConstraintValues& limits);

struct Trial {
  Design design;
  std::optional<Scenario> scenario;  // with its layout
  std::optional<Step> step;
  ConstraintValues figures;
  std::string obstacle;    // other than the limits; with one, the figures may be empty
  bool simulated = false;  // it has a step; kept for release 0.1

  bool works() const { return obstacle.empty(); }
  bool meets(const ConstraintValues& limits) const {
    return works() && overrun(figures, limits) <= 1;
  }
};

// By `least`, and then by cost.
inline bool is_better(const Trial& a, const Trial& b, Constraint least) {
  return std::pair(a.figures[least], a.figures[Constraint::kCost]) <
         std::pair(b.figures[least], b.figures[Constraint::kCost]);
}

// The variants of a base design, itself first: with oversubscription, power caps and packing. A
// base design, as Design::plain() gives, has none of those.
std::vector<Design> variants_of(const Design& base, const PlanCandidate& candidate,
                                const Scenario& scenario);
// The caps that a plan tries on any cluster, deepest last, in watts.
std::vector<int> usual_caps(const Gpu& gpu);
Scenario varied(Scenario scenario, const Design& design);

// Simulates a design at its best layout. `usd_rate` is that of the plan's currency.
Trial try_design(const Design& design, const PlanCandidate& candidate, double usd_rate,
                 const Work& work = {1});
Trial search_design(const Design& design, const PlanCandidate& candidate, double usd_rate,
                    const SearchOptions& options);
// Simulates a design at the layout that the scenario has.
Trial try_layout(const Design& design, const Scenario& scenario, double usd_rate);
// The figures of a scenario whose step is known.
Trial appraise(const Design& design, const Scenario& scenario, const Step& step, double usd_rate);

// For each layout of a service, the fewest replicas that take its load.
std::vector<Trial> replica_trials(const PlanCandidate& candidate, std::size_t index,
                                  double usd_rate, const Work& work);

// The base designs, smallest first, in units that can be bought: whole nodes, or whole NVLink
// domains. Every count up to 32; then eight in each doubling, and those whose odd factor divides
// the batch.
std::vector<Design> sizes_of(const PlanCandidate& candidate, std::size_t index);

}  // namespace rackcast
