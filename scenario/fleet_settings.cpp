#include "scenario/fleet_settings.h"

#include <fmt/format.h>

#include "text/lines.h"
#include "workloads/declare.h"

namespace rackcast {
namespace {

using declare::Amount, declare::Choice, declare::Flag, declare::kMoney, declare::Number,
    declare::Table, declare::Text, declare::Texts, declare::Whole, declare::Written;

constexpr Whole kNodeCount{0, 1 << 17};
constexpr Whole kPriority{-1000000, 1000000};
constexpr double kTenYears = 3653 * kDay.value;

struct NodesOrAuto {
  static int read(const Value& value) {
    return lowered(value.text()) == "auto" ? kAutoNodes : kNodeCount.read(value);
  }
  static Written write(int nodes) { return kNodeCount.write(nodes); }
  static std::string type() { return kNodeCount.type() + ", or `auto`"; }
};

// clang-format off
void declare_queue(std::vector<Setting<FleetSettings>>& all) {
  const auto whole = [](FleetSettings& s) -> FleetSettings& { return s; };
  const Table<FleetSettings, FleetSettings> key(all, "queue.", whole);
  key("trace", &FleetSettings::trace, Text{}, "A file of jobs: `sacct -P` output, the Standard Workload Format, or a table", "none");
  key("recorded_on", &FleetSettings::recorded_on, Text{}, "The pool, or the catalog's node, on which the trace's jobs take their recorded time", "the first pool");
  key("reference", &FleetSettings::reference, Text{}, "A job file, whose speed and draw on each pool are taken for those of the trace's jobs", "four layers of Llama 3 8B, training on one GPU");
  key("load", &FleetSettings::load, Number{0.001, 1000}, "Times the trace's demand");
  key("repeat", &FleetSettings::repeat, Flag{}, "The trace plays again and again, until `days` are full");
  key("skip", &FleetSettings::skip, Amount<Seconds>{&kDeadline, 0, kTenYears}, "Jobs that were submitted this early in the trace are left out", "none");
  key("priority", &FleetSettings::priority, kPriority, "Of the trace's jobs");
  key("preemptible", &FleetSettings::preemptible, Flag{}, "Likewise");
  key("pools", &FleetSettings::trace_pools, Texts{}, "Likewise", "all, the fastest first");
  key("policy", &FleetSettings::policy, Choice<fleet::Policy>{}, "`easy` and `fair-share` backfill");
  key("days", &FleetSettings::days, Number{0.001, kTenYears / kDay.value}, "The period that is simulated", "until the trace's last job ends; with no trace, 365, or until the last deadline");
  key("failures", &FleetSettings::failures, Flag{}, "Nodes fail, drain and are repaired, as `[reliability]` says");
  key("trials", &FleetSettings::trials, Whole{1, 1000}, "Seeded by `cluster.seed`. The median one is shown, and the others give ranges", "up to 5; 1 if nothing is random, or for 250,000 jobs");
  Table<FleetSettings, FleetSettings>(all, "plan.", whole)("max_wait", &FleetSettings::max_wait, Amount<Seconds>{&kTime, 1e-3, kTenYears}, "Of a shared cluster, at the 90th percentile of its jobs", "no limit");
}

void declare_pool(std::vector<Setting<PoolSettings>>& all) {
  const Table<PoolSettings, PoolSettings> key(all, "", [](PoolSettings& p) -> PoolSettings& { return p; });
  key("name", &PoolSettings::name, Text{}, "What reports and other keys call it", "its `node`");
  key("node", &PoolSettings::node, Text{}, "A node or a GPU of the catalog, or a file that describes an offer", kRequired);
  key("nodes", &PoolSettings::nodes, NodesOrAuto{}, "How many; with `auto`, `plan` chooses. If it is rented on demand, the most at one time", "the offer's; else required");
  key("owned", &PoolSettings::owned, Flag{}, "It is paid for already, and costs only its running");
  key("price", &PoolSettings::price, kMoney, "To buy one node", "the offer's, or an estimate");
  key("gpu_hour", &PoolSettings::gpu_hour, kMoney, "It is rented at this price, and stands in another hall", "it is bought");
  key("term", &PoolSettings::term, Amount<Seconds>{&kDeadline, 0, kTenYears}, "The rent's commitment, which is paid whether it is used or not", "on demand");
}

void declare_demand(std::vector<Setting<DemandSettings>>& all) {
  const Table<DemandSettings, DemandSettings> key(all, "", [](DemandSettings& d) -> DemandSettings& { return d; });
  key("name", &DemandSettings::name, Text{}, "What reports call it", "its file's");
  key("job", &DemandSettings::job, Text{}, "A scenario file of any workload. It needs no hardware: `training.gpus` sizes it, and a service's load does", kRequired);
  key("per_week", &DemandSettings::per_week, Number{0.001, 1e7}, "Such jobs, which come at random", "one job");
  key("start", &DemandSettings::start, Amount<Seconds>{&kDeadline, 0, kTenYears}, "When it is first submitted, from the period's start", "at once");
  key("deadline", &DemandSettings::deadline, Amount<Seconds>{&kDeadline, 1, kTenYears}, "By when one job must end, from the period's start", "none");
  key("max_wait", &DemandSettings::max_wait, Amount<Seconds>{&kTime, 1e-3, kTenYears}, "At the 90th percentile of its own jobs, which may be few of all", "no limit");
  key("priority", &DemandSettings::priority, kPriority, "The higher goes first. Services take their nodes in this order too");
  key("preemptible", &DemandSettings::preemptible, Flag{}, "Its jobs give way to a higher priority or to a service, and restart from a checkpoint");
  key("users", &DemandSettings::users, Whole{1, 10000}, "Who share its jobs evenly, for `fair-share`");
  key("pools", &DemandSettings::pools, Texts{}, "Those that it may run on, the preferred first", "all, the fastest first");
  key("rented_share", &DemandSettings::rented_share, Number{0, 1}, "Of a service's peak, which is left to pools that are rented on demand", "0; `plan` chooses it");
}
// clang-format on

class FleetReader {
 public:
  FleetSettings read(const Document& document) && {
    for (const auto& [table, place] : document.tables) {
      if (table.starts_with("pool.")) item(settings_.pools, table + ".", kMostPools, place);
      if (table.starts_with("demand.")) item(settings_.demands, table + ".", kMostDemands, place);
    }
    for (const auto& [key, entry] : document.entries) {
      if (!is_fleet_key(key) || errors_.size() > kMostErrors) continue;
      const std::string table = key.substr(0, key.rfind('.') + 1);
      if (key.starts_with("pool")) {
        take(pool_settings(), table, key, entry,
             item(settings_.pools, key, kMostPools, entry.key_place));
      } else if (key.starts_with("demand")) {
        take(demand_settings(), table, key, entry,
             item(settings_.demands, key, kMostDemands, entry.key_place));
      } else {
        take(queue_settings(), "", key, entry, &settings_);
      }
    }
    if (!errors_.empty()) throw InputError(std::move(errors_));
    return std::move(settings_);
  }

