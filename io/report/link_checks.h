// Runs of nccl-tests against what their hardware should give.
#pragma once

#include "io/import/nccl_tests.h"
#include "models/calibration.h"
#include "studies/collective.h"

namespace rackcast {

struct LinkCheck {
  NcclTest test;
  Scenario machine;
  // For each of the test's rows.
  std::vector<CollectiveTime> healthy = {};
  std::vector<CollectiveTime> before = {};
  std::vector<CollectiveTime> after = {};

  // Works out the times under each of these: the shipped constants, and the user's. The machine
  // keeps the shipped ones.
  void judge(const Calibration& shipped, const Calibration& start, const Calibration& fitted);
  // Why the calibration should not be trusted for this test. Empty if it should.
  std::string doubt() const;
};

// Empty if there are none.
std::string link_checks_text(const std::vector<LinkCheck>& checks);
// Adds `collectives` and `warnings` to a JSON object.
std::string with_link_checks(const std::string& json, const std::vector<LinkCheck>& checks,
                             const std::vector<std::string>& warnings);

}  // namespace rackcast
