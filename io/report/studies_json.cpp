#include "io/report/json_parts.h"
#include "io/report/studies.h"

namespace rackcast {
namespace {

Json entries_of(const std::vector<Result>& results) {
  Json entries = Json::array();
  for (const Result& result : results) entries.push_back(versioned(run_object(result)));
  return entries;
}

// It has the keys of a result, with nothing in them.
Json refused_entry(const std::string& reason) {
  Json entry = versioned({{"engine", nullptr},
                          {"scenario", nullptr},
                          {"warnings", Json::array()},
                          {"obstacles", Json::array({reason})}});
  for (const char* key : {"model", "layout", "step", "memory", "power", "racks", "checkpoint",
                          "training", "cost", "fabric", "inference", "efficiency"})
    entry[key] = nullptr;
  entry["bottlenecks"] = entry["findings"] = Json::array();
  return entry;
}

Json with_reason(Json entry) {
  const Json& obstacles = entry["obstacles"];
  entry["reason"] = obstacles.empty() ? Json() : obstacles.front();
  return entry;
}

// Indented for its place in the list of results.
std::string sweep_entry(Json entry, const Document& document, const Record& values) {
  for (const auto& [key, text] : values)
    entry["point"][key] = document.has(key) ? json_of(document.find(key)->value) : Json(text);
  std::string out = "    ";
  for (const char c : dump(with_reason(std::move(entry))))
    out.append(1, c).append(c == '\n' ? "    " : "");
  return out;
}

Json margin_json(const Margin& margin, const Entrant& second) {
  const bool rented = second.result.value().scenario.costs.gpu_hour.has_value();
  return {{"runner_up", second.name},
          {"cost_ratio", margin.cost_ratio},
          {"cost_ratio_low", margin.cost_ratio * margin.band.low},
          {"cost_ratio_high", margin.cost_ratio * margin.band.high},
          {"too_close_to_call", margin.too_close()},
          {"speed_ratio", margin.speed_ratio},
          {"hourly_cost_ratio", margin.hourly_ratio},
          {rented ? "break_even_gpu_hour" : "break_even_capex",
           margin.break_even > 0 ? Json(margin.break_even) : Json()}};
}

Json design_json(const Trial& trial, const Plan& plan) {
  Json json{{"candidate", plan.names[trial.design.offering]},
            {"design", design_text(trial, plan)},
            {"nodes", trial.design.nodes}};
  if (!trial.scenario) return json;
  const Cluster& cluster = trial.scenario->cluster;
  const Gauges& figures = trial.figures;
  json.update({{"nodes", cluster.nodes},
               {"gpus", cluster.installed_gpus()},
               {"oversubscription", cluster.fabric.taper(0)},
               {"power_limit_w", cluster.gpu.power_limit.value},
               {"days", figures[Gauge::kElapsed] / kDay.value},
               {"per_run", figures[Gauge::kCost]},
               {"capex", trial.scenario->costs.gpu_hour ? 0 : figures[Gauge::kCapital]},
               {"energy_kwh", figures[Gauge::kEnergy] / 3.6e6},
               {"facility_provisioned_w", figures[Gauge::kSitePower]},
               {"racks", std::llround(figures[Gauge::kRacks])},
               {"least_rack_w", figures[Gauge::kRackPower]},
               {"meets_limits", trial.meets(plan.limits)}});
  if (!plan.serving) return json;
  for (const char* key : {"days", "per_run", "energy_kwh"}) json[key] = nullptr;
  json.update({{"replicas", trial.scenario->job.training.copies},
               {"tpot_s", figures[Gauge::kElapsed]},
               {"cost_per_million_tokens", figures[Gauge::kCost]}});
  return json;
}

}  // namespace

std::string search_json(const Search& search) {
  return document({{"verdict", search_verdict(search)},
                   {"considered", search.considered},
                   {"results", entries_of(search.results)}});
}

std::string sweep_entry_json(const Result& result, const Document& document, const Record& values) {
  return sweep_entry(versioned(run_object(result)), document, values);
}

std::string sweep_entry_json(const std::string& refusal, const Document& document,
                             const Record& values) {
  Json entry = refused_entry(refusal);
  // The scenario is as it was written, since it could not be resolved.
  for (const auto& [key, held] : document.entries) {
    const std::size_t dot = key.find('.');
    (dot == std::string::npos ? entry["scenario"][key]
                              : entry["scenario"][key.substr(0, dot)][key.substr(dot + 1)]) =
        json_of(held.value);
  }
  return sweep_entry(std::move(entry), document, values);
}

// The entries are joined as text: a large sweep would not fit in memory as one tree.
std::string sweep_json(const std::string& verdict, const std::vector<std::string>& keys,
                       std::size_t points, const std::vector<std::string_view>& entries) {
  std::string out = dump(versioned({{"verdict", verdict}, {"varied", keys}, {"points", points}}));
  out.replace(out.size() - 2, 2, ",\n  \"results\": [");
  for (const std::string_view& entry : entries)
    out.append(&entry == entries.data() ? "\n" : ",\n").append(entry);
  return out.append("\n  ]\n}\n");
}

std::string comparison_json(const std::vector<Contest>& contests,
                            const std::vector<std::string>& warnings) {
  Json jobs = Json::array();
  Json results = Json::array();
  for (const Contest& contest : contests) {
    const Entrant& winner = contest.entrants.front();
    const Json job = contest.job.empty() ? Json() : Json(contest.job);
    Json& summary =
        jobs.emplace_back(Json{{"job", job},
                               {"verdict", contest_verdict(contest)},
                               {"winner", winner.merit() ? Json(winner.name) : Json()}});
    if (contest.margin) summary.update(margin_json(*contest.margin, contest.entrants[1]));
    for (int rank = 0; const Entrant& entrant : contest.entrants) {
      Json entry = with_reason(entrant.result ? versioned(run_object(*entrant.result))
                                              : refused_entry(entrant.refusal));
      entry.update({{"offer", entrant.name},
                    {"job", job},
                    {"rank", entrant.merit() ? Json(++rank) : Json()}});
      results.push_back(std::move(entry));
    }
  }
  return document({{"verdict", comparison_verdict(contests)},
                   {"warnings", warnings},
                   {"jobs", jobs},
                   {"results", results}});
}

std::string plan_json(const Plan& plan) {
  const auto limit = [&](Gauge gauge, double unit = 1) {
    return std::isfinite(plan.limits[gauge]) ? Json(plan.limits[gauge] / unit) : Json();
  };
  Json json{{"verdict", plan_verdict(plan)},
            {"minimize", name_of(plan.least)},
            {"currency", plan.costs.currency},
            {"limits",
             {{"deadline_days", limit(Gauge::kElapsed, kDay.value)},
              {"budget", limit(Gauge::kCapital)},
              {"facility_w", limit(Gauge::kSitePower)},
              {"racks", limit(Gauge::kRacks)},
              {"rack_w", limit(Gauge::kRackPower)}}},
            {"tried", plan.tried}};
  for (const char* list : {"frontier", "rejected", "relax"}) json[list] = Json::array();
  for (const Trial& trial : plan.frontier) json["frontier"].push_back(design_json(trial, plan));
  for (const auto& [trial, reason] : plan.rejected)
    json["rejected"].emplace_back(design_json(trial, plan))["reason"] = reason;
  for (const auto& [gauge, trial] : plan.relaxations) {
    json["relax"]
        .emplace_back(design_json(trial, plan))
        .update({{"key", limit_key(gauge)}, {"factor", trial.figures[gauge] / plan.limits[gauge]}});
  }
  json["nearest"] = plan.nearest_result ? versioned(run_object(*plan.nearest_result)) : Json();
  json["results"] = entries_of(plan.results);
  for (std::size_t i = 0; i < plan.chosen.size(); ++i) {
    json["results"][i].update({{"candidate", plan.names[plan.chosen[i].design.offering]},
                               {"design", design_text(plan.chosen[i], plan)}});
  }
  return document(json);
}

}  // namespace rackcast
