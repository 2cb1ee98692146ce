// From a scenario with a [plan] table to the offerings that it chooses among.
#include <fmt/core.h>

#include <algorithm>

#include "io/answers.h"
#include "io/report/studies.h"
#include "io/scenario/draft.h"
#include "io/scenario/list_codecs.h"
#include "io/scenario/parts.h"
#include "io/scenario/reader.h"

namespace rackcast {
namespace {

using fmt::format;

constexpr std::array kUsualNodes{"dgx-a100", "dgx-h100",    "dgx-h200",
                                 "dgx-b200", "gb200-nvl72", "as-8125gs-tnmr2"};
constexpr std::size_t kMostCandidates = 256;
// These are prices of one size of cluster.
constexpr std::array kTotals{"cost.capex", "fabric.price", "storage.price"};

bool names_node(const Document& document) {
  return document.has("node.preset") || document.has("gpu.preset") || document.has("gpu.memory");
}

// What the scenario says of its own node does not hold for another.
Document without_node(Document document) {
  if (!names_node(document)) return document;
  for (const char* table : {"node", "gpu"}) document.erase_table(table);
  return document;
}

struct Described {
  std::string name;
  Document document;
  bool sized = false;  // by a file of its own
};

Described with_candidate(const Document& base, const Entry& candidate) {
  const std::string name = candidate.value.text();
  if (name.ends_with(".toml") || name.find('/') != std::string::npos) {
    Document own = load_document(path_in(candidate));
    if (!own.has_table("source") && !own.has("aliases") && !own.has("about")) {
      Described described{title_of(own), names_node(own) ? without_node(base) : base,
                          own.has("cluster.gpus") || own.has("cluster.nodes")};
      own = offer_part(std::move(own));
      own.erase_table("plan");
      own.entries.erase("name");
      // The site is the plan's, wherever the offer was drawn up for.
      std::erase_if(own.entries, [&](const auto& entry) {
        return entry.first.starts_with("facility.") && base.has(entry.first);
      });
      overlay(described.document, own);
      return described;
    }
  }
  const CatalogEntry* node = find_in_catalog(CatalogKind::kNode, name);
  const bool own =
      node != nullptr && node == find_in_catalog(CatalogKind::kNode, base.text("node.preset"));
  const bool gpu = node == nullptr && find_in_catalog(CatalogKind::kGpu, name) != nullptr;
  Document document = own ? base : without_node(base);
  document.entries[gpu ? "gpu.preset" : "node.preset"] = candidate;
  return {name, document};
}

std::vector<Described> candidates_of(const Document& document) {
  Document base = document;
  base.entries.erase("plan.candidates");
  const Entry* listed = document.find("plan.candidates");
  if (listed == nullptr && names_node(base))
    return {{base.text("node.preset", base.text("gpu.preset", "the node")), base}};
  std::vector<Described> all;
  if (listed == nullptr) {
    for (const char* id : kUsualNodes)
      all.push_back(with_candidate(base, {{std::string(id)}, {}, {}}));
    return all;
  }
  const List names = codec::items_of(listed->value);
  if (names.empty() || names.size() > kMostCandidates) {
    throw InputError(
        format("plan.candidates has {} entries", names.size()),
        format(R"(list from 1 to {}, such as ["dgx-h100", "quote.toml"])", kMostCandidates),
        listed->place);
  }
  for (const Value& name : names)
    all.push_back(with_candidate(base, {name, listed->place, listed->key_place}));
  return all;
}

Scenario sized(Document document, int nodes, const ReadOptions& options) {
  set_key(document, "cluster.nodes", {std::int64_t{nodes}});
  return read_scenario(std::move(document), options);
}

Offering offering_of(Described described) {
  Document& document = described.document;
  // Copies and replicas keep their own size, and the cluster grows around them.
  const bool whole = !document.has_table("inference") && !document.has("training.copies") &&
                     !document.has("gpu.mig");
  if (whole) document.entries.erase("training.gpus");
  document.entries.erase("inference.replicas");
  document.entries.erase("parallel.dp");
  document.erase_table("fault");
  Offering offering{described.name};
  const auto* total = std::find_if(kTotals.begin(), kTotals.end(),
                                   [&](const char* key) { return document.has(key); });
  if (total != kTotals.end() && !described.sized) {
    throw InputError(
        format("{} is the price of one size of cluster, and a plan chooses the size", *total),
        "give node.price instead; or put the quote and its size in a file, and list that in "
        "plan.candidates",
        document.find(*total)->place);
  }
  const bool quoted = total != kTotals.end();
  const ReadOptions unchecked{.checks_fit = false};
  const auto spares = static_cast<int>(std::clamp(
      parse_value(document.text("reliability.spare_nodes", "0")).number().value_or(0), 0.0, 1e6));
  const auto sites = static_cast<int>(
      std::clamp(parse_value(document.text("fabric.sites", "1")).number().value_or(1), 1.0, 64.0));
  offering.sample =
      quoted ? read_scenario(document, unchecked) : sized(document, spares + sites, unchecked);
  const Scenario& sample = offering.sample;
  if (quoted) offering.only_nodes = sample.cluster.nodes - spares;
  offering.chooses_taper =
      !quoted && !document.has("fabric.oversubscription") && !sample.costs.gpu_hour;
  offering.chooses_cap = !document.has("gpu.power_limit") && !document.has("gpu.mig");

  offering.on = [document, spares, whole](int nodes, int gpus) {
    Document own = document;
    if (whole)
      set_key(own, "training.gpus",
              gpus > 0 ? Value{std::int64_t{gpus}} : Value{std::string("auto")});
    try {
      return sized(std::move(own), nodes + spares, {});
    } catch (const InputError& error) {
      throw Infeasible(error.brief());
    }
  };
  return offering;
}

}  // namespace

Answer answer_plan(const Document& document, const Work& work) {
  std::vector<Offering> offerings;
  Watts rack_power{INFINITY};  // the least that the plan or any offer states
  for (Described& described : candidates_of(document)) {
    const bool stated = described.document.has("facility.rack_power");
    offerings.push_back(offering_of(std::move(described)));
    if (stated) rack_power = std::min(rack_power, offerings.back().sample.facility.rack_power);
  }
  Scenario wanted = offerings.front().sample;
  const bool serves = wanted.job.serves();
  if (serves ? !wanted.job.inference.requests_per_s : wanted.job.training.tokens <= 0) {
    const auto table = document.tables.find(serves ? "inference" : "training");
    throw InputError(serves ? "a plan needs the load" : "a plan needs the length of the run",
                     serves ? "add requests_per_s = 100 under [inference]"
                            : R"(add tokens = "15T", or samples, under [training])",
                     table == document.tables.end() ? Place{} : table->second);
  }
  // The limits and the currency are the plan's own, whatever its first candidate says.
  Document own = without_node(document);
  own.entries.erase("plan.candidates");
  std::erase_if(own.entries, [](const auto& entry) {
    return !entry.first.starts_with("plan.") && !entry.first.starts_with("facility.") &&
           !entry.first.starts_with("cost.");
  });
  set_key(own, "node.preset", {std::string(kUsualNodes.front())});
  const Scenario site = sized(own, 1, {.needs_job = false});
  wanted.facility = site.facility;
  wanted.facility.rack_power = rack_power;
  wanted.costs = site.costs;

  const Plan found = plan(wanted, offerings, work);
  Answer answer{"plan", plan_text(found),      plan_json(found), plan_csv(found),
                {},     !found.results.empty()};
  if (answer.works) answer.warnings = found.results.front().warnings;
  return answer;
}

}  // namespace rackcast
