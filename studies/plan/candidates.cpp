// From a scenario with a [plan] table to the candidates that it chooses among.
#include "studies/plan/candidates.h"

#include <fmt/format.h>

#include <algorithm>

#include "scenario/catalog.h"
#include "scenario/reader.h"
#include "scenario/spec.h"
#include "studies/plan/plan.h"
#include "workloads/codecs.h"
#include "workloads/registry.h"
#include "workloads/unresolved_config.h"
#include "workloads/workload.h"

namespace rackcast {
namespace {

constexpr std::array kUsualNodes{"dgx-a100", "dgx-h100",    "dgx-h200",
                                 "dgx-b200", "gb200-nvl72", "as-8125gs-tnmr2"};
constexpr std::size_t kMostCandidates = 256;
std::vector<DescribedOffer> candidates_of(const Document& document) {
  Document base = document;
  base.entries.erase("plan.candidates");
  const Entry* listed = document.find("plan.candidates");
  if (listed == nullptr && names_node(base))
    return {{base.text("node.preset", base.text("gpu.preset", "the node")), base}};
  std::vector<DescribedOffer> all;
  if (listed == nullptr) {
    for (const char* id : kUsualNodes)
      all.push_back(with_candidate(base, {{std::string(id)}, {}, {}}));
    return all;
  }
  const List names = codec::items_of(listed->value);
  if (names.empty() || names.size() > kMostCandidates) {
    throw InputError(
        fmt::format("plan.candidates has {} entries", names.size()),
        fmt::format(R"(list from 1 to {}, such as ["dgx-h100", "quote.toml"])", kMostCandidates),
        listed->place);
  }
  for (const Value& name : names)
    all.push_back(with_candidate(base, {name, listed->place, listed->key_place}));
  return all;
}

ScenarioSpec sized(const ScenarioSpec& spec, int nodes) {
  return spec.with("cluster.nodes", {{std::int64_t{nodes}}});
}

// The batch within the tolerance that the largest power-of-two share of the GPUs divides.
int suited_batch(int batch, int gpus, double tolerance) {
  for (int part = gpus; tolerance > 0 && part > 0 && batch % part != 0;
       part = part % 2 == 0 ? part / 2 : 0) {
    const int near = static_cast<int>(std::lround(1.0 * batch / part)) * part;
    if (std::abs(near - batch) <= tolerance * batch) return near;
  }
  return batch;
}

}  // namespace

bool names_node(const Document& document) {
  return document.has("node.preset") || document.has("gpu.preset") || document.has("gpu.memory");
}

// What the scenario says of its own node does not hold for another.
Document without_node(const Document& document) {
  return names_node(document) ? ScenarioSpec(document).without({"node", "gpu"}).document()
                              : document;
}

DescribedOffer with_candidate(const Document& base, const Entry& candidate) {
  const std::string name = candidate.value.text();
  if (name.ends_with(".toml") || name.find('/') != std::string::npos) {
    Document own = load_named(candidate);
    if (!own.has_table("source") && !own.has("aliases") && !own.has("about")) {
      DescribedOffer described{title_of(own), names_node(own) ? without_node(base) : base,
                               own.has("cluster.gpus") || own.has("cluster.nodes")};
      own = offer_part(std::move(own));
      own.erase_table("plan");
      own.entries.erase("name");
      // The plan's [facility] overrides the offer's.
      std::erase_if(own.entries, [&](const auto& entry) {
        return among(entry.first, {"facility.", "electrical."}) && base.has(entry.first);
      });
      if (base.has_table("zone")) own.erase_table("zone");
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

PlanCandidate candidate_of(const DescribedOffer& described) {
  ScenarioSpec spec = ScenarioSpec(described.document).without({"parallel.dp", "fault"});
  const ServiceModel* service = spec.workload().service();
  // Copies and replicas keep their own size, and the cluster grows around them.
  const bool whole = service == nullptr && !spec.document().has("training.copies") &&
                     !spec.document().has("gpu.mig");
  if (whole) spec = spec.without({"training.gpus"});
  Issues dropped;
  if (service != nullptr) {
    for (const std::string_view key : service->size_keys()) spec = spec.without({key});
    for (const std::string_view key : service->benchmark_keys()) {
      if (!spec.document().has(key)) continue;
      spec = spec.without({key});
      dropped.push_back(warning(
          "no_effect", std::string(key),
          fmt::format("{} has no effect on a plan, which is for a load that goes on", key)));
    }
  }
  const Document& document = spec.document();
  PlanCandidate candidate{described.name};
  const auto* total = std::find_if(kTotalPrices.begin(), kTotalPrices.end(),
                                   [&](const char* key) { return document.has(key); });
  if (total != kTotalPrices.end() && !described.sized) {
    throw InputError(
        fmt::format("{} is the price of one size of cluster, and a plan chooses the size", *total),
        "give node.price instead; or put the quote and its size in a file, and list that in "
        "plan.candidates",
        document.find(*total)->place);
  }
  const bool quoted = total != kTotalPrices.end();
  const ReadOptions unchecked{.checks_fit = false};
  const auto spares = static_cast<int>(std::clamp(
      parse_value(document.text("reliability.spare_nodes", "0")).number().value_or(0), 0.0, 1e6));
  const auto sites = static_cast<int>(
      std::clamp(parse_value(document.text("fabric.sites", "1")).number().value_or(1), 1.0, 64.0));
  candidate.sample = (quoted ? spec : sized(spec, spares + sites)).resolve(unchecked);
  const Scenario& sample = candidate.sample;
  if (quoted) candidate.only_nodes = sample.cluster.nodes - spares;
  candidate.chooses_taper =
      !quoted && !document.has("fabric.oversubscription") && !sample.costs.gpu_hour;
  candidate.chooses_cap = !document.has("gpu.power_limit") && !document.has("gpu.mig");

  const bool batched = whole && document.has("training.global_batch");
  if (!batched && sample.goal.batch_tolerance > 0) {
    dropped.push_back(
        warning("no_effect", "plan.batch_tolerance",
                "plan.batch_tolerance has no effect but on one job's training.global_batch"));
  }
  candidate.on = [spec, spares, whole, dropped, batch = sample.job.training.global_batch,
                  tolerance = batched ? sample.goal.batch_tolerance : 0,
                  each = sample.cluster.node.gpus](int nodes, int gpus) {
    const int suited = suited_batch(batch, gpus > 0 ? gpus : nodes * each, tolerance);
    const Value count = gpus > 0 ? Value{std::int64_t{gpus}} : Value{std::string("auto")};
    try {
      ScenarioSpec own = whole ? spec.with("training.gpus", {count}) : spec;
      if (suited != batch) own = own.with("training.global_batch", {{std::int64_t{suited}}});
      Scenario scenario = sized(own, nodes + spares).resolve();
      if (suited != batch) {
        warn(scenario, "batch_moved", "training.global_batch",
             fmt::format("the global batch is {} and not {}, to suit the count of GPUs", suited,
                         batch));
      }
      for (const Issue& issue : dropped) warn(scenario, issue.code, issue.key, issue.message);
      return scenario;
    } catch (const InputError& error) {
      throw Infeasible(error.brief());
    }
  };
  return candidate;
}

Plan plan_for(const ScenarioSpec& spec, const Work& work, PlanEffort effort) {
  const Document& document = spec.document();
  std::vector<PlanCandidate> candidates;
  Watts rack_power{INFINITY};  // the least that the plan or any offer states
  for (const DescribedOffer& described : candidates_of(document)) {
    const bool stated = described.document.has("facility.rack_power");
    candidates.push_back(candidate_of(described));
    if (stated) rack_power = std::min(rack_power, candidates.back().sample.facility.rack_power);
  }
  Scenario wanted = candidates.front().sample;
  if (const std::optional<Problem> lacks = workload_for(wanted.job).plan_problem(wanted.job)) {
    const std::string& key = lacks->keys.front();
    const auto table = document.tables.find(key.substr(0, key.find('.')));
    throw InputError(lacks->message, lacks->remedy,
                     table == document.tables.end() ? Place{} : table->second);
  }
  // The limits and the currency are the plan's own, whatever its first candidate says.
  Document own = without_node(document);
  own.entries.erase("plan.candidates");
  std::erase_if(own.entries, [](const auto& entry) {
    return !among(entry.first, {"plan.", "facility.", "zone.", "cost."});
  });
  set_key(own, "node.preset", {std::string(kUsualNodes.front())});
  const Scenario site = sized(ScenarioSpec(own), 1).resolve({.needs_job = false});
  const std::vector<Zone> zones = wanted.facility.zones;
  wanted.facility = site.facility;
  if (wanted.facility.zones.empty()) wanted.facility.zones = zones;
  wanted.facility.rack_power = rack_power;
  wanted.costs = site.costs;
  wanted.goal.effort = effort;

  return plan(wanted, candidates, work);
}

}  // namespace rackcast
