#include "commands/pages.h"

#include <fmt/format.h>

#include "commands/commands.h"
#include "commands/option_value.h"
#include "report/html/page.h"
#include "report/html/reader_pages.h"
#include "studies/exhibits/replay.h"
#include "studies/fleet/study.h"
#include "workloads/registry.h"

namespace rackcast {

namespace {

html::Outline reader_outline(const PageRequest& request, const Field& answer, bool of_fleets) {
  page_reader(request.question, std::string(name_of(request.reader)));
  const Field first = answer.probe("results") ? answer.probe("results").first() : answer;
  if (first.probe("cost") && !first.probe("cost.years")) {
    throw InputError("this result is from an earlier release, and lacks what that page shows",
                     "run its scenario again");
  }
  const html::Decision decision =
      of_fleets ? html::fleets_decision(answer) : find_command(request.question)->decision(answer);
  if (request.reader == PageReader::kBuyer) return html::buyer_outline(decision);
  html::Outline outline = html::facility_outline(decision);
  html::add_reproduction(outline, answer);
  return outline;
}

html::Outline outline_of(const PageRequest& request) {
  const Command* command = find_command(request.question);
  if (command == nullptr || command->outline == nullptr)
    throw std::out_of_range(fmt::format("{} has no page", request.question));
  // A study of shared clusters says so before any result, or in its first.
  const bool of_fleets =
      request.question != "fleet" && request.json.find(R"("kind": "fleet")") != std::string::npos;
  const Field answer = Field::from_json(
      request.json, of_fleets ? &fleet_study_schema().root() : &command->metrics(), view_of);
  if (request.reader != PageReader::kEngineer) return reader_outline(request, answer, of_fleets);
  html::Outline outline = of_fleets ? html::fleets_outline(answer) : command->outline(answer);
  html::finish_outline(outline, answer, request.warnings);
  return outline;
}

// Only for the sections that are wanted, since some take a simulation. No `ids` means all.
Exhibits gather_exhibits(const html::Outline& outline, const PageRequest& request,
                         const std::vector<std::string>& ids) {
  const auto wanted = [&](const char* id) {
    const auto is_it = [&](const html::PlannedSection& section) { return section.id == id; };
    return ids.empty() ? std::any_of(outline.sections.begin(), outline.sections.end(), is_it)
                       : std::count(ids.begin(), ids.end(), id) > 0;
  };
  Exhibits exhibits{.reproduction = request.recipe};
  if (const Replay replay(outline.featured); replay.scenario()) {
    const Scenario& scenario = *replay.scenario();
    exhibits.facility = scenario.facility;
    if (wanted("timeline") && workload_for(scenario.job).info().has_timeline)
      exhibits.timeline = replay.step();
    if (wanted("memory")) exhibits.stage_memories = replay.stage_memories();
    if (wanted("racks") || request.reader == PageReader::kFacility) exhibits.hall = replay.hall();
  }
  for (const html::NamedRun& named : outline.sourced) {
    if (wanted("assumptions")) exhibits.assumptions.push_back(assumptions_of(named.run));
    if (wanted("scenario") && exhibits.reproduction.command.empty())
      exhibits.reproduction = reproduction_from(named.run);
  }
  if (request.reader == PageReader::kFacility) {
    Reproduction& made = exhibits.reproduction;
    if (made.command.empty()) made = reproduction_from(outline.featured);
    if (!made.command.empty()) made.command += " --for facility";
  }
  return exhibits;
}

std::vector<std::string> ids_of(const html::Outline& outline) {
  std::vector<std::string> ids;
  ids.reserve(outline.sections.size());
  for (const html::PlannedSection& section : outline.sections) ids.push_back(section.id);
  return ids;
}

}  // namespace

PageReader page_reader(std::string_view question, const std::string& typed) {
  if (typed.empty()) return PageReader::kEngineer;
  const PageReader reader = option_value("--for", typed, codec::Choice<PageReader>::read);
  const Command* command = find_command(question);
  if (reader != PageReader::kEngineer && (command == nullptr || command->decision == nullptr)) {
    throw InputError(
        fmt::format("{} has a page for engineers alone", question),
        fmt::format("run, search, compare, plan and fleet have one for the {}", name_of(reader)));
  }
  return reader;
}

std::string html_page(const PageRequest& request) {
  const html::Outline outline = outline_of(request);
  return html::whole_page(outline.title,
                          html::draw_sections(outline, gather_exhibits(outline, request, {}), {}));
}

std::vector<std::string> html_section_ids(const PageRequest& request) {
  return ids_of(outline_of(request));
}

std::string html_fragment(const PageRequest& request, const std::vector<std::string>& ids) {
  const html::Outline outline = outline_of(request);
  const std::vector<std::string> known = ids_of(outline);
  for (const std::string& id : ids) {
    if (std::count(known.begin(), known.end(), id) == 0)
      throw InputError(fmt::format("this report has no section \"{}\"", id),
                       "use one of " + words::listed(known));
  }
  return html::draw_sections(outline, gather_exhibits(outline, request, ids), ids).code;
}

}  // namespace rackcast
