#include "io/quick_answers.h"

#include <fmt/core.h>

#include "io/report/json.h"
#include "io/scenario/codecs.h"
#include "io/scenario/reader.h"

namespace rackcast {

Bytes read_message_size(const Value& value) {
  return codec::Amount<Bytes>{&kSize, 1, 1e14}.read(value.number() ? Value{value.text() + " B"}
                                                                   : value);
}

Answer collective_answer(const Document& document, Collective op, std::vector<Bytes> sizes) {
  if (sizes.empty()) {
    for (Bytes size{1024}; size <= 16 * kGiB; size *= 4) sizes.push_back(size);
  }
  const Scenario scenario = read_scenario(document, {.needs_job = false});
  if (scenario.job.training.gpus < 2)
    throw InputError("a collective needs at least two GPUs", "raise cluster.gpus");
  const auto times = time_collective(scenario.cluster, scenario.job.training.gpus, op, sizes);
  return {.question = "collective",
          .text = collective_text(scenario, op, times),
          .json = collective_json(times),
          .warnings = scenario.warnings};
}

const CatalogEntry& catalog_entry_named(const std::string& id) {
  std::vector<std::string> ids;
  for (const CatalogKind kind : all_of_enum<CatalogKind>()) {
    if (const CatalogEntry* entry = find_in_catalog(kind, id)) return *entry;
    const std::vector<std::string> more = catalog_ids(kind);
    ids.insert(ids.end(), more.begin(), more.end());
  }
  const auto guess = nearest(id, ids);
  throw InputError(
      fmt::format("the catalog has no \"{}\"", id),
      guess ? fmt::format("did you mean \"{}\"?", *guess) : "`rackcast catalog` lists them all");
}

}  // namespace rackcast
