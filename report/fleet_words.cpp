#include "report/fleet_words.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "text/words.h"

namespace rackcast::words {
namespace {

constexpr double kLeastIdleShown = 0.0005;

Record filled(Record record) {
  std::erase_if(record, [](const auto& cell) { return cell.second.empty(); });
  return record;
}

std::string if_any(const Field& figure, const std::string& text) {
  return figure.number() > 0 ? text : "";
}

// Of the trials; empty if they agree.
std::string spread(const std::string& low, const std::string& high) {
  return low == high ? "" : fmt::format("{} to {}", low, high);
}

Record wait_cells(const Field& group) {
  return {{"Mean wait", wait(group["wait_mean_s"])},
          {"Median", wait(group["wait_p50_s"])},
          {"90% within", wait(group["wait_p90_s"])},
          {"Recorded mean", wait(group["recorded_wait_mean_s"])},
          {"Recorded 90%", wait(group["recorded_wait_p90_s"])}};
}

std::string outcome_of(const Field& demand) {
  if (demand["slo_attainment"]) {
    return listed(
        {fmt::format("{:.1f}% of requests within its limits",
                     100 * demand["slo_attainment"].number()),
         if_any(demand["rented_share"], percent(demand["rented_share"]) + " of its peak rented")});
  }
  if (demand["kind"].text() != "run") return "";
  if (!demand["end_days"]) return "never ends";
  return listed({fmt::format("ends after {} ({} to {})", days(demand["end_days"]),
                             days(demand["end_days_low"]), days(demand["end_days_high"])),
                 phrase(demand["deadline_met"].flag() ? "within its {}" : "past its {}",
                        days(demand["deadline_days"]))});
}

Tile cost_tile(const Field& fleet) {
  const Field cost = fleet["cost"];
  const std::string range =
      spread(money(fleet, cost["capex_low"]), money(fleet, cost["capex_high"]));
  return {"Cost",
          fmt::format("{} over {:g} year{}", money(fleet, cost["npv"]), cost["years"].number(),
                      cost["years"].number() == 1 ? "" : "s"),
          listed({"at present value",
                  if_any(cost["capex"], fmt::format("{} to buy{}", money(fleet, cost["capex"]),
                                                    phrase(" (estimated: {})", range))),
                  money(fleet, cost["opex_per_year"]) + " a year to run and rent",
                  phrase("{} for each GPU-hour used", price(fleet, cost["per_gpu_hour"]))},
                 "; ")};
}

}  // namespace

std::string wait(const Field& seconds) {
  return seconds.is_number() ? figure::wait(Seconds{seconds.number()}) : "";
}

std::string signed_money(const Field& result, double amount) {
  return (amount < 0 ? "-" : "") + money(result, std::abs(amount));
}

std::vector<Tile> fleet_tiles(const Field& fleet) {
  const Field queue = fleet["queue"];
  std::vector<Tile> tiles;
  if (queue["queued_jobs"].number() > 0) {
    tiles.push_back({"Wait", wait(queue["wait_p90_s"]),
                     listed({"at the 90th percentile" +
                                 phrase(" (trials: {})", spread(wait(queue["wait_p90_low_s"]),
                                                                wait(queue["wait_p90_high_s"]))),
                             "mean " + wait(queue["wait_mean_s"]),
                             "of " + counted(queue["queued_jobs"], "job")})});
  }
  if (queue["recorded_wait_mean_s"]) {
    tiles.push_back({"Recorded wait", wait(queue["recorded_wait_p90_s"]),
                     "at the 90th percentile, mean " + wait(queue["recorded_wait_mean_s"])});
  }
  tiles.push_back(
      {"Utilization", percent(queue["utilization"]),
       fmt::format(
           "of {}{}; {} GPU-hours{}", counted(queue["gpus"], "GPU"),
           phrase(" (trials: {})",
                  spread(percent(queue["utilization_low"]), percent(queue["utilization_high"]))),
           figure::count(queue["gpu_hours"].number() - queue["rented_gpu_hours"].number()),
           if_any(queue["rented_gpu_hours"],
                  fmt::format(", and {} more on demand", count(queue["rented_gpu_hours"]))))});
  if (fleet["site"]) {
    tiles.push_back({"Site", said<Watts>(fleet["power.facility_mean_w"]) + " mean",
                     listed({said<Watts>(fleet["site.facility_peak_w"]) + " at most",
                             said<Watts>(fleet["power.facility_provisioned_w"]) + " to provision" +
                                 phrase(" of {}", said<Watts>(fleet["site.limit_w"])),
                             "in " + counted(fleet["racks.total"], "rack")})});
  }
  tiles.push_back(cost_tile(fleet));
  if (fleet["cost.budget"]) {
    tiles.push_back({"Outlay", money(fleet, fleet["cost.outlay"]),
                     fmt::format("of capital and rent{}, {} the budget of {}",
                                 if_any(queue["rented_gpu_hours"],
                                        " (on demand, for " + days(queue["days"]) + ")"),
                                 fleet["cost.over_budget"].flag() ? "over" : "within",
                                 money(fleet, fleet["cost.budget"]))});
  }
  return tiles;
}

std::vector<Record> waits_by(const Field& fleet, std::string_view list, std::size_t most) {
  const bool users = list == "users";
  std::vector<Record> rows;
  for (const Field& group : fleet["queue"][list].items()) {
    if (rows.size() == most) break;
    Record row{{users ? "User" : "GPUs", group[users ? "user" : "gpus"].text()},
               {"Jobs", whole(group["jobs"])},
               {"GPU-hours", count(group["gpu_hours"])}};
    append(row, wait_cells(group));
    rows.push_back(filled(std::move(row)));
  }
  return rows.size() > (users ? 1 : 0) ? rows : std::vector<Record>{};
}

std::vector<Record> demand_rows(const Field& fleet) {
  std::vector<Record> rows;
  for (const Field& demand : fleet["demands"].items()) {
    const auto share = [&](const char* key) {
      return if_any(demand[key], figure::percent(demand[key].number() /
                                                 std::max(demand["gpu_hours"].number(), 1e-9)));
    };
    rows.push_back(
        filled({{"Demand", demand["name"].text()},
                {"Jobs", if_any(demand["jobs"], whole(demand["jobs"]))},
                {"90% within", if_any(demand["jobs"], wait(demand["wait_p90_trials_s"]))},
                {"GPU-hours", count(demand["gpu_hours"])},
                {"Lost", share("lost_gpu_hours")},
                {"Preempted", if_any(demand["preemptions"], whole(demand["preemptions"]))},
                {"Slowed", share("slowed_gpu_hours")},
                {"A year, with capital", money(fleet, demand["cost_per_year"])},
                {"Outcome", outcome_of(demand)}}));
  }
  return rows;
}

std::vector<Record> placing_rows(const Field& fleet) {
  std::set<std::string> empty;
  for (const Field& pool : fleet["pools"].items()) {
    if (pool["nodes"].number() == 0) empty.insert(pool["name"].text());
  }
  std::vector<Record> rows;
  for (const Field& demand : fleet["demands"].items()) {
    for (const Field& pool : demand["pools"].items()) {
      if (empty.contains(pool["name"].text()) && !pool["reason"] &&
          empty.size() < fleet["pools"].items().size())
        continue;
      rows.push_back(filled({{"Demand", demand["name"].text()},
                             {"Pool", pool["name"].text()},
                             {"GPUs", whole(pool["gpus"])},
                             {"One job", said<Seconds>(pool["time_s"])},
                             {"Speed", phrase("{}x", plain(pool["speed"]))},
                             {"GPU-hours", if_any(pool["gpu_hours"], count(pool["gpu_hours"]))},
                             {"Layout", pool["layout"].text()},
                             {std::string(kReasonHeading), pool["reason"].text()}}));
    }
  }
  return rows;
}

std::vector<Record> pool_rows(const Field& fleet) {
  std::vector<Record> rows;
  for (const Field& pool : fleet["pools"].items()) {
    rows.push_back(filled(
        {{"Pool", pool["name"].text()},
         {"Nodes", fmt::format("{} x {}", whole(pool["nodes"]), pool["node"].text())},
         {"Tenure", pool["tenure"].text()},
         {"Used", if_any(pool["nodes"], percent(pool["utilization"]))},
         {"Down", if_any(pool["down"], percent(pool["down"]))},
         {"To buy", if_any(pool["capex"], money(fleet, pool["capex"]))},
         {"A year, with capital", if_any(pool["nodes"], money(fleet, pool["cost_per_year"]))},
         {"A GPU-hour used", price(fleet, pool["per_gpu_hour"])}}));
  }
  return rows;
}

std::vector<Record> cash_rows(const Field& result) {
  std::vector<Record> rows;
  for (const Field& year : result["cost.cash_flow"].items()) {
    Record row{{"Year", whole(year["year"])}};
    for (const char* key : {"capital", "operating", "rent", "resale"})
      row.emplace_back(capitalised(key), if_any(year[key], money(result, year[key])));
    append(row, {{"Net", signed_money(result, year["net"].number())},
                 {"Present value", signed_money(result, year["present"].number())}});
    rows.push_back(std::move(row));
  }
  for (std::size_t column = rows.empty() ? 0 : rows.front().size(); column-- > 0;) {
    const auto blank = [&](const Record& row) { return row[column].second.empty(); };
    if (!std::all_of(rows.begin(), rows.end(), blank)) continue;
    for (Record& row : rows) row.erase(row.begin() + column);
  }
  return rows;
}

std::vector<Record> option_rows(const Field& options, const Field& fleet) {
  std::vector<Record> rows;
  const std::vector<Field> pools = fleet["pools"].items();
  for (const Field& option : options.items()) {
    Record row;
    for (const Field& nodes : option["nodes"].items())
      row.emplace_back(pools.at(row.size())["name"].text() + " nodes", whole(nodes));
    append(row, {{"Peak rented", if_any(option["rented_share"], percent(option["rented_share"]))},
                 {"90% within", wait(option["wait_p90_s"])},
                 {"Used", percent(option["utilization"])},
                 {"Outlay", money(fleet, option["outlay"])},
                 {"Present cost", money(fleet, option["npv"])},
                 {"Why not", option["reason"].text()}});
    rows.push_back(filled(std::move(row)));
  }
  return rows;
}

std::vector<std::pair<std::string, double>> idle_shares(const Field& fleet) {
  std::vector<std::pair<std::string, double>> shares;
  for (const auto& [key, label] : {std::pair{"no_demand", "no job was waiting"},
                                   {"held", "held for a larger job"},
                                   {"fragmented", "in parts of nodes"},
                                   {"down", "draining or in repair"},
                                   {"standby", "kept for a service's peak"}}) {
    if (const double share = fleet["queue.idle"][key].number(); share >= kLeastIdleShown)
      shares.emplace_back(label, share);
  }
  std::stable_sort(shares.begin(), shares.end(),
                   [](const auto& a, const auto& b) { return a.second > b.second; });
  return shares;
}

Record fleet_cells(const Field& fleet) {
  const std::string reason = fleet["reason"].text();
  if (!fleet["queue"]) return {{std::string(kReasonHeading), reason}};
  return filled(
      {{"GPUs", whole(fleet["queue.gpus"])},
       {"Mean wait", wait(fleet["queue.wait_mean_s"])},
       {"90% within", wait(fleet["queue.wait_p90_s"])},
       {"Used", percent(fleet["queue.utilization"])},
       {"Site mean", said<Watts>(fleet["power.facility_mean_w"])},
       {"Outlay", money(fleet, fleet["cost.outlay"])},
       {"A year, with capital", money(fleet, fleet["cost.per_year"])},
       {"Present cost", money(fleet, fleet["cost.npv"])},
       {fleet["obstacles"].texts().empty() ? "Breaks a limit" : std::string(kReasonHeading),
        reason}});
}

std::vector<std::string> fleet_caveats(const Field& fleet) {
  std::vector<std::string> all;
  if (fleet["queue.queued_jobs"].number() > 0) {
    all.push_back(std::string("This queue has no holds, dependencies, users' limits or outages. ") +
                  (fleet["queue.recorded_wait_mean_s"]
                       ? "To see what those add, simulate the trace on its own cluster, and "
                         "compare the recorded waits."
                       : "On public traces, recorded waits were two to three times its own on "
                         "average, and up to 1.7 times at the 90th percentile."));
  }
  const Field trace = fleet["demands"].first();
  const std::vector<Field> pools = trace["pools"].items();
  if (trace["kind"].text() == "trace" && !fleet["scenario"].probe("queue.reference") &&
      !fleet["scenario"].probe("model") &&
      std::any_of(pools.begin(), pools.end(),
                  [](const Field& pool) { return pool["speed"].number() != 1; })) {
    all.emplace_back(
        "The trace's jobs are taken to gain on another GPU what dense training does. Jobs that "
        "wait "
        "for data or for people gain less: give queue.reference one of yours.");
  }
  return all;
}

}  // namespace rackcast::words
