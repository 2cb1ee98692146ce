#include "report/html/page.h"

#include <fmt/format.h>

#include <set>

#include "report/html/diagnosis_sections.h"
#include "report/html/fleet_sections.h"
#include "report/html/sections.h"
#include "report/html/study_sections.h"

namespace rackcast::html {

namespace {

// Each candidate's assumptions are listed, up to this many.
constexpr std::size_t kMostRunsSourced = 12;

// `draw` may take the page's exhibits.
template <class Draw>
void add(Outline& outline, std::string id, std::string heading, Draw draw) {
  if constexpr (std::is_invocable_v<Draw>) {
    outline.sections.push_back(
        {std::move(id), std::move(heading), [draw](const Exhibits&) { return draw(); }});
  } else {
    outline.sections.push_back({std::move(id), std::move(heading), draw});
  }
}

Html reproduction_section(const Field& answer, const Reproduction& made) {
  if (made.command.empty()) return {};
  const bool of_one = answer.probe("results") && made.command.starts_with("rackcast run");
  Html out =
      paragraph(fmt::format("{} Rackcast {}:", of_one ? "For its first result alone, with" : "With",
                            answer["version"].text())) +
      markup("<pre>{}</pre>\n", made.command);
  for (const auto& [name, toml] : made.files)
    out += subheading(name) + markup("<pre data-file=\"{}\">{}</pre>\n", name, toml);
  return out;
}

// `whose` names the run, on a page that has several.
void add_run(Outline& outline, const Field& run, const std::string& whose = "") {
  if (!run["layout"] && !run["memory"]) return;
  outline.featured = run;
  const bool staged = run["layout.pp"].number() > 1;
  if (!whose.empty()) add(outline, "best", whose, [=] { return run_verdict(run); });
  add(outline, "findings", "Design review", [=] { return design_review(run); });
  add(outline, "timeline", staged ? "The pipeline's timeline" : "The step's timeline",
      [=](const Exhibits& exhibits) { return timeline_section(run, exhibits.timeline); });
  add(outline, "breakdown", "Where the step goes", [=] { return step_breakdown(run); });
  add(outline, "memory", staged ? "Memory by stage" : "Memory",
      [=](const Exhibits& exhibits) { return memory_section(run, exhibits.stage_memories); });
  add(outline, "upgrades", "What each upgrade buys", [=] { return upgrades(run); });
  add(outline, "power", "Power",
      [=](const Exhibits& exhibits) { return power_section(run, exhibits); });
  add(outline, "racks", "Rack elevations",
      [=](const Exhibits& exhibits) { return racks_section(run, exhibits.hall); });
  add(outline, "supply", "Zones and circuits", [=] { return supply_section(run); });
  add(outline, "fabric", "The fabric and its busy links", [=] { return fabric_and_links(run); });
  add(outline, "bill", "Bill of materials", [=] { return bill_of_materials(run); });
  add(outline, "cost", "Cost over the years", [=] { return cost_over_years(run); });
}

Html said_first(const Field& answer) {
  return markup("<p class=\"verdict\">{}</p>\n", answer["verdict"].text());
}

void add_fleet(Outline& outline, const Field& fleet) {
  add(outline, "year", "The period", [=] { return fleet_year(fleet); });
  add(outline, "waits", "Waits", [=] { return fleet_waits(fleet); });
  add(outline, "idle", "What the idle GPUs were idle for", [=] { return fleet_idle(fleet); });
  add(outline, "demands", "Each demand", [=] { return fleet_demands(fleet); });
  add(outline, "pools", "Each pool", [=] { return fleet_pools(fleet); });
  add(outline, "power", "Power", [=] { return fleet_power(fleet); });
  add(outline, "cost", "Cash flow", [=] { return fleet_cost(fleet); });
  add(outline, "assumptions", "Assumptions", [=] { return fleet_assumptions(fleet); });
}

}  // namespace

Outline fleet_outline(const Field& fleet) {
  Outline outline{fleet["name"].text()};
  add(outline, "verdict", "", [=] { return said_first(fleet) + fleet_summary(fleet); });
  add_fleet(outline, fleet);
  return outline;
}

Outline fleets_outline(const Field& study) {
  const Field first = study["results"].first();
  const Field shown = first ? first : study["nearest"];
  Outline outline{study["name"] ? study["name"].text() : shown["name"].text()};
  add(outline, "verdict", "", [=] { return said_first(study); });
  add(outline, "results", "Side by side", [=] { return fleets_results(study); });
  add(outline, "frontier", "The wait against the cost", [=] { return fleets_frontier(study); });
  if (!shown["queue"] || shown.probe("point")) return outline;
  add(outline, "best", shown["design"].text(), [=] { return fleet_summary(shown); });
  add_fleet(outline, shown);
  return outline;
}

Outline run_outline(const Field& run) {
  Outline outline{title_or(run, "A job on " + hardware_of(run)), {}, {{"", run}}};
  add(outline, "verdict", "", [=] { return run_verdict(run); });
  add_run(outline, run);
  return outline;
}

Outline search_outline(const Field& search) {
  const Field best = search["results"].first();
  Outline outline{title_or(best, "Layouts on " + hardware_of(best)), {}, {{"", best}}};
  add(outline, "verdict", "", [=] { return said_first(search); });
  add(outline, "results", "The layouts", [=] {
    const NamedRuns layouts = layouts_of(search);
    return step_bars(layouts) + runs_table("Layout", layouts);
  });
  add(outline, "frontier", "A GPU's tokens against a user's",
      [=] { return serving_frontier_section(search); });
  add_run(outline, best, works(best) ? "The fastest layout" : "The layout nearest to working");
  return outline;
}

Outline sweep_outline(const Field& sweep) {
  Outline outline{title_or(sweep["results"].first(), "A sweep")};
  add(outline, "verdict", "", [=] { return said_first(sweep) + sweep_extremes(sweep); });
  add(outline, "results", "The points", [=] { return sweep_results(sweep); });
  add(outline, "frontier", "Cost against time",
      [=] { return cost_against_time(points_of(sweep)); });
  outline.sourced = points_of(sweep);
  return outline;
}

Outline compare_outline(const Field& comparison) {
  Outline outline{"Offers compared"};
  add(outline, "verdict", "", [=] { return said_first(comparison); });
  add(outline, "results", "The offers", [=] { return comparison_results(comparison); });
  add(outline, "frontier", "Cost against time", [=] { return comparison_costs(comparison); });
  for (const JobOffers& job : jobs_of(comparison)) {
    for (const auto& [name, run] : job.offers)
      outline.sourced.push_back({listed({name, job.name}, ", on "), run});
  }
  if (!outline.sourced.empty() && works(outline.sourced.front().run)) {
    const auto& [name, run] = outline.sourced.front();
    add_run(outline, run, "Ranked first: " + name);
  }
  return outline;
}

Outline plan_outline(const Field& plan) {
  const Field best = plan["results"].first();
  const Field shown = best ? best : plan["nearest"];
  Outline outline{title_or(shown, "A plan")};
  add(outline, "verdict", "", [=] { return said_first(plan); });
  add(outline, "frontier", "Cost against time", [=] { return plan_frontier(plan); });
  add(outline, "results", best ? "Why the others lost" : "Why each lost",
      [=] { return plan_losers(plan); });
  add_run(outline, shown, best ? "The plan: " + best["design"].text() : "The nearest miss");
  std::set<std::string> candidates;
  for (const Field& run : plan["results"].items()) {
    if (candidates.insert(run["candidate"].text()).second)
      outline.sourced.push_back({run["design"].text(), run});
  }
  if (!best) outline.sourced = {{"", shown}};
  return outline;
}

Outline diagnosis_outline(const Field& diagnosis) {
  const Field run = diagnosis["expected"];
  Outline outline{title_or(run, "A run on " + hardware_of(run)), {}, {{"", run}}, run};
  add(outline, "verdict", "", [=] { return said_first(diagnosis); });
  add(outline, "comparison", "Measured against expected",
      [=] { return diagnosis_comparison(diagnosis); });
  add(outline, "causes", "Causes", [=] { return diagnosis_causes(diagnosis); });
  add(outline, "measured", "The measured timeline", [=] { return measured_timeline(diagnosis); });
  add(outline, "timeline", "The expected timeline",
      [=](const Exhibits& exhibits) { return timeline_section(run, exhibits.timeline); });
  return outline;
}

Outline validate_outline(const Field& validation) {
  Outline outline{"Predicted against measured"};
  add(outline, "verdict", "", [=] { return validation_verdict(validation); });
  add(outline, "accuracy", "Every run", [=] { return predicted_against_measured(validation); });
  add(outline, "families", "Error by family", [=] { return errors_by_family(validation); });
  add(outline, "runs", "Run by run", [=] { return validated_rows(validation); });
  add(outline, "assumptions", "Assumptions", [] {
    return paragraph(
        "Each row's columns are its scenario; an empty cell takes the default that the scenario "
        "reference gives. A prediction reads no measured cell. docs/constants.md gives each fitted "
        "constant.");
  });
  return outline;
}

void finish_outline(Outline& outline, const Field& answer, std::vector<std::string> warnings) {
  for (std::string& text : warnings) text.insert(0, "Warning: ");
  auto& verdict = outline.sections.front().draw;
  verdict = [warnings, verdict](const Exhibits& exhibits) {
    return verdict(exhibits) + bullets(warnings, "warnings");
  };

  // One that was refused has no resolved scenario.
  NamedRuns& runs = outline.sourced;
  std::erase_if(runs, [](const NamedRun& named) { return !named.run["engine"]; });
  Html first_only;
  if (runs.size() > kMostRunsSourced) {
    first_only = note(fmt::format("Those of the first of {}: {}.", runs.size(), runs.front().name));
    runs.resize(1);
  }
  if (outline.sections.back().id != "assumptions")
    add(outline, "assumptions", "Assumptions", [=](const Exhibits& exhibits) {
      return first_only + assumptions_section(runs, exhibits.assumptions);
    });
  add_reproduction(outline, answer);
}

void add_reproduction(Outline& outline, const Field& answer) {
  add(outline, "scenario", "To make this page again", [=](const Exhibits& exhibits) {
    return reproduction_section(answer, exhibits.reproduction);
  });
}

Html draw_sections(const Outline& outline, const Exhibits& exhibits,
                   const std::vector<std::string>& ids) {
  std::vector<Section> sections;
  for (const PlannedSection& planned : outline.sections) {
    if (!ids.empty() && std::count(ids.begin(), ids.end(), planned.id) == 0) continue;
    Html body = planned.draw(exhibits);
    if (!body.code.empty()) sections.push_back({planned.id, planned.title, std::move(body)});
  }
  if (sections.empty()) return paragraph("This result has nothing to show there.");
  return article(sections.front().id == "verdict" ? outline.title : "", sections);
}

}  // namespace rackcast::html
