// A job as the queue knows it, apart from how it runs on any pool.
#pragma once

#include <string>
#include <vector>

namespace rackcast::fleet {

// Times are in seconds.
struct QueuedJob {
  double submit = 0;
  double run = 0;
  double limit = 0;           // what the scheduler is told; never less than `run`
  double recorded_wait = -1;  // negative if none was recorded
  int gpus = 0;
  int user = 0;
  int demand = 0;
  int line = 0;  // of its trace
};

struct JobTrace {
  std::vector<QueuedJob> jobs;  // by submit time, from 0; then by their place in the file
  std::vector<std::string> users;
  std::vector<std::string> doubts;
};

}  // namespace rackcast::fleet
