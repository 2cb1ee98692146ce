#include "import/merge.h"

#include <fmt/format.h>

#include <algorithm>

#include "text/words.h"

namespace rackcast::importers {
namespace {

Value* value_of(Imported& out, std::string_view key) {
  const auto found = std::find_if(out.keys.begin(), out.keys.end(),
                                  [&](const auto& entry) { return entry.first == key; });
  return found == out.keys.end() ? nullptr : &found->second;
}

void drop(Imported& out, std::string_view key) {
  std::erase_if(out.keys, [&](const auto& entry) { return entry.first == key; });
}

// A trainer gives one GPU's batch, and its launcher the count of GPUs.
void settle_batch(Imported& out) {
  const auto count = [&](const char* key, double otherwise) {
    const Value* value = value_of(out, key);
    return value != nullptr ? value->number().value_or(otherwise) : otherwise;
  };
  const double gpus = count("cluster.gpus", 0);
  const double replicas =
      gpus / count("parallel.tp", 1) / count("parallel.pp", 1) / count("parallel.cp", 1);
  const double derived =
      count("training.global_batch", 0) / replicas / count("training.accumulation", 1);
  const bool given = value_of(out, "parallel.micro_batch") != nullptr;
  if ((given || (gpus > 0 && derived >= 1)) && std::erase(out.warnings, kDerivedMicroBatch) > 0 &&
      !given)
    out.set_count("parallel.micro_batch", static_cast<std::int64_t>(derived));
  const double batch =
      count("training.accumulation", 0) * count("parallel.micro_batch", 0) * replicas;
  if (value_of(out, "training.global_batch") == nullptr) {
    if (batch < 1 || batch > 1e9) return;
    out.set_count("training.global_batch", static_cast<std::int64_t>(batch));
  } else if (batch >= 1 && batch != count("training.global_batch", 0)) {
    out.warnings.push_back(
        fmt::format("the microbatch, the accumulation and the GPUs make a batch of {:g}, but the "
                    "stated {:g} is kept",
                    batch, count("training.global_batch", 0)));
  }
  drop(out, "training.accumulation");
}

}  // namespace

Imported merged(const std::vector<Imported>& files) {
  Imported out;
  std::vector<std::string> kinds;
  for (const Imported& file : files) {
    kinds.push_back(file.kind);
    const std::size_t earlier = out.keys.size();
    for (const auto& [key, value] : file.keys) {
      if (key.starts_with(kDefaultMark)) continue;
      Value* known = earlier > 0 ? value_of(out, key) : nullptr;
      if (known == nullptr) {
        out.set(key, value);
      } else if (known->toml() != value.toml()) {
        out.warnings.push_back(fmt::format("{} gives {} = {}, in place of an earlier file's {}",
                                           file.kind, key, value.toml(), known->toml()));
        *known = value;
      }
    }
    out.notes.insert(out.notes.end(), file.notes.begin(), file.notes.end());
    out.warnings.insert(out.warnings.end(), file.warnings.begin(), file.warnings.end());
  }
  const bool outdated = value_of(out, "parallel.zero") != nullptr &&
                        std::erase_if(out.warnings, [](const std::string& text) {
                          return text.ends_with(kUnlessImported);
                        }) > 0;
  for (const Imported& file : files) {
    for (const auto& [key, value] : file.keys) {
      if (outdated && key.ends_with("offloaded")) continue;
      if (key.starts_with(kDefaultMark) && value_of(out, key.substr(1)) == nullptr)
        out.set(key.substr(1), value);
    }
  }
  out.kind = words::listed(kinds, " and ");
  // A config.json says more than a name does.
  if (files.size() > 1 && value_of(out, "model.layers") != nullptr) drop(out, "model.preset");
  settle_batch(out);
  if (value_of(out, "training.precision") != nullptr) std::erase(out.warnings, kNoPrecision);
  if (value_of(out, "cluster.gpus") != nullptr) std::erase(out.notes, kNoGpuCount);
  // A job's launcher and a cluster's topology each give a size.
  if (const Value* gpus = value_of(out, "cluster.gpus");
      files.size() > 1 && gpus != nullptr && value_of(out, "cluster.nodes") != nullptr) {
    out.set("training.gpus", Value(*gpus));
    drop(out, "cluster.gpus");
  }
  return out;
}

}  // namespace rackcast::importers
