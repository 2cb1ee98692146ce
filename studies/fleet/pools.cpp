// From [[pool]] tables to the hardware of each.
#include <fmt/format.h>

#include <set>
#include <utility>

#include "studies/fleet/spec.h"
#include "studies/plan/candidates.h"

namespace rackcast {
namespace {

constexpr ReadOptions kHardwareAlone{.needs_job = false};

bool has_size(const Document& document) {
  return document.has("cluster.gpus") || document.has("cluster.nodes");
}

bool names_preset(const Document& document) {
  return document.has("node.preset") || document.has("gpu.preset");
}

// With no preset beside it, gpu.memory changes every pool's GPU, and describes none.
DescribedOffer offer_at(const Document& base, const Entry& node) {
  const Entry* memory = names_preset(base) ? nullptr : base.find("gpu.memory");
  if (memory == nullptr) return with_candidate(base, node);
  DescribedOffer offer =
      with_candidate(ScenarioSpec(base).without({"gpu.memory"}).document(), node);
  offer.document.entries.emplace("gpu.memory", *memory);
  return offer;
}

ScenarioSpec with_nodes(const ScenarioSpec& spec, int nodes) {
  return spec.with("cluster.nodes", {{std::int64_t{nodes}}});
}

// The hardware, the hall and the prices, less what a shared cluster works out for itself.
Document shared_part(FleetSpec& spec) {
  Document shared = offer_part(without_fleet(spec.document));
  for (const auto& [key, why] : {std::pair{"fault", "whose nodes fail at random"},
                                 {"parallel", "whose jobs each have their own layout"},
                                 {"training", "whose jobs each have their own file"},
                                 {"reliability.spare_nodes", "where any free node is a spare"},
                                 {"cost.utilization", "whose use is simulated"},
                                 {"plan.candidates", "whose pools name their nodes"},
                                 {"plan.deadline", "where each [[demand]] has its own"},
                                 {"plan.minimize", "which is planned for the least present cost"},
                                 {"plan.batch_tolerance", "whose jobs keep their batches"}}) {
    if (!shared.has(key) && !shared.has_table(key)) continue;
    shared.erase_table(key);
    spec.issues.push_back(warning(
        "no_effect", key, fmt::format("{} has no effect on a shared cluster, {}", key, why)));
  }
  return shared;
}

PoolSpec pool_of(std::string name, std::string size_key, const Document& document,
                 std::optional<int> nodes, bool owned, const Place& place) {
  ScenarioSpec hardware(document);
  if (owned) hardware = hardware.without({"cost.gpu_hour", "cost.term"});
  const int quoted = has_size(document) ? hardware.resolve(kHardwareAlone).cluster.nodes : 0;
  const int count = nodes.value_or(quoted > 0 ? quoted : kAutoNodes);
  for (const char* total : kTotalPrices) {
    if (!document.has(total) || (count != kAutoNodes && (quoted == 0 || count == quoted))) continue;
    throw InputError(
        fmt::format("{} is the price of one size, and the pool \"{}\" may have another", total,
                    name),
        "give the price of a node instead", document.find(total)->place);
  }
  hardware = hardware.without({"cluster.gpus", "cluster.nodes"});
  PoolSpec pool{std::move(name), std::move(size_key), count, Tenure::kOwned, hardware, {}};
  try {
    pool.sample = pool.on(std::max(count, 1));
  } catch (const InputError& error) {
    std::vector<Diagnostic> placed = error.diagnostics();
    for (Diagnostic& one : placed) one.place = one.place.source ? one.place : place;
    throw InputError(std::move(placed));
  }
  if (pool.sample.cluster.whole_gpu) {
    throw InputError("a shared cluster's jobs take whole GPUs", "remove gpu.mig",
                     document.find("gpu.mig")->place);
  }
  const Costs& costs = pool.sample.costs;
  if (!owned) {
    pool.tenure = !costs.gpu_hour          ? Tenure::kBought
                  : costs.term > Seconds{} ? Tenure::kCommitted
                                           : Tenure::kOnDemand;
  }
  return pool;
}

PoolSpec listed_pool(FleetSpec& spec, std::size_t index, const Document& base) {
  const PoolSettings& settings = spec.settings.pools[index];
  const auto key = [&](const char* name) { return fmt::format("pool.{}.{}", index, name); };
  const Entry* node = spec.entry(key("node"));
  if (node == nullptr && !names_node(base)) {
    throw InputError(fmt::format("{} is missing", key("node")), R"(add node = "dgx-h100")",
                     spec.place(key("node")));
  }
  DescribedOffer offer = node != nullptr ? offer_at(base, *node)
                                         : DescribedOffer{base.text("node.preset", "pool"), base};
  if (spec.entry(key("nodes")) == nullptr && !offer.sized) {
    throw InputError(fmt::format("{} is missing", key("nodes")),
                     R"(add nodes = 8; or nodes = "auto", for `plan` to choose)",
                     spec.place(key("nodes")));
  }
  const auto refuse = [&](bool wrong, const char* name, const char* what) {
    if (!wrong || spec.entry(key(name)) == nullptr) return;
    throw InputError(fmt::format("{} is given for a pool that {}", key(name), what),
                     "a pool is owned, bought at a price, or rented at a gpu_hour and for any term",
                     spec.place(key(name)));
  };
  refuse(settings.owned, "gpu_hour", "is owned");
  refuse(settings.owned, "price", "is owned");
  refuse(settings.gpu_hour.has_value(), "price", "is rented");
  refuse(settings.owned && settings.nodes == kAutoNodes, "nodes", "is owned, so it cannot be auto");
  if (settings.price) offer.document.erase_table("cost.gpu_hour");
  for (const auto& [from, to] :
       {std::pair{"price", "node.price"}, {"gpu_hour", "cost.gpu_hour"}, {"term", "cost.term"}}) {
    if (const Entry* entry = spec.entry(key(from))) offer.document.entries[to] = *entry;
  }
  refuse(settings.owned || !offer.document.has("cost.gpu_hour"), "term", "has no rent");
  return pool_of(settings.name.empty() ? offer.name : settings.name, key("nodes"), offer.document,
                 spec.entry(key("nodes")) != nullptr ? std::optional(settings.nodes) : std::nullopt,
                 settings.owned, spec.place(key("nodes")));
}

// A total price is of the one pool that is bought.
void give_totals(FleetSpec& spec, const Document& shared) {
  const auto bought = [](const PoolSpec& pool) { return pool.tenure == Tenure::kBought; };
  for (const char* total : kTotalPrices) {
    const Entry* entry = shared.find(total);
    if (entry == nullptr) continue;
    const auto pool = std::find_if(spec.pools.begin(), spec.pools.end(), bought);
    if (std::count_if(pool, spec.pools.end(), bought) != 1 || pool->nodes == kAutoNodes) {
      throw InputError(
          fmt::format("{} is a total, and no one pool of a fixed size is bought", total),
          "give a pool its price for a node; or put the quote in a file, and name "
          "that as the pool's node",
          entry->place);
    }
    pool->hardware = pool->hardware.with(total, *entry);
  }
}

// Existing equipment and a stated cost of support count once, with the first pool on the site.
void count_once(FleetSpec& spec, const Document& shared) {
  bool counted = false;
  for (PoolSpec& pool : spec.pools) {
    if (!pool.on_site() || (pool.nodes != 0 && !std::exchange(counted, true))) continue;
    pool.hardware = pool.hardware.without({"existing"});
    if (shared.has("cost.support_per_year"))
      pool.hardware = pool.hardware.with("cost.support_per_year", {{0.0}});
  }
}

void check_pools(const FleetSpec& spec) {
  std::set<std::string> seen;
  for (const PoolSpec& pool : spec.pools) {
    if (!seen.insert(pool.name).second) {
      throw InputError(fmt::format("two pools are named \"{}\"", pool.name),
                       "give each its own name", spec.place(pool.size_key));
    }
    if (pool.sample.costs.currency != spec.shared().costs.currency) {
      throw InputError(fmt::format("the pool \"{}\" is priced in {}, and \"{}\" in {}", pool.name,
                                   pool.sample.costs.currency, spec.pools.front().name,
                                   spec.shared().costs.currency),
                       "give all the prices in one cost.currency", spec.place(pool.size_key));
    }
  }
}

void find_recorded_on(FleetSpec& spec, const Document& base) {
  const Entry* named = spec.entry("queue.recorded_on");
  for (const PoolSpec& pool : spec.pools) {
    if (!spec.recorded_on && (named == nullptr || pool.name == spec.settings.recorded_on))
      spec.recorded_on = pool;
  }
  if (spec.recorded_on || named == nullptr) return;
  try {
    spec.recorded_on = pool_of(spec.settings.recorded_on, "", with_candidate(base, *named).document,
                               {}, true, named->place);
  } catch (const InputError&) {
    throw InputError(fmt::format("no pool, and no node of the catalog, is named \"{}\"",
                                 spec.settings.recorded_on),
                     fmt::format("name one, such as \"{}\"", spec.pools.front().name),
                     named->place);
  }
}

}  // namespace

Scenario PoolSpec::on(int count) const {
  return with_nodes(hardware, count).resolve(kHardwareAlone);
}

// [node] and [cluster] describe a pool too, if they name a node and a size or there is no other.
void read_pools(FleetSpec& spec) {
  const Document shared = shared_part(spec);
  const bool implied = spec.settings.pools.empty() || has_size(shared);
  Document base = implied ? without_node(shared) : shared;
  for (const char* key : {"cluster.gpus", "cluster.nodes"}) base.entries.erase(key);
  for (const char* total : kTotalPrices) base.entries.erase(total);
  if (implied && !names_node(shared)) {
    throw InputError(spec.settings.pools.empty()
                         ? "the shared cluster has no pool"
                         : "[cluster] has a size, and each pool has its own",
                     R"(write [[pool]], with node = "dgx-h100" and nodes = 8)",
                     spec.place(has_size(shared) ? "cluster.nodes" : "queue.trace"));
  }
  Document for_listed = base;
  // Beside a quote, the other pools are not rented at its price.
  if (implied) for_listed = ScenarioSpec(base).without({"cost.gpu_hour", "cost.term"}).document();
  for (std::size_t index = 0; index < spec.settings.pools.size(); ++index)
    spec.pools.push_back(listed_pool(spec, index, for_listed));
  if (implied) {
    spec.pools.push_back(pool_of(shared.text("node.preset", shared.text("gpu.preset", "cluster")),
                                 "cluster.nodes", shared, {}, false, spec.place("cluster.nodes")));
  } else {
    give_totals(spec, shared);
  }
  const auto has_node = [](const PoolSettings& pool) { return !pool.node.empty(); };
  if (!implied && names_preset(shared) &&
      std::all_of(spec.settings.pools.begin(), spec.settings.pools.end(), has_node)) {
    spec.issues.push_back(warning(
        "no_effect", "node.preset",
        "[node] names a node, so it holds only for pools of that node; give [cluster] a size to "
        "make it a pool"));
  }
  count_once(spec, shared);
  check_pools(spec);
  find_recorded_on(spec, base);
}

}  // namespace rackcast
