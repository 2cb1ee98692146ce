// Who wins, by how much, and why.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "studies/compare/compare.h"
#include "text/words.h"

namespace rackcast {

namespace {

using figure::money;
using figure::percent;

std::string more_or_less(double ratio, std::string_view more, std::string_view less) {
  if (ratio >= 3)
    return fmt::format("{} times as {}", figure::plain(ratio), more == "more" ? "much" : "fast");
  return fmt::format("{} {}", percent(std::abs(ratio - 1)), ratio >= 1 ? more : less);
}

bool same(double ratio) { return std::abs(ratio - 1) < 5e-4; }

std::string why(const Comparison& comparison, const Margin& margin) {
  const ComparedOffer& winner = comparison.entrants[0];
  const ComparedOffer& second = comparison.entrants[1];
  const std::string price =
      same(margin.hourly_ratio) ? "the same" : more_or_less(margin.hourly_ratio, "more", "less");
  if (same(margin.speed_ratio))
    return fmt::format("{} is as fast, and costs {} an hour.", winner.name, price);
  const Result& a = winner.result.value();
  const Result& b = second.result.value();
  const int gpus = busy_gpus(a.scenario);
  const int others = busy_gpus(b.scenario);
  const bool by_step = (a.throughput.rate() * a.scenario.job.training.copies -
                        b.throughput.rate() * b.scenario.job.training.copies) *
                           (margin.speed_ratio - 1) >
                       0;
  return fmt::format(
      "{} is {}{} and costs {} an hour; the difference in speed is mostly in {}.", winner.name,
      more_or_less(margin.speed_ratio, "faster", "slower"),
      gpus == others
          ? ""
          : fmt::format(", on {} GPUs against {},", figure::whole(gpus), figure::whole(others)),
      price,
      by_step ? words::activity_label_of(name_of(margin.gained_in)) : "checkpoints and failures");
}

std::string break_even(const ComparedOffer& second, const Margin& margin) {
  const Costs& costs = second.result.value().scenario.costs;
  if (margin.break_even <= 0)
    return fmt::format("{} would lose even if it were free, on what it costs to run.", second.name);
  return fmt::format("{} would win below {}{}, {} under its {}.", second.name,
                     money(costs, margin.break_even), costs.gpu_hour ? " a GPU-hour" : "",
                     percent(1 - margin.break_even / margin.price), money(costs, margin.price));
}

bool has_estimated_price(const ComparedOffer& offer) {
  return has_estimated_nodes(offer.result.value().site.bill.lines);
}

}  // namespace

bool has_estimated_nodes(const std::vector<CostLine>& lines) {
  return std::any_of(lines.begin(), lines.end(), [](const CostLine& line) {
    return line.group == name_of(Subsystem::kNodes) && !line.unit.basis.empty();
  });
}

std::string job_verdict(const Comparison& comparison) {
  const std::vector<ComparedOffer>& offers = comparison.entrants;
  const ComparedOffer& winner = offers.front();
  if (!winner.merit()) return "No offer can do this job.";
  if (!comparison.margin)
    return fmt::format("{} wins, as {}.", winner.name,
                       offers[1].merit() ? "it costs nothing" : "no other offer can do this job");
  const Margin& margin = *comparison.margin;
  const ComparedOffer& second = offers[1];
  if (same(margin.cost_ratio) && same(margin.speed_ratio))
    return fmt::format("Too close to call: {} and {} do the same work for the same money.",
                       winner.name, second.name);

  const auto signed_cost = [&](double factor) {
    return margin.cost_ratio >= 3 ? figure::plain(margin.cost_ratio * factor)
                                  : figure::gain(margin.cost_ratio * factor);
  };
  std::string out = fmt::format(
      "{}{} {} {}, on which the same work costs {}{}. ",
      margin.too_close() ? "Too close to call: " : "", winner.name,
      margin.too_close() ? "is ahead of" : "wins over", second.name,
      more_or_less(margin.cost_ratio, "more", "less"),
      same(margin.band.high) ? ""
                             : fmt::format(" (80% band: {} to {})", signed_cost(margin.band.low),
                                           signed_cost(margin.band.high)));
  out += why(comparison, margin) + " " + break_even(second, margin);
  const auto speed = [](const ComparedOffer& offer) {
    return offer.merit().value_or(Efficiency{}).per_second;
  };
  const auto fastest = std::max_element(
      offers.begin(), offers.end(),
      [&](const ComparedOffer& a, const ComparedOffer& b) { return speed(a) < speed(b); });
  if (fastest - offers.begin() > 1) out += fmt::format(" The fastest is {}.", fastest->name);
  if (has_estimated_price(winner) || has_estimated_price(second))
    out +=
        " This rests on the catalog's estimated prices, whose error is not in the band; set "
        "node.price or cost.capex.";
  return out;
}

std::string comparison_verdict(const std::vector<Comparison>& comparisons) {
  if (comparisons.size() == 1) return job_verdict(comparisons.front());
  std::vector<std::string> parts;
  for (const Comparison& comparison : comparisons) {
    const ComparedOffer& winner = comparison.entrants.front();
    const bool close = comparison.margin && comparison.margin->too_close();
    parts.push_back(fmt::format("{}: {}.", comparison.job,
                                !winner.merit() ? "no offer can do it"
                                : close         ? fmt::format("too close to call between {} and {}",
                                                              winner.name, comparison.entrants[1].name)
                                                : winner.name + " wins"));
  }
  return fmt::format("{}", fmt::join(parts, " "));
}

}  // namespace rackcast
