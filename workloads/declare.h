// How settings are declared, table by table.
#pragma once

#include "models/scenario.h"
#include "text/codecs.h"
#include "text/limits.h"
#include "text/setting.h"
#include "workloads/codecs.h"

namespace rackcast::declare {

using Settings = std::vector<Setting<Scenario>>;
template <class Part>
using Keys = Table<Scenario, Part>;

inline constexpr Whole kGpuCount{1, kMostGpus};
inline constexpr Whole kWidth{1, 1 << 20};
inline constexpr Whole kAnyWidth{0, 1 << 20};
inline constexpr Whole kLayerCount{0, kMostLayers};
inline constexpr Whole kHeadWidth{0, 1 << 14};
inline constexpr Whole kGroupSize{1, 4096};
inline constexpr Amount<FlopRate> kFlops{&kFlopRate, 1e9, 1e18};
inline constexpr Amount<Bandwidth> kBytesPerSecond{&kByteRate, 1e6, 1e15};
inline constexpr Amount<Bandwidth> kBitsPerSecond{&kBitRate, 1e6 / 8, 1e16};
inline constexpr Amount<Watts> kWatts{&kWattage, 1, 1e10};
inline constexpr std::string_view kPreset = "the preset's";
inline constexpr std::string_view kStack = "the stack's";
inline constexpr std::string_view kNeeded = "the preset's; else required";
inline constexpr Amount<Bytes> kAnySize{&kSize, 1, 1e19};
inline constexpr Number kMoney{0, 1e15};

// Declares prices in the table of the thing that they are for, such as node.price.
inline Keys<Costs> costs_in(Settings& all, std::string_view table) {
  return {all, table, [](Scenario& s) -> Costs& { return s.costs; }};
}

inline VisionTower& tower_of(Scenario& s) { return s.job.model.tower; }
inline constexpr Whole kImageCount{1, 256};

// A key that names a file to import before the other keys are read. The resolved scenario has the
// imported values in its place.
inline void imported_file(Settings& all, std::string key, std::string_view help) {
  all.push_back({std::move(key), "path", help, "none",
                 [](const Value& value, Scenario& /*scenario*/) { Text::read(value); },
                 [](Scenario& /*scenario*/) { return Written{}; }});
}

void cluster(Settings& all);
void node(Settings& all);
void gpu(Settings& all);
void fabric(Settings& all);
void storage(Settings& all);
void model(Settings& all);
void training(Settings& all);
void inference(Settings& all);
void phase(std::vector<Setting<WorkPhase>>& all);
void parallel(Settings& all);
void software(Settings& all);
void facility(Settings& all);
void electrical(Settings& all);
void whole_run(Settings& all);
void cost(Settings& all);
void studies(Settings& all);
void fault(std::vector<Setting<Fault>>& all);
void existing(std::vector<Setting<Existing>>& all);
void zone(std::vector<Setting<Zone>>& all);
void listed_price(std::vector<Setting<ListedPrice>>& all);
void equipment(std::vector<Setting<Equipment>>& all);

}  // namespace rackcast::declare
