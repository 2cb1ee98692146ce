#include "cli/deliver.h"

#include <fmt/core.h>

#include <algorithm>

#include "cli/terminal.h"
#include "io/files.h"
#include "io/html/page.h"
#include "io/scenario/parts.h"
#include "io/scenario/reader.h"

namespace rackcast::cli {
namespace {

// The options that change an answer, but for --set, which goes into the scenarios.
std::vector<std::string> words_of(const Arguments& arguments) {
  std::vector<std::string> words = arguments.tables;
  const auto add = [&](const char* flag, const std::string& value) {
    words.insert(words.end(), {flag, value});
  };
  if (!arguments.engine.empty()) add("--engine", arguments.engine);
  if (arguments.bottlenecks) words.emplace_back("--bottlenecks");
  if (arguments.top > 0) add("--top", std::to_string(arguments.top));
  if (arguments.exhaustive) words.emplace_back("--exhaustive");
  for (const std::string& axis : arguments.vary) add("--vary", axis);
  if (arguments.scenario.empty() && arguments.offers.empty()) {
    for (const std::string& set : arguments.overrides) add("--set", set);
  }
  return words;
}

Recipe recipe_from(const Arguments& arguments, std::string_view question) {
  std::vector<std::string> paths = arguments.offers;
  if (!arguments.scenario.empty()) paths.push_back(arguments.scenario);
  std::vector<std::string> for_jobs = arguments.overrides;
  std::erase_if(for_jobs, [](const std::string& set) { return !is_job_key(trimmed(set)); });
  bool whole = true;
  const auto load = [&](const std::vector<std::string>& files,
                        const std::vector<std::string>& overrides) {
    std::vector<Document> documents;
    for (const std::string& file : files) {
      std::error_code ignored;
      whole = whole && std::filesystem::is_regular_file(file, ignored);  // a pipe is read only once
      if (whole) documents.push_back(load_document(file, overrides));
    }
    return documents;
  };
  const std::vector<Document> scenarios = load(paths, arguments.overrides);
  const std::vector<Document> jobs = load(arguments.job_files, for_jobs);
  return whole ? recipe_of(question, scenarios, jobs, words_of(arguments)) : Recipe{};
}

}  // namespace

void check_outputs(const Arguments& arguments, const std::vector<std::string>& inputs) {
  std::vector<std::filesystem::path> outputs;
  for (const std::string& path : {arguments.csv, arguments.html, arguments.trace}) {
    if (path.empty()) continue;
    check_writable(path, inputs);
    const std::filesystem::path place = std::filesystem::absolute(path).lexically_normal();
    if (std::count(outputs.begin(), outputs.end(), place) > 0)
      throw InputError(fmt::format("two outputs would both go to {}", path),
                       "give each its own file");
    outputs.push_back(place);
  }
}

int deliver(const Arguments& arguments, const Answer& answer) {
  if (!arguments.csv.empty()) write_file(arguments.csv, answer.csv);
  if (!arguments.html.empty()) {
    write_file(arguments.html, html_page({answer.question, answer.json, answer.warnings,
                                          recipe_from(arguments, answer.question)}));
  }
  warn(answer.warnings);
  print(arguments.json ? answer.json : answer.text);
  return answer.works ? kDone : kCannotWork;
}

}  // namespace rackcast::cli
