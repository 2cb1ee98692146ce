// Offers against one mix of work.
#include "studies/compare/compare.h"

#include <fmt/format.h>

#include <set>

#include "studies/fleet/study.h"
#include "text/words.h"

namespace rackcast {
namespace {

// Estimated: running costs, which are seldom quoted, are not known better than this.
constexpr double kTooClose = 1.03;

void copy_pool(const Document& from, std::size_t index, Document& to, std::size_t at) {
  const std::string table = fmt::format("pool.{}", index);
  for (const auto& [key, entry] : from.under(table + ".").entries)
    to.entries[fmt::format("pool.{}.{}", at, key)] = entry;
  if (from.tables.contains(table)) to.tables[fmt::format("pool.{}", at)] = from.tables.at(table);
}

// The offer stands in place of the pools that the mix leaves to a plan, and of any of its own
// names.
Document with_mix(const Document& offer, const Document& mix) {
  Document all = ScenarioSpec(mix).without({"name", "cluster.gpus", "cluster.nodes"}).document();
  const bool has_pools = offer.tables.contains("pool.0");
  overlay(all, offer_part(offer));
  const std::vector<PoolSettings> offered =
      has_pools ? read_fleet_settings(offer).pools : std::vector<PoolSettings>{};
  const Document kept = has_pools ? mix : all;
  all.erase_table("pool");
  std::size_t count = 0;
  for (std::size_t index = 0; const PoolSettings& pool : read_fleet_settings(kept).pools) {
    const auto replaces = [&](const PoolSettings& other) {
      return !pool.name.empty() && other.name == pool.name;
    };
    const bool rented = pool.gpu_hour && pool.term <= Seconds{};
    if ((pool.nodes != kAutoNodes || rented) &&
        std::none_of(offered.begin(), offered.end(), replaces))
      copy_pool(kept, index, all, count++);
    ++index;
  }
  for (std::size_t index = 0; index < offered.size(); ++index)
    copy_pool(offer, index, all, count++);
  return all;
}

std::string work_text(const FleetSpec& spec) {
  std::string text;
  for (const auto& [key, entry] : spec.document.entries) {
    if (among(key, {"demand.", "queue.trace", "queue.load", "queue.days"}) &&
        key.find(".pools") == key.npos)
      text += key + entry.value.toml();
  }
  return text;
}

void warn_of_unlike(const std::vector<FleetEntry>& entries, Issues& issues) {
  const FleetSpec& first = entries.front().fleet.spec();
  const auto warn_if = [&](const char* code, const char* key, auto trait, std::string_view what) {
    for (const auto& [offer, fleet] : entries) {
      if (trait(fleet.spec()) == trait(first)) continue;
      issues.push_back(
          warning(code, key, fmt::format("{} and {} {}", entries.front().offer, offer, what)));
      return;
    }
  };
  warn_if("different_jobs", "", work_text,
          "have different work, so this is not like for like; --job gives all offers one mix");
  warn_if(
      "different_jobs", "queue.recorded_on",
      [](const FleetSpec& spec) {
        return spec.trace && spec.recorded_on ? spec.recorded_on->sample.cluster.gpu.name : "";
      },
      "each take the trace to have been recorded on their own GPUs, so neither is faster; name "
      "the node that it was recorded on in queue.recorded_on");
  warn_if(
      "different_jobs", "cost.years",
      [](const FleetSpec& spec) {
        return std::pair(spec.shared().costs.years, spec.shared().costs.discount_rate);
      },
      "have different cost.years or cost.discount_rate, so they are ranked by the year, and their "
      "present costs do not compare");
}

// By the year, so that offers over different horizons compare.
double in_dollars(const Fleet& fleet) {
  return fleet.estate.per_year() / fleet.spec().shared().costs.usd_rate;
}

bool rests_on_estimates(const FleetEntry& entry) {
  return entry.fleet.meets_limits() && has_estimated_nodes(lines_of(entry.fleet.estate.ledger));
}

std::string verdict_of(const std::vector<FleetEntry>& entries) {
  const auto& [winner, best] = entries.front();
  const std::string cost = figure::money(best.spec().shared().costs, best.estate.npv());
  std::vector<std::string> sentences{
      best.meets_limits()
          ? fmt::format("The work costs least with {}: {} a year with its capital, and a present "
                        "cost of {}.",
                        winner, figure::money(best.spec().shared().costs, best.estate.per_year()),
                        cost)
          : "No offer meets every limit."};
  for (const auto& [offer, fleet] : entries) {
    if (!fleet.meets_limits()) {
      sentences.push_back(fmt::format("With {}, {}.", offer, fleet.shortfall()));
    } else if (&fleet != &best) {
      const auto wait = [](const Fleet& of) { return figure::wait(Seconds{of.shown.waits.p90}); };
      sentences.push_back(fmt::format(
          "With {} it costs {} more{}{}.", offer,
          figure::percent(in_dollars(fleet) / std::max(in_dollars(best), 1.0) - 1),
          in_dollars(fleet) < in_dollars(best) * kTooClose ? ", which is too close to call" : "",
          fleet.shown.waits.p90 < best.shown.waits.p90
              ? fmt::format(", and cuts the wait from {} to {}", wait(best), wait(fleet))
              : ""));
    }
  }
  if (best.meets_limits() && std::any_of(entries.begin(), entries.end(), rests_on_estimates))
    sentences.emplace_back("This rests on the catalog's estimated prices; give each pool's quote.");
  return words::listed(sentences, " ");
}

}  // namespace

FleetStudy compare_fleets(const std::vector<Document>& offers, const std::vector<Document>& mix,
                          const Work& work) {
  if (offers.size() < 2)
    throw InputError("a comparison needs at least two offers", "name another scenario file");
  if (mix.size() > 1 || (!mix.empty() && !is_fleet(mix.front()))) {
    throw InputError("shared clusters are compared on one mix of work",
                     "give --job one file, with a [queue] or with [[demand]] tables");
  }
  FleetStudy study{"Offers compared", ""};
  for (const std::string& title : distinct_titles(offers)) {
    const Document& offer = offers[study.results.size()];
    study.results.push_back(
        {title, sized_fleet(mix.empty() ? offer : with_mix(offer, mix.front()), work)});
  }
  warn_of_unlike(study.results, study.issues);
  const auto standing = [](const FleetEntry& entry) {
    const Fleet& fleet = entry.fleet;
    return std::tuple(!fleet.works(), !fleet.within_budget(), fleet.shortfalls(),
                      fleet.does_the_work() ? 0 : fleet.shown.waits.p90, in_dollars(fleet));
  };
  std::stable_sort(
      study.results.begin(), study.results.end(),
      [&](const FleetEntry& a, const FleetEntry& b) { return standing(a) < standing(b); });
  study.verdict = verdict_of(study.results);
  study.tried = offers.size();
  std::set<std::string> said;
  for (const auto& [offer, fleet] : study.results) {
    for (Issue issue : fleet.issues) {
      if (issue.severity != Severity::kWarning || !said.insert(issue.message).second) continue;
      issue.message = fmt::format("{}: {}", offer, issue.message);
      study.issues.push_back(issue);
    }
  }
  return study;
}

}  // namespace rackcast
