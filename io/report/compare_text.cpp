#include <fmt/format.h>

#include <algorithm>

#include "io/report/studies.h"

namespace rackcast {
namespace {

using figure::money;
using figure::of;
using figure::percent;
using fmt::format;

std::string more_or_less(double ratio, std::string_view more, std::string_view less) {
  if (ratio >= 3)
    return format("{} times as {}", figure::plain(ratio), more == "more" ? "much" : "fast");
  return format("{} {}", percent(std::abs(ratio - 1)), ratio >= 1 ? more : less);
}

bool same(double ratio) { return std::abs(ratio - 1) < 5e-4; }

std::string reason_of(const Entrant& entrant) {
  return entrant.result ? format("{}", fmt::join(entrant.result->obstacles, "; "))
                        : entrant.refusal;
}

std::string why(const Contest& contest, const Margin& margin) {
  const Entrant& winner = contest.entrants[0];
  const Entrant& second = contest.entrants[1];
  const std::string price =
      same(margin.hourly_ratio) ? "the same" : more_or_less(margin.hourly_ratio, "more", "less");
  if (same(margin.speed_ratio))
    return format("{} is as fast, and costs {} an hour.", winner.name, price);
  const Result& a = winner.result.value();
  const Result& b = second.result.value();
  const int gpus = busy_gpus(a.scenario);
  const int others = busy_gpus(b.scenario);
  const bool by_step = (a.throughput.tokens_per_s * a.scenario.job.training.copies -
                        b.throughput.tokens_per_s * b.scenario.job.training.copies) *
                           (margin.speed_ratio - 1) >
                       0;
  return format("{} is {}{} and costs {} an hour; the difference in speed is mostly in {}.",
                winner.name, more_or_less(margin.speed_ratio, "faster", "slower"),
                gpus == others ? ""
                               : format(", on {} GPUs against {},", figure::whole(gpus),
                                        figure::whole(others)),
                price, by_step ? activity_label(margin.gained_in) : "checkpoints and failures");
}

std::string break_even(const Entrant& second, const Margin& margin) {
  const Costs& costs = second.result.value().scenario.costs;
  if (margin.break_even <= 0)
    return format("{} would lose even if it were free, on what it costs to run.", second.name);
  return format("{} would win below {}{}, {} under its {}.", second.name,
                money(costs, margin.break_even), costs.gpu_hour ? " a GPU-hour" : "",
                percent(1 - margin.break_even / margin.price), money(costs, margin.price));
}

bool has_estimated_price(const Entrant& entrant) {
  const std::vector<CostLine>& lines = entrant.result.value().site.bill.lines;
  return std::any_of(lines.begin(), lines.end(), [](const CostLine& line) {
    return line.group == name_of(Subsystem::kNodes) && !line.unit.basis.empty();
  });
}

Record column_of(const Entrant& entrant, std::size_t place) {
  Record record{{"", format("{}. {}", place, entrant.name)}};
  const std::optional<Merit> merit = entrant.merit();
  if (!merit || !entrant.result || !entrant.result->step)
    return {record.front(), {"GPUs", "cannot work"}};
  const Result& result = *entrant.result;
  const Scenario& scenario = result.scenario;
  const Site& site = result.site;
  append(record,
         {{"GPUs", format("{} x {}",
                          figure::whole(scenario.job.training.gpus * scenario.job.training.copies),
                          scenario.cluster.gpu.name)}});
  if (result.service) {
    append(record, {{"First token", of(result.service->served.ttft.median)},
                    {"Between tokens", of(result.service->served.tpot.median)},
                    {"A million tokens", money(scenario.costs, merit->cost_per_million())}});
  } else {
    record.emplace_back("Step", of(result.step->time));
  }
  append(record, {{"Speed", format("{} {}s/s", figure::count(merit->per_second), merit->unit)}});
  if (site.run && ends(result)) {
    append(record, {{scenario.job.workload == Workload::kPhases ? "Time to run" : "Time to train",
                     of(site.run->outcome.median)},
                    {"Cost of the run", money(scenario.costs, site.bill.chosen.per_run)},
                    {"Energy", of(site.run->energy)}});
  }
  append(record,
         {{"Capital", scenario.costs.gpu_hour ? "rented" : money(scenario.costs, site.bill.capex)},
          {"An hour", money(scenario.costs, merit->cost_per_hour)},
          {"Racks", figure::whole(site.inventory.racks())},
          {"A rack's peak", of(site.power.rack_peak)},
          {"Site", of(site.power.facility_mean)},
          {"For a dollar", std::isfinite(merit->per_dollar())
                               ? format("{} {}s", figure::count(merit->per_dollar()), merit->unit)
                               : "free"},
          {"For a joule", format("{} {}s", figure::count(merit->per_joule()), merit->unit)}});
  return record;
}

std::string contest_text(const Contest& contest) {
  std::vector<Record> columns;
  figure::Rows notes;
  for (const Entrant& entrant : contest.entrants) {
    const Record& column = columns.emplace_back(column_of(entrant, columns.size() + 1));
    notes.push_back({column.front().second, entrant.merit()
                                                ? layout_text(entrant.result.value().scenario.job)
                                                : "cannot work: " + reason_of(entrant)});
  }
  return (contest.job.empty() ? "" : printable(contest.job) + "\n\n") +
         figure::paragraph(contest_verdict(contest)) + "\n" + side_by_side(columns) + "\n" +
         figure::columns(notes, "ll");
}

}  // namespace

std::string contest_verdict(const Contest& contest) {
  const std::vector<Entrant>& entrants = contest.entrants;
  const Entrant& winner = entrants.front();
  if (!winner.merit()) return "No offer can do this job.";
  if (!contest.margin)
    return format("{} wins, as {}.", winner.name,
                  entrants[1].merit() ? "it costs nothing" : "no other offer can do this job");
  const Margin& margin = *contest.margin;
  const Entrant& second = entrants[1];
  if (same(margin.cost_ratio) && same(margin.speed_ratio))
    return format("Too close to call: {} and {} do the same work for the same money.", winner.name,
                  second.name);

  const auto signed_cost = [&](double factor) {
    return margin.cost_ratio >= 3 ? figure::plain(margin.cost_ratio * factor)
                                  : figure::gain(margin.cost_ratio * factor);
  };
  std::string out =
      format("{}{} {} {}, on which the same work costs {}{}. ",
             margin.too_close() ? "Too close to call: " : "", winner.name,
             margin.too_close() ? "is just ahead of" : "wins over", second.name,
             more_or_less(margin.cost_ratio, "more", "less"),
             same(margin.band.high) ? ""
                                    : format(" (80% band: {} to {})", signed_cost(margin.band.low),
                                             signed_cost(margin.band.high)));
  out += why(contest, margin) + " " + break_even(second, margin);
  const auto speed = [](const Entrant& entrant) {
    return entrant.merit().value_or(Merit{}).per_second;
  };
  const auto fastest =
      std::max_element(entrants.begin(), entrants.end(),
                       [&](const Entrant& a, const Entrant& b) { return speed(a) < speed(b); });
  if (fastest - entrants.begin() > 1) out += format(" The fastest is {}.", fastest->name);
  if (has_estimated_price(winner) || has_estimated_price(second))
    out +=
        " This rests on the catalog's estimated prices, whose error is not in the band; set "
        "node.price or cost.capex.";
  return out;
}

std::string comparison_verdict(const std::vector<Contest>& contests) {
  if (contests.size() == 1) return contest_verdict(contests.front());
  std::vector<std::string> parts;
  for (const Contest& contest : contests) {
    const Entrant& winner = contest.entrants.front();
    const bool close = contest.margin && contest.margin->too_close();
    parts.push_back(format("{}: {}.", contest.job,
                           !winner.merit() ? "no offer can do it"
                           : close ? format("too close to call between {} and {}", winner.name,
                                            contest.entrants[1].name)
                                   : winner.name + " wins"));
  }
  return format("{}", fmt::join(parts, " "));
}

std::string comparison_text(const std::vector<Contest>& contests) {
  std::vector<std::string> parts;
  if (contests.size() > 1) parts.push_back(figure::paragraph(comparison_verdict(contests)));
  for (const Contest& contest : contests) parts.push_back(contest_text(contest));
  return format("{}", fmt::join(parts, "\n"));
}

}  // namespace rackcast
