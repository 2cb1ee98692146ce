#include "io/html/page.h"

#include <algorithm>
#include <functional>
#include <set>

#include "io/html/sections.h"
#include "io/html/study_sections.h"
#include "io/html/words.h"

namespace rackcast {
namespace html {
namespace {

// A section is drawn only if it is asked for, as some simulate again.
struct Planned {
  std::string id;
  std::string title;
  std::function<Html()> draw;
};

Html reproduction(const Field& answer, const Field& run, Recipe recipe) {
  if (recipe.command.empty()) {
    if (!run["scenario"]) return {};
    Document resolved;
    for (const auto& [key, value] : run["scenario"].flattened()) resolved.entries[key] = {value};
    recipe = recipe_of("run", {resolved});
  }
  const bool of_one = answer["results"] && recipe.command.starts_with("rackcast run");
  Html out =
      paragraph(fmt::format("{} Rackcast {}:", of_one ? "For its first result alone, with" : "With",
                            answer["version"].text())) +
      markup("<pre>{}</pre>\n", recipe.command);
  for (const auto& [name, toml] : recipe.files)
    out += subheading(name) + markup("<pre data-file=\"{}\">{}</pre>\n", name, toml);
  return out;
}

// Each candidate's assumptions are listed, up to this many.
constexpr std::size_t kMostRunsSourced = 12;

struct Outline {
  std::string title;
  std::vector<Planned> sections;
  NamedRuns sourced = {};  // the runs whose assumptions are given

