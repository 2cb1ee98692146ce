#include "io/answers.h"

#include <fmt/core.h>

#include "io/report/json.h"
#include "io/report/studies.h"
#include "io/scenario/parts.h"
#include "io/scenario/reader.h"

namespace rackcast {

Answer answer_of(const Result& result) {
  return {"run",           run_text(result),        run_json(result), csv_of({csv_record(result)}),
          result.warnings, result.obstacles.empty()};
}

Answer answer_of(const Validation& validation) {
  Answer answer{"validate", validation_text(validation), validation_json(validation),
                validation_csv(validation)};
  if (validation.refused() > 0) {
    answer.warnings.push_back(
        fmt::format("{} of {} rows were refused; each is listed with its reason",
                    validation.refused(), validation.runs.size()));
  }
  return answer;
}

Answer answer_search(Document document, const SearchOptions& options) {
  if (document.has_table("parallel") && !has_auto_key(document)) free_omitted_keys(document);
  const Search found = search(read_scenario(std::move(document)), options);
  std::vector<Record> records;
  records.reserve(found.results.size());
  for (const Result& result : found.results) records.push_back(csv_record(result));
  const Result& best = found.results.front();
  return {"search",        search_text(found), search_json(found),
          csv_of(records), best.warnings,      best.obstacles.empty()};
}

}  // namespace rackcast
