// A training run's log: Megatron's, NeMo's, torchtitan's, Hugging Face's or MLPerf's.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace rackcast::importers {

// What NCCL's and the shell's lines show.
enum class LogSign { kSockets, kRdma, kGpuDirect, kNoGpuDirect, kBlockingLaunches };

struct StepLog {
  std::string format;
  // Each step once, in order, however many ranks printed it.
  std::vector<double> step_s;
  std::vector<double> tokens_per_s_per_gpu;  // where it prints no time
  std::optional<double> mean_step_s;         // of the whole run, where it prints that
  std::vector<double> loader_s;              // of a step, by Megatron's timers
  // By the framework's own formula.
  std::vector<double> mfu;
  std::vector<double> tflops;
  std::optional<double> memory_bytes;
  // What it says of the job: gpus, global_batch, seq_len, layers, hidden, tp, pp; and the fewest
  // nics that NCCL lists.
  std::map<std::string, double> shape;
  std::set<LogSign> signs;

  bool has_steps() const { return !step_s.empty() || !tokens_per_s_per_gpu.empty() || mean_step_s; }
};

class StepLogLines {
 public:
  void read(std::string_view raw);
  StepLog log() &&;

 private:
  bool is_new(const char* format, double step);
  void read_steps(std::string_view line);
  void read_timers(std::string_view line);
  void read_trainer(std::string_view line);
  void read_settings(std::string_view line);

  StepLog log_;
  std::set<double> steps_seen_;
  // Of Hugging Face's trainer.
  double runtime_ = 0;
  double total_steps_ = 0;
  double steps_per_s_ = 0;
  std::map<double, std::map<double, double>> bars_;  // for each total, the seconds by each step
};

// The median of all but the first, which compiles and warms up; of one, that one.
std::optional<double> median_after_first(std::vector<double> values);
double median_of(std::vector<double> values);

}  // namespace rackcast::importers
