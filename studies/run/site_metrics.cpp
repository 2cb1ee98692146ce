// The metrics of the networks, the storage, the whole run and the bill.

#include "studies/run/efficiency.h"
#include "studies/run/metrics.h"
#include "workloads/registry.h"

namespace rackcast {

namespace {

using R = const Result&;
using enum Metric::Format;

bool has_site(R r) { return r.step.has_value(); }

// Of the run's length over its median: the step's error and the luck of failures, as independent.
Band length_band(R r) {
  const RunOutcome outcome = r.site.run.value_or(WholeRun{}).outcome;
  const auto both = [&](double step, Seconds luck) {
    return std::exp(std::hypot(std::log(step), std::log(luck / outcome.median)));
  };
  return {1 / both(r.scenario.band.low, outcome.p10), both(r.scenario.band.high, outcome.p90)};
}

// clang-format off
struct SwitchedNetwork {
  const Item& switches;
  const FabricSummary& summary;
};

void declare_networks(const Metrics<Result>& run) {
  using N = const SwitchedNetwork&;
  const auto network = run.group("", "", has_site).map("networks", [](R r) {
    std::map<Subsystem, SwitchedNetwork> all;
    for (const NetworkPlan& plan : r.site.inventory.networks) all.emplace(plan.subsystem, SwitchedNetwork{r.site.inventory.items[plan.switches], plan.summary});
    return all;
  }, "Those of `compute_fabric`, `storage_fabric`, `in_band` and `out_of_band` that the cluster has");
  network("switch", [](N n) { return n.switches.equipment.name; }, "The model");
  network("switches", [](N n) { return n.switches.count; }, "How many to order; a Q3200 is two switches in one");
  network("tiers", [](N n) { return n.summary.tiers; }, "Of switches");
  network("cables", [](N n) { return n.summary.cables; }, "In all");
}

void declare_storage(const Metrics<Result>& run) {
  const auto storage = run.group("storage", "The file system", has_site);
  storage.metric().optional();
  storage("needed_bytes", [](R r) { return r.site.storage_needed; }, "The dataset, the kept checkpoints and the one being written");
  storage("capacity_bytes", [](R r) { return r.scenario.cluster.storage.capacity; }, "What it holds");
  storage("read_bytes_per_s", [](R r) { return r.scenario.cluster.storage.read_bandwidth; }, "In all").not_in_json();
  storage("write_bytes_per_s", [](R r) { return r.scenario.cluster.storage.write_bandwidth; }, "In all").not_in_json();

  const auto checkpoint = run.group("checkpoint", "What saving the job's state takes. Null for a service", [](R r) { return has_site(r) && !workload_for(r.scenario.job).is_service(); }).in_python("Checkpoint");
  const auto cost = checkpoint.object("", [](R r) -> auto& { return r.site.checkpoint; });
  cost("size_bytes", &CheckpointCost::size, "Of one");
  cost("write_s", &CheckpointCost::write, "Until it is safe on the file system");
  cost("stall_s", &CheckpointCost::stall, "For which the job stops");
  cost("reload_s", &CheckpointCost::reload, "After a failure");
  checkpoint("interval_s", [](R r) { return r.site.run ? std::optional(r.site.run->interval) : std::nullopt; }, "Of work between two");
}

void declare_whole_run(const Metrics<Result>& run) {
  const auto whole = run.group("training", "The whole run, with its failures. A job with no stated length has only a goodput", [](R r) { return has_site(r) && r.site.run; }).in_python("Training");
  whole("ideal_days", [](R r) { return when(ends(r), r.site.run->ideal / kDay); }, "With no checkpoints and no failures");
  whole("days", [](R r) { return when(ends(r), r.site.run->outcome.median / kDay); }, "The median, over the luck of failures").heading("Run", kDays).csv();
  whole("days_p90", [](R r) { return when(ends(r), r.site.run->outcome.p90 / kDay); }, "The 90th percentile of that luck alone").csv();
  whole("days_low", [](R r) { return when(ends(r), r.site.run->outcome.median / kDay * length_band(r).low); }, "The low end of an 80% band, from the step's error and the luck of failures together");
  whole("days_high", [](R r) { return when(ends(r), r.site.run->outcome.median / kDay * length_band(r).high); }, "The high end");
  whole("goodput", [](R r) { return r.site.run->goodput; }, "The share of the time that is kept work").csv();
  whole("interruptions", [](R r) { return when(ends(r), r.site.run->outcome.interruptions); }, "On average");
  whole("energy_kwh", [](R r) { return when(ends(r), r.site.run->energy.value / 3.6e6); }, "One copy's share, at the meter").heading("Energy", kKwh).csv();
  whole("copies", [](R r) { return r.scenario.job.training.copies; }, "Side by side");
  whole("jobs_per_week", &jobs_per_week, "Of all the copies, back to back").heading("Jobs a week", kPlain).csv();
  whole("work", [](R r) { return r.scenario.job.training.tokens / (workload_for(r.scenario.job).info().counts_tokens() ? 1 : r.scenario.job.training.seq_len); }, "In its unit").not_in_json();
  whole("mtbf_s", [](R r) { return r.scenario.reliability.gpu_mtbf / r.scenario.job.training.gpus; }, "Of the whole job").not_in_json();
}

struct PricedOffer {
  double per_gpu_hour;
  std::optional<double> per_run;
};

PricedOffer priced(R r, const Offer& offer) { return {offer.per_gpu_hour, when(ends(r), offer.per_run)}; }

void declare_cost(const Metrics<Result>& run) {
  const auto cost = run.group("cost", "In `currency`", has_site).in_python("Cost");
  cost("currency", [](R r) { return r.scenario.costs.currency; }, "Such as `USD`").csv();
  cost("capex", [](R r) { return r.site.bill.capex; }, "To buy it all").csv();
  cost("opex_per_year", [](R r) { return r.site.bill.opex_per_year; }, "To run it");
  cost("per_gpu_hour", [](R r) { return r.site.bill.chosen.per_gpu_hour; }, "Of the job's GPUs: rented if a rent was given, and otherwise bought").csv();
  cost("per_run", [](R r) { return when(ends(r), r.site.bill.chosen.per_run); }, "Likewise").heading("Run cost", kMoney).csv();
  cost("per_run_low", [](R r) { return when(ends(r), r.site.bill.chosen.per_run * length_band(r).low); }, "If the run takes `training.days_low`, at the same prices");
  cost("per_run_high", [](R r) { return when(ends(r), r.site.bill.chosen.per_run * length_band(r).high); }, "If it takes `training.days_high`");
  for (const auto& offer : {cost.object("buying", [](R r) { return priced(r, r.site.bill.buying); }, "If it is bought"),
                            cost.object("renting", [](R r) { return when(r.site.bill.renting.has_value(), priced(r, r.site.bill.renting.value_or(Offer{}))); }, "If it is rented")}) {
    offer("per_gpu_hour", &PricedOffer::per_gpu_hour, "Idle GPUs included");
    offer("per_run", &PricedOffer::per_run, "Null if the job has no end");
  }
  cost("break_even_utilization", [](R r) { return r.site.bill.break_even; }, "Above this, buying is cheaper. It may be above 1. Against a commitment it is 0 if buying is cheaper, and else null");
  declare_cost_items(cost.list("items", [](R r) -> auto& { return r.site.bill.lines; }, "The bill"));
  declare_finance(cost.object("", [](R r) { return Accounts{ledger_of(r.scenario, r.site.bill), r.scenario.costs, {r.scenario.costs.utilization, ends(r) ? length_band(r) : r.scenario.band}}; }));
  cost("term_s", [](R r) { return r.site.bill.rental.basis.empty() ? r.scenario.costs.term : r.scenario.cluster.gpu.rental_term; }, "The commitment that `renting` is priced on; 0 for on demand");
  cost("rented", [](R r) { return r.scenario.costs.gpu_hour.has_value(); }, "A rent was given").not_in_json();
  cost("rent_basis", [](R r) { return r.site.bill.rental.basis; }, "Empty if it was quoted").not_in_json();
}
// clang-format on

}  // namespace

// clang-format off
void declare_cost_items(const Metrics<CostLine>& item) {
  using L = const CostLine&;
  item("group", &CostLine::group, "The subsystem that it is for");
  item("name", &CostLine::name, "What it is");
  item("quantity", &CostLine::quantity, "How many");
  item("unit_price", [](L l) { return l.unit.amount; }, "Of one");
  item("total", &CostLine::total, "Of them all");
  item("yearly", &CostLine::yearly, "It is an operating cost");
  item("basis", [](L l) { return std::string_view(l.unit.basis.empty() ? "quoted" : "estimated"); }, "`quoted` or `estimated`");
  item("note", [](L l) { return when(!l.unit.basis.empty(), l.unit.basis); }, "An estimate's source and date");
}

void declare_finance(const Metrics<Accounts>& cost) {
  using A = const Accounts&;
  cost("npv", [](A a) { return present_value(cash_flow(a.ledger)); }, "The present value of all that is paid over `cost.years`, less the resale");
  cost("capex_low", [](A a) { return capital_range(a.ledger).low; }, "With every estimated price 25% lower");
  cost("capex_high", [](A a) { return capital_range(a.ledger).high; }, "With every one 30% higher");
  const auto year = cost.list("cash_flow", [](A a) { return cash_flow(a.ledger); }, "What is paid at the end of each year");
  year("year", &CashYear::year, "0 is the day of the order");
  year("capital", &CashYear::capital, "To buy");
  year("operating", &CashYear::operating, "To run it");
  year("rent", &CashYear::rent, "Commitments, and what is used on demand");
  year("resale", &CashYear::resale, "What comes back");
  year("net", &CashYear::net, "The three, less that");
  year("present", &CashYear::present, "Its present value");
  cost("years", [](A a) { return a.terms.years; }, "`cost.years`");
  cost("discount_rate", [](A a) { return a.terms.discount_rate; }, "`cost.discount_rate`");
  cost("per_year", [](A a) { return cost_per_year(a.ledger); }, "`opex_per_year`, with the capital spread over the years");
  const auto change = cost.list("sensitivity", [](A a) { return sensitivities(a.ledger, a.work); }, "[What would change](reports.md#what-could-change-it) the cost of the same work. Each figure is a ratio to the scenario as it stands");
  change("factor", &Sensitivity::factor, one_of<CostFactor>());
  change("low", &Sensitivity::low, "The low end of the factor's range");
  change("high", &Sensitivity::high, "The high end");
  change("cost_at_low", &Sensitivity::cost_at_low, "The cost there");
  change("cost_at_high", &Sensitivity::cost_at_high, "Likewise");
}
// clang-format on

void declare_site_metrics(const Metrics<Result>& run) {
  for (auto* declare :
       {declare_hall_metrics, declare_storage, declare_whole_run, declare_cost, declare_networks})
    declare(run);
}

}  // namespace rackcast
