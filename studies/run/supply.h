// What a job asks of the site's supply over time, and what the supply's limits cost it.
#pragma once

#include "models/facility/swings.h"
#include "studies/run/site.h"

namespace rackcast {

struct Supply {
  std::vector<Swing> swings;
  Watts floor_added;  // to the IT load's mean, in steady steps
  // The job's speed under its GPUs' cap, over that at their rated limit.
  double cap_speed = 1;
  // Its speed with a feed lost, over that with none lost.
  double feed_lost_speed = 1;

  // Zero if the job has no such event.
  Watts swing(SwingEvent event, Seconds window) const;
  // The largest change of any event over a minute.
  RampRate ramp() const;
};

// The swings alone.
Supply swings_of(const Scenario& scenario, const Step& step, const Site& site);
Supply supply_of(const Scenario& scenario, const Step& step, const Site& site);

Issues check_ramp(const Scenario& scenario, const Supply& supply);

}  // namespace rackcast
