// A sweep: every combination of some values of any keys.
#pragma once

#include "studies/run/run.h"
#include "text/field.h"

namespace rackcast {

inline constexpr std::size_t kMostSweepPoints = 100000;

struct Axis {
  std::string key;
  std::vector<Entry> values;
  // In a list of points: it steps with the axis before it, and these points leave its key alone.
  bool paired = false;
  std::vector<bool> unset = {};
};

// "KEY=A,B,C". Commas inside brackets or quotes are part of a value.
Axis parse_axis(const std::string& text);

// "KEY=A,KEY=B" for each point, as axes that step together.
std::vector<Axis> parse_points(const std::vector<std::string>& texts);
// The axes of some --point, and then those of some --vary, which each point is tried with.
std::vector<Axis> parse_axes(const std::vector<std::string>& points,
                             const std::vector<std::string>& varied);

// The points are numbered from 0, the last axis fastest. Checks the keys, the values and the count.
std::size_t sweep_points(const Document& document, const std::vector<Axis>& axes);

struct SweepPoint {
  KeyValues values;  // of the varied keys
  Document document;
  std::optional<Result> result = {};
  std::string refusal = {};  // if there is no result
};

// With its values and its document, and no result.
SweepPoint point_at(const Document& document, const std::vector<Axis>& axes, std::size_t point);
// Without `explained` it has no bottlenecks and no review, and costs far less.
SweepPoint run_point(const Document& document, const std::vector<Axis>& axes, std::size_t point,
                     bool explained, const Work& work);

// All of a sweep's answer but its points.
struct SweepSummary {
  std::string verdict;
  std::vector<std::string> varied;
  std::size_t points = 1;
};

// `done` points were run, and `working` of them can work.
SweepSummary summarize_sweep(const std::vector<Axis>& axes, std::size_t done, std::size_t working);
// `counts` has each of the points' warnings, with the number of points that gave it.
std::vector<std::string> sweep_warnings(const Document& document, const std::vector<Axis>& axes,
                                        const std::map<std::string, std::size_t>& counts,
                                        std::size_t done);

// sweep_schema() leaves `results` empty. A large sweep would not fit in memory as one tree, so its
// points are written one by one, with sweep_point_schema().
const Schema<SweepSummary>& sweep_schema();
const Schema<SweepPoint>& sweep_point_schema();

}  // namespace rackcast
