// How a workload's results are worded. Reports lay out what a view gives them, so none of them asks
// what kind of job it shows. A view reads a result's metrics, and simulates nothing.
#pragma once

#include "text/field.h"
#include "text/figures.h"

namespace rackcast {

// A headline figure on a page.
struct Tile {
  std::string label;
  std::string figure;
  std::string detail;
};

struct Speed {
  double value = 0;
  std::string unit;  // "tokens/s"
};

// The tables that list many runs.
enum class Listing { kSweep, kSearch, kCompare, kPage };

// One side of what a plan or a frontier trades off.
struct TradedFigure {
  std::string_view result_key;
  std::string_view design_key;  // in one of a plan's designs
  std::string_view heading;
  std::string_view axis;
  std::string_view phrase;  // its braces take the figure
};

struct Wording {
  std::string_view step = "step";
  std::string_view breakdown_scope;  // what else the step's breakdown is a mean over
  std::string_view weights = "weights";
  std::string_view run_heading = "Time to run";
  std::string_view if_nothing_fits;  // empty if no layout that fits is searched for
  TradedFigure time{"training.days", "days", "Time", "Time to finish", "{}"};
  TradedFigure cost{"cost.per_run", "per_run", "Run cost", "Cost of the run", "{} for the run"};
};

// A result for a reader who knows nothing of the work. It names no key and no technique.
struct PlainWords {
  std::string outcome;  // "It finishes the job in 161 days, for $8.03M."
  std::string work;     // what `cost` buys: "the job"
  double cost = 0;
  std::string spread = {};  // a sentence on its 80% band
  std::string time = {};    // to set beside another result's: "161 days"
};

class WorkloadView {
 public:
  WorkloadView() = default;
  WorkloadView(const WorkloadView&) = delete;
  WorkloadView& operator=(const WorkloadView&) = delete;
  virtual ~WorkloadView() = default;

  virtual Wording wording() const = 0;

  // These take only a run's `layout`. The second adds the choices that are not the usual.
  virtual std::string sizes(const Field& layout) const = 0;  // "TP 4 x PP 4 x DP 32"
  virtual std::string layout(const Field& layout) const = 0;

  // These are used by HTML pages, so they read only what the JSON holds.
  virtual std::string subject(const Field& run) const = 0;  // "Llama 3 70B"
  virtual std::string outcome(const Field& run) const = 0;  // "takes 14.2 s a step"
  virtual Field gpus(const Field& run) const = 0;
  virtual Speed speed(const Field& run) const = 0;
  virtual std::vector<Tile> tiles(const Field& run) const = 0;
  virtual PlainWords plainly(const Field& run) const = 0;

  // A run's own columns in a table of many.
  virtual Record columns(const Field& run, Listing listing) const = 0;

  // A run's text: its first line, the top and the foot of its verdict, and its details.
  virtual std::string title(const Field& run, const std::string& hardware) const = 0;
  virtual figure::Rows headline(const Field& run) const = 0;
  virtual figure::Rows closing(const Field& run) const = 0;
  virtual figure::Rows details(const Field& run) const = 0;

  // `layouts` says how many were considered: "12 layouts".
  virtual std::string search_verdict(const Field& best, const std::string& layouts) const = 0;
};

}  // namespace rackcast
