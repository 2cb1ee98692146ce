// How fast the IT load changes: within a step, and when a job starts, saves or fails.
#pragma once

#include "models/facility/site_power.h"

namespace rackcast {

enum class SwingEvent { kStep, kCheckpoint, kStart, kFailure };
constexpr Names<4> names(SwingEvent /*unused*/) {
  return {"step", "checkpoint", "start", "failure"};
}

// What a UPS sees; what a data centre's meters log; and what a utility limits.
inline constexpr Seconds kBriefWindow{0.1};
inline constexpr Seconds kMeterWindow{2};
inline constexpr Seconds kRampWindow{60};

// The largest change from the mean over one window to the mean over the next.
struct Swing {
  SwingEvent event = SwingEvent::kStep;
  Seconds window;
  Watts change;
  Watts unsmoothed;  // with no power floor, and no stored energy
};

// A periodic draw, as meters of any window see it.
class MeteredCurve {
 public:
  MeteredCurve(const PowerCurve& curve, Seconds period);

  Watts largest_change(Seconds window) const;
  Watts highest(Seconds window) const;

 private:
  Joules energy_until(Seconds time) const;
  template <class Figure>
  Watts most(Figure figure) const;

  Seconds period_;
  std::vector<Joules> energy_;  // until the start of each of some equal slices, and the last's end
};

// The draw of all a job's GPUs over one whole step. The timeline may be that of a shortened step,
// whose steady middle is then drawn out.
PowerCurve whole_step(const JobDraw& job, Seconds step);

}  // namespace rackcast
