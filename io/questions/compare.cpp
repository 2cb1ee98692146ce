// From offers and jobs to contests.
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "io/answers.h"
#include "io/calibration_file.h"
#include "io/report/studies.h"
#include "io/scenario/parts.h"
#include "io/scenario/reader.h"
#include "io/scenario/settings.h"

namespace rackcast {
namespace {

using fmt::format;

std::vector<std::string> distinct_titles(const std::vector<Document>& documents) {
  std::multiset<std::string> all;
  for (const Document& document : documents) all.insert(title_of(document));
  std::vector<std::string> titles;
  for (Document document : documents) {
    const std::string title = title_of(document);
    document.entries.erase("name");
    titles.push_back(all.count(title) == 1 ? title
                                           : format("{} ({}, offer {})", title, title_of(document),
                                                    titles.size() + 1));
  }
  return titles;
}

// The keys that say what is run, as against where and how.
std::map<std::string, std::string> work_of(const Scenario& scenario) {
  const std::set<std::string> how{"model.name",
                                  "model.preset",
                                  "training.gpus",
                                  "training.dataset_size",
                                  "training.grad_precision",
                                  "training.fp8_scaling",
                                  "training.dropout"};
  std::map<std::string, std::string> keys;
  for (const auto& [key, value] : resolved_settings(scenario)) {
    const std::string table = key.substr(0, key.find('.'));
    const bool what =
        table == "model" || table == "training" || table == "inference" || table == "phase";
    if (what && !how.contains(key)) keys[key] = value.text();
  }
  return keys;
}

void warn_of_different_jobs(const std::vector<Entrant>& entrants,
                            std::vector<std::string>& warnings) {
  const auto first = work_of(entrants.front().result.value().scenario);
  for (const Entrant& entrant : entrants) {
    auto own = work_of(entrant.result.value().scenario);
    for (const auto& [key, value] : first) own.try_emplace(key, "none");
    std::vector<std::string> differences;
    for (const auto& [key, value] : own) {
      const std::string other = first.contains(key) ? first.at(key) : "none";
      if (value != other && differences.size() < 3)
        differences.push_back(format("{} is {} against {}", key, value, other));
    }
    if (differences.empty()) continue;
    warnings.push_back(
        format("the jobs differ, so this is not like for like: in {} and {}, {}; --job gives all "
               "offers one job",
               entrant.name, entrants.front().name, fmt::join(differences, ", ")));
  }
}

// An offer that cannot take a job that another can is a row with its reason.
std::vector<Entrant> enter(const std::vector<Document>& offers, const Document* job,
                           const Work& work) {
  std::vector<Entrant> entrants;
  std::optional<InputError> refusal;
  for (const std::string& title : distinct_titles(offers)) {
    Document document = offers[entrants.size()];
    Entrant& entrant = entrants.emplace_back(Entrant{title, {}, {}});
    if (job != nullptr) {
      document = offer_part(std::move(document));
      overlay(document, job_part(*job));
      read_scenario(document, {.needs_job = false});
    }
    try {
      entrant.result = run(read_scenario(std::move(document)), {.work = work});
    } catch (const InputError& error) {
      if (job == nullptr) throw;
      entrant.refusal = refusal.emplace(error).brief();
    }
  }
  if (refusal && std::none_of(entrants.begin(), entrants.end(),
                              [](const Entrant& e) { return e.result.has_value(); }))
    throw InputError(*refusal);
  return entrants;
}

}  // namespace

Answer answer_compare(const std::vector<Document>& offers, const std::vector<Document>& jobs,
                      const Work& work) {
  if (offers.size() < 2)
    throw InputError("a comparison needs at least two offers", "name another scenario file");
  const SharedError shared = shipped_calibration().shared_error;
  Answer answer{"compare"};
  std::vector<Contest> contests;
  if (jobs.empty()) {
    std::vector<Entrant> entrants = enter(offers, nullptr, work);
    warn_of_different_jobs(entrants, answer.warnings);
    contests.push_back(judge("", std::move(entrants), shared));
  }
  for (const Document& job : jobs) {
    if (job.has_table("node") || job.has_table("gpu") || job.has_table("cluster")) {
      answer.warnings.push_back(format(
          "only the job is taken from {}, and not its hardware, site or prices", title_of(job)));
    }
    contests.push_back(judge(title_of(job), enter(offers, &job, work), shared));
  }

  std::vector<Record> records;
  std::set<std::string> said;
  for (const Contest& contest : contests) {
    answer.works = answer.works && contest.entrants.front().merit().has_value();
    for (const Entrant& entrant : contest.entrants) {
      Record& record = records.emplace_back(Record{{"offer", entrant.name}, {"job", contest.job}});
      append(record,
             entrant.result ? csv_record(*entrant.result) : refused_record(entrant.refusal));
      for (const std::string& warning :
           entrant.result ? entrant.result->warnings : std::vector<std::string>{}) {
        const std::string named = format("{}{}: {}", entrant.name,
                                         contests.size() > 1 ? ", on " + contest.job : "", warning);
        if (said.insert(named).second) answer.warnings.push_back(named);
      }
    }
  }
  answer.text = comparison_text(contests);
  answer.json = comparison_json(contests, answer.warnings);
  answer.csv = csv_of(records);
  return answer;
}

}  // namespace rackcast
