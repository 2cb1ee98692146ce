// An answer as a page: one file that needs no network, or a part of it for a notebook's cell.
#pragma once

#include "report/html/markup.h"
#include "report/html/words.h"
#include "studies/exhibits/exhibits.h"

namespace rackcast::html {

struct PlannedSection {
  std::string id;
  std::string title;
  std::function<Html(const Exhibits&)> draw;
};

// What a page will show, so that its exhibits can be gathered before it is drawn.
struct Outline {
  std::string title;
  std::vector<PlannedSection> sections = {};
  NamedRuns sourced = {};  // the runs whose assumptions are given
  Field featured = {};     // the run that is shown in full
};

// One for each kind of answer. Its first section is its verdict.
Outline run_outline(const Field& run);
Outline search_outline(const Field& search);
Outline sweep_outline(const Field& sweep);
Outline compare_outline(const Field& comparison);
Outline plan_outline(const Field& plan);
Outline fleet_outline(const Field& fleet);
Outline fleets_outline(const Field& study);  // a plan, a comparison or a sweep of shared clusters
Outline diagnosis_outline(const Field& diagnosis);
Outline validate_outline(const Field& validation);

// Adds what every page for engineers has: its warnings, its assumptions, and how to make it again.
void finish_outline(Outline& outline, const Field& answer, std::vector<std::string> warnings);

// The last of those alone.
void add_reproduction(Outline& outline, const Field& answer);

// Every section, if `ids` is empty.
Html draw_sections(const Outline& outline, const Exhibits& exhibits,
                   const std::vector<std::string>& ids);

}  // namespace rackcast::html