 private:
  // Of a key such as pool.0.node. Null after an error.
  template <class Item>
  Item* item(std::vector<Item>& items, const std::string& key, int most, const Place& place) {
    const std::string array = key.substr(0, key.find('.'));
    const std::size_t from = std::min(array.size() + 1, key.size());
    const std::optional<int> index =
        importers::count_of(std::string_view(key).substr(from, key.rfind('.') - from), most - 1);
    if (index) {
      items.resize(std::max<std::size_t>(items.size(), *index + 1));
      return &items[*index];
    }
    if (std::none_of(errors_.begin(), errors_.end(), [&](const Diagnostic& d) {
          return d.remedy.starts_with("write [[" + array);
        })) {
      errors_.push_back(
          {fmt::format("{} is not in one of the first {} numbered tables", key, most),
           fmt::format("write [[{0}]] with two brackets, up to {1} times; or --set {0}.0.name=...",
                       array, most),
           place});
    }
    return nullptr;
  }

  template <class Owner>
  void take(const std::vector<Setting<Owner>>& settings, const std::string& table,
            const std::string& key, const Entry& entry, Owner* owner) {
    if (owner == nullptr) return;
    const std::string name = key.substr(table.size());
    const Setting<Owner>* setting = find_setting(settings, name);
    if (setting == nullptr) {
      std::vector<std::string> known;
      known.reserve(settings.size());
      for (const Setting<Owner>& other : settings) known.push_back(other.key);
      const std::optional<std::string> guess = nearest(name, known);
      errors_.push_back({fmt::format("there is no key {}", key),
                         guess ? fmt::format("did you mean {}{}?", table, *guess)
                               : "`rackcast reference` lists every key",
                         entry.key_place});
      return;
    }
    try {
      setting->read(entry.value, *owner);
    } catch (const BadValue& bad) {
      errors_.push_back({key + " " + bad.complaint, bad.remedy, entry.place});
    }
  }

  FleetSettings settings_;
  std::vector<Diagnostic> errors_;
};

}  // namespace

const std::vector<Setting<FleetSettings>>& queue_settings() {
  static const auto settings = declare::gathered<FleetSettings>(declare_queue);
  return settings;
}

const std::vector<Setting<PoolSettings>>& pool_settings() {
  static const auto settings = declare::gathered<PoolSettings>(declare_pool);
  return settings;
}

const std::vector<Setting<DemandSettings>>& demand_settings() {
  static const auto settings = declare::gathered<DemandSettings>(declare_demand);
  return settings;
}

bool is_fleet_key(std::string_view key) {
  return key == "plan.max_wait" || among(key.substr(0, key.find('.')), {"pool", "queue", "demand"});
}

bool is_fleet(const Document& document) {
  const auto of_fleet = [](const auto& item) { return is_fleet_key(item.first); };
  return std::any_of(document.entries.begin(), document.entries.end(), of_fleet) ||
         std::any_of(document.tables.begin(), document.tables.end(), of_fleet);
}

Document without_fleet(Document document) {
  const auto of_fleet = [](const auto& item) { return is_fleet_key(item.first); };
  std::erase_if(document.entries, of_fleet);
  std::erase_if(document.tables, of_fleet);
  return document;
}

FleetSettings read_fleet_settings(const Document& document) { return FleetReader().read(document); }

}  // namespace rackcast