  void add(std::string id, std::string heading, std::function<Html()> draw) {
    sections.push_back({std::move(id), std::move(heading), std::move(draw)});
  }
};

// `whose` names the run, on a page that has several.
void add_run(Outline& outline, const Field& run, const std::string& whose = "") {
  if (!run["layout"] && !run["memory"]) return;
  const Replay replay(run);
  const bool staged = run["layout.pp"].number() > 1;
  if (!whose.empty()) outline.add("best", whose, [=] { return run_verdict(run); });
  outline.add("findings", "Design review", [=] { return design_review(run); });
  outline.add("timeline", staged ? "The pipeline's timeline" : "The step's timeline",
              [=] { return pipeline_timeline(replay); });
  outline.add("breakdown", "Where the step goes", [=] { return step_breakdown(run); });
  outline.add("memory", staged ? "Memory by stage" : "Memory",
              [=] { return memory_by_stage(replay); });
  outline.add("upgrades", "What each upgrade buys", [=] { return upgrades(run); });
  outline.add("power", "Power", [=] { return power_over_time(replay); });
  outline.add("racks", "Rack elevations", [=] { return rack_elevations(replay); });
  outline.add("fabric", "The fabric and its busy links", [=] { return fabric_and_links(run); });
  outline.add("bill", "Bill of materials", [=] { return bill_of_materials(run); });
  outline.add("cost", "Cost over the years", [=] { return cost_over_years(run); });
}

Field first_of(const Field& list) {
  const std::vector<Field> items = list.items();
  return items.empty() ? Field{} : items.front();
}

std::string title_or(const Field& run, const std::string& otherwise) {
  const std::string name = run["scenario.name"].text();
  return name.empty() ? otherwise : name;
}

Html said_first(const Field& answer) {
  return markup("<p class=\"verdict\">{}</p>\n", answer["verdict"].text());
}

// The first section of each is its verdict.
Outline run_outline(const Field& run) {
  Outline outline{title_or(run, "A job on " + hardware_of(run)), {}, {{"", run}}};
  outline.add("verdict", "", [=] { return run_verdict(run); });
  add_run(outline, run);
  return outline;
}

Outline search_outline(const Field& search) {
  const Field best = first_of(search["results"]);
  Outline outline{title_or(best, "Layouts on " + hardware_of(best)), {}, {{"", best}}};
  outline.add("verdict", "", [=] { return said_first(search); });
  outline.add("results", "The layouts", [=] {
    const NamedRuns layouts = layouts_of(search);
    return step_bars(layouts) + runs_table("Layout", layouts);
  });
  add_run(outline, best, works(best) ? "The fastest layout" : "The layout nearest to working");
  return outline;
}

Outline sweep_outline(const Field& sweep) {
  Outline outline{title_or(first_of(sweep["results"]), "A sweep")};
  outline.add("verdict", "", [=] { return said_first(sweep) + sweep_extremes(sweep); });
  outline.add("results", "The points", [=] { return sweep_results(sweep); });
  outline.add("frontier", "Cost against time", [=] { return cost_against_time(points_of(sweep)); });
  outline.sourced = points_of(sweep);
  return outline;
}

Outline compare_outline(const Field& comparison) {
  Outline outline{"Offers compared"};
  outline.add("verdict", "", [=] { return said_first(comparison); });
  outline.add("results", "The offers", [=] { return comparison_results(comparison); });
  outline.add("frontier", "Cost against time", [=] { return comparison_costs(comparison); });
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
  const Field best = first_of(plan["results"]);
  const Field shown = best ? best : plan["nearest"];
  Outline outline{title_or(shown, "A plan")};
  outline.add("verdict", "", [=] { return said_first(plan); });
  outline.add("frontier", "Cost against time", [=] { return plan_frontier(plan); });
  outline.add("results", best ? "Why the others lost" : "Why each lost",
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

Outline validate_outline(const Field& validation) {
  Outline outline{"Predicted against measured"};
  outline.add("verdict", "", [=] { return validation_verdict(validation); });
  outline.add("accuracy", "Every run", [=] { return predicted_against_measured(validation); });
  outline.add("families", "Error by family", [=] { return errors_by_family(validation); });
  outline.add("runs", "Run by run", [=] { return validated_rows(validation); });
  return outline;
}

Html sources_of(NamedRuns runs) {
  // One that was refused has no resolved scenario.
  std::erase_if(runs, [](const NamedRun& named) { return !named.run["engine"]; });
  if (runs.size() <= kMostRunsSourced) return assumptions(runs);
  return note(fmt::format("Those of the first of {}: {}.", runs.size(), runs.front().name)) +
         assumptions({runs.front()});
}

Outline outline_of(const PageRequest& request) {
  static const std::map<std::string, Outline (*)(const Field&)> kOutlines{
      {"run", run_outline},         {"search", search_outline}, {"sweep", sweep_outline},
      {"compare", compare_outline}, {"plan", plan_outline},     {"validate", validate_outline}};
  const Field answer = Field::parse(request.json);
  Outline outline = kOutlines.at(request.question)(answer);
  outline.sections.front().draw = [&request, verdict = outline.sections.front().draw] {
    std::vector<std::string> warnings = request.warnings;
    for (std::string& warning : warnings) warning.insert(0, "Warning: ");
    return verdict() + bullets(warnings, "warnings");
  };
  const NamedRuns sourced = outline.sourced;
  outline.add("assumptions", "Assumptions", [=, &request] {
    return request.question != "validate"
               ? sources_of(sourced)
               : paragraph(
                     "Each row's columns are its scenario; an empty cell takes the default "
                     "that the scenario reference gives. A prediction reads no measured cell. "
                     "docs/constants.md gives each fitted constant.");
  });
  outline.add("scenario", "To make this page again", [=, &request] {
    return reproduction(answer, sourced.empty() ? Field{} : sourced.front().run, request.recipe);
  });
  return outline;
}

std::vector<std::string> ids_of(const Outline& outline) {
  std::vector<std::string> ids;
  ids.reserve(outline.sections.size());
  for (const Planned& planned : outline.sections) ids.push_back(planned.id);
  return ids;
}

// Every section, if `ids` is empty.
Html drawn(const Outline& outline, const std::vector<std::string>& ids) {
  std::vector<Section> sections;
  for (const Planned& planned : outline.sections) {
    if (!ids.empty() && std::count(ids.begin(), ids.end(), planned.id) == 0) continue;
    Html body = planned.draw();
    if (!body.code.empty()) sections.push_back({planned.id, planned.title, std::move(body)});
  }
  if (sections.empty()) return paragraph("This result has nothing to show there.");
  return article(sections.front().id == "verdict" ? outline.title : "", sections);
}

}  // namespace
}  // namespace html

std::string html_page(const PageRequest& request) {
  const html::Outline outline = html::outline_of(request);
  return html::whole_page(outline.title, html::drawn(outline, {}));
}

std::vector<std::string> html_section_ids(const PageRequest& request) {
  return html::ids_of(html::outline_of(request));
}

std::string html_fragment(const PageRequest& request, const std::vector<std::string>& ids) {
  const html::Outline outline = html::outline_of(request);
  const std::vector<std::string> known = html::ids_of(outline);
  for (const std::string& id : ids) {
    if (std::count(known.begin(), known.end(), id) == 0) {
      throw InputError(fmt::format("this report has no section \"{}\"", id),
                       "use one of " + html::listed(known));
    }
  }
  return html::drawn(outline, ids).code;
}

}  // namespace rackcast
