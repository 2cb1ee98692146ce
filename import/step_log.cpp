#include "import/step_log.h"

#include <algorithm>

#include "import/slurm_fields.h"
#include "text/diagnostic.h"
#include "text/limits.h"
#include "text/lines.h"

namespace rackcast::importers {
namespace {

// The positive number after a label, perhaps with commas between its thousands.
std::optional<double> after(std::string_view line, std::string_view label) {
  const std::size_t at = line.find(label);
  if (at == line.npos) return std::nullopt;
  line.remove_prefix(std::min(line.find_first_not_of(" :=.'\"", at + label.size()), line.size()));
  std::string digits(line.substr(0, line.find_first_not_of("0123456789.,eE+-")));
  std::erase(digits, ',');
  const std::optional<double> number = number_of(digits);
  return number > 0 && number < 1e15 ? number : std::nullopt;
}

void add_if(std::vector<double>& values, std::optional<double> value, double unit = 1) {
  if (value) values.push_back(*value * unit);
}

}  // namespace

// A line with no number of its step stands for a new one.
bool StepLogLines::is_new(const char* format, double step) {
  if (!log_.format.empty() && log_.format != format) return false;
  log_.format = format;
  return std::max(log_.step_s.size(), log_.tokens_per_s_per_gpu.size()) < kMostLoggedSteps &&
         (step < 0 || steps_seen_.insert(step).second);
}

void StepLogLines::read_steps(std::string_view line) {
  const auto step = [&](std::string_view label) {
    return after(line, label).value_or(contains(line, label) ? 0 : -1);
  };
  if (const auto ms = after(line, "elapsed time per iteration (ms)"),
      s = after(line, "elapsed time per iteration (s)");
      ms || s) {
    if (!is_new("Megatron", step("iteration "))) return;
    log_.step_s.push_back(ms ? *ms / 1e3 : s.value_or(0));
    add_if(log_.tflops, after(line, contains(line, "TFLOPs:") ? "TFLOPs:" : "(TFLOP/s/GPU)"));
    if (const auto batch = after(line, "global batch size")) log_.shape["global_batch"] = *batch;
  } else if (const auto timing = after(line, "train_step_timing in s")) {
    if (!is_new("NeMo", step("global_step"))) return;
    log_.step_s.push_back(*timing);
    add_if(log_.tflops, after(line, "TFLOPS_per_GPU"));
    if (const auto batch = after(line, "global_batch_size")) log_.shape["global_batch"] = *batch;
  } else if (const auto time = after(line, "\"train_step_time\"")) {
    if (is_new("MLPerf", step("\"time_ms\""))) log_.step_s.push_back(*time);
  } else if (const auto rate = after(line, contains(line, " tps:") ? " tps:" : " wps:");
             rate && contains(line, "step:")) {
    if (!is_new("torchtitan", step("step:"))) return;
    log_.tokens_per_s_per_gpu.push_back(*rate);
    add_if(log_.mfu, after(line, "mfu:"), 0.01);
    add_if(log_.tflops, after(line, "tflops:"));
    if (const auto gib = after(line, "memory:"))
      log_.memory_bytes = std::max(log_.memory_bytes.value_or(0), *gib * 0x1p30);
  }
}

// "| batch-generator: 1.2 |"; or "batch-generator ....: (1.2, 3.4)", the fastest rank's and the
// slowest's.
void StepLogLines::read_timers(std::string_view line) {
  const std::size_t at = line.find("batch-generator");
  if (at == line.npos || log_.loader_s.size() == kMostLoggedSteps) return;
  const std::string_view timer = line.substr(at, line.find('|', at) - at);
  add_if(log_.loader_s, after(timer, contains(timer, "(") ? "," : "batch-generator"), 1e-3);
}

// Its progress bar reads " 12%|##  | 2/16 [02:00<13:53, 59.57s/it]".
void StepLogLines::read_trainer(std::string_view line) {
  runtime_ = after(line, "'train_runtime'").value_or(runtime_);
  steps_per_s_ = after(line, "train_steps_per_second").value_or(steps_per_s_);
  total_steps_ = after(line, "Total optimization steps").value_or(total_steps_);
  const std::size_t bar = line.rfind("| ");
  if (bar == line.npos || !contains(line, "%|") ||
      !(contains(line, "s/it") || contains(line, "it/s")))
    return;
  // A bar with a title is of something else, such as loading shards.
  const std::size_t title = line.find_last_not_of("0123456789 ", line.find("%|") - 1);
  if (line.find("%|") > 0 && title != line.npos && title > 0 && line[title] == ':' &&
      std::isalpha(static_cast<unsigned char>(line[title - 1])) != 0)
    return;
  const std::vector<std::string_view> parts = words_of(line.substr(bar + 2), " /[<");
  if (parts.size() < 3 || bars_.size() > kMostErrors) return;
  const auto done = number_of(parts[0]);
  const auto total = number_of(parts[1]);
  const auto elapsed = slurm_duration(parts[2]);
  if (done && total && elapsed && bars_[*total].size() < kMostLoggedSteps)
    bars_[*total].try_emplace(*done, *elapsed);
}

void StepLogLines::read_settings(std::string_view line) {
  for (const auto& [label, key] : {std::pair{" world_size ..", "gpus"},
                                   {" global_batch_size ..", "global_batch"},
                                   {" seq_length ..", "seq_len"},
                                   {" num_layers ..", "layers"},
                                   {" hidden_size ..", "hidden"},
                                   {" tensor_model_parallel_size ..", "tp"},
                                   {" pipeline_model_parallel_size ..", "pp"},
                                   {R"("global_batch_size", "value")", "global_batch"},
                                   {R"("max_sequence_length", "value")", "seq_len"},
                                   {"distributed & accumulation)", "global_batch"},
                                   {", global batch size", "global_batch"},
                                   {", sequence length", "seq_len"}}) {
    if (const std::optional<double> value = after(line, label)) log_.shape.try_emplace(key, *value);
  }
  if (contains(line, "Using network Socket") || contains(line, "via NET/Socket"))
    log_.signs.insert(LogSign::kSockets);
  if (contains(line, "Using network IB") || contains(line, "via NET/IB"))
    log_.signs.insert(LogSign::kRdma);
  if (contains(line, "via NET/IB"))
    log_.signs.insert(contains(line, "GDRDMA") ? LogSign::kGpuDirect : LogSign::kNoGpuDirect);
  // "NET/IB : Using [0]mlx5_0:1/IB [1]mlx5_1:1/IB [RO]; OOB eth0"
  if (const std::size_t at = line.find("NET/IB : Using ["); at != line.npos) {
    const std::vector<std::string_view> words = words_of(line.substr(at));
    const double listed =
        static_cast<double>(std::ranges::count_if(words,
                                                  [](std::string_view word) {
                                                    return word.ends_with("/IB") ||
                                                           word.ends_with("/RoCE");
                                                  })) -
        1;
    double& nics = log_.shape.try_emplace("nics", listed).first->second;
    nics = std::min(nics, listed);
    log_.signs.insert(LogSign::kRdma);
  }
  // PyTorch's errors advise it.
  if (after(line, "CUDA_LAUNCH_BLOCKING") && !contains(line, "consider"))
    log_.signs.insert(LogSign::kBlockingLaunches);
}

void StepLogLines::read(std::string_view raw) {
  const std::string line = " " + cleaned(raw);
  read_steps(line);
  read_timers(line);
  if (!trimmed(raw).ends_with("[A")) read_trainer(line);  // an evaluation's bar moves the cursor up
  read_settings(line);
}

StepLog StepLogLines::log() && {
  if (log_.has_steps() || (runtime_ <= 0 && steps_per_s_ <= 0 && bars_.empty()))
    return std::move(log_);
  log_.format = "Hugging Face";
  const auto most_steps = [](const auto& a, const auto& b) {
    return a.second.size() < b.second.size();
  };
  const auto bar = bars_.contains(total_steps_)
                       ? bars_.find(total_steps_)
                       : std::max_element(bars_.begin(), bars_.end(), most_steps);
  const double steps = total_steps_ > 0     ? total_steps_
                       : bar != bars_.end() ? bar->first
                                            : runtime_ * steps_per_s_;
  if (runtime_ > 0 && steps > 0) {
    log_.mean_step_s = runtime_ / steps;
  } else if (steps_per_s_ > 0) {
    log_.mean_step_s = 1 / steps_per_s_;
  } else if (bar != bars_.end()) {
    // Its clock counts whole seconds, so one step's time is too coarse.
    const auto first = bar->second.upper_bound(0);
    const auto& [step, elapsed] = *bar->second.rbegin();
    if (first != bar->second.end() && step > first->first && elapsed > first->second)
      log_.step_s = {(elapsed - first->second) / (step - first->first)};
  }
  return std::move(log_);
}

double median_of(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

std::optional<double> median_after_first(std::vector<double> values) {
  if (values.empty()) return std::nullopt;
  if (values.size() > 1) values.erase(values.begin());
  return median_of(std::move(values));
}

}  // namespace rackcast::importers
