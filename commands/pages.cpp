#include "commands/pages.h"

#include <fmt/format.h>

#include "commands/commands.h"
#include "report/html/page.h"
#include "studies/exhibits/replay.h"
#include "studies/fleet/study.h"
#include "workloads/registry.h"

namespace rackcast {

namespace {

html::Outline outline_of(const PageRequest& request) {
  const Command* command = find_command(request.question);
  if (command == nullptr || command->outline == nullptr)
    throw std::out_of_range(fmt::format("{} has no page", request.question));
  // A study of shared clusters says so before any result, or in its first.
  const bool of_fleets =
      request.question != "fleet" && request.json.find(R"("kind": "fleet")") != std::string::npos;
  const Field answer = Field::from_json(
      request.json, of_fleets ? &fleet_study_schema().root() : &command->metrics(), view_of);
  html::Outline outline = of_fleets ? html::fleets_outline(answer) : command->outline(answer);
  html::finish_outline(outline, answer, request.warnings);
  return outline;
}

// Only for the sections that are wanted, since some take a simulation. No `ids` means all.
Exhibits gather_exhibits(const html::Outline& outline, const PageRequest& request,
                         const std::vector<std::string>& ids) {
  const auto wanted = [&](const char* id) {
    return ids.empty() || std::count(ids.begin(), ids.end(), id) > 0;
  };
  Exhibits exhibits{.reproduction = request.recipe};
  if (const Replay replay(outline.featured); replay.scenario()) {
    const Scenario& scenario = *replay.scenario();
    exhibits.facility = scenario.facility;
    exhibits.node = scenario.cluster.node;
    if (wanted("timeline") && workload_for(scenario.job).info().has_timeline)
      exhibits.timeline = replay.step();
    if (wanted("memory")) exhibits.stage_memories = replay.stage_memories();
    if (wanted("racks")) exhibits.inventory = replay.inventory();
  }
  for (const html::NamedRun& named : outline.sourced) {
    if (wanted("assumptions")) exhibits.assumptions.push_back(assumptions_of(named.run));
    if (wanted("scenario") && exhibits.reproduction.command.empty())
      exhibits.reproduction = reproduction_from(named.run);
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
