// How a job of equal steps is worded. Other views start from this one.
#pragma once

#include <initializer_list>

#include "text/view.h"

namespace rackcast {

class StepView : public WorkloadView {
 public:
  // `own_metrics` are the keys of a workload's own metrics, to show under their headings.
  explicit StepView(std::vector<std::string_view> own_metrics = {})
      : own_metrics_(std::move(own_metrics)) {}

  Wording wording() const override { return {}; }
  std::string sizes(const Field& layout) const override;
  std::string layout(const Field& layout) const override;
  std::string subject(const Field& run) const override;
  std::string outcome(const Field& run) const override;
  Field gpus(const Field& run) const override;
  Speed speed(const Field& run) const override;
  std::vector<Tile> tiles(const Field& run) const override;
  PlainWords plainly(const Field& run) const override;
  Record columns(const Field& run, Listing listing) const override;
  std::string title(const Field& run, const std::string& hardware) const override;
  figure::Rows headline(const Field& run) const override;
  figure::Rows closing(const Field& run) const override;
  figure::Rows details(const Field& run) const override;
  std::string search_verdict(const Field& best, const std::string& layouts) const override;

 protected:
  // What the text's first line calls the job.
  virtual std::string job_name(const Field& run) const { return subject(run); }
  // "MFU 52%"; empty if it does no arithmetic.
  virtual std::string utilization(const Field& run) const;

  // One GPU's rates, in the units that benchmarks publish. Those that are zero are left out.
  static Record gpu_rates(const Field& tokens_per_s, const Field& flops_per_s);

  // "TP 4 x PP 2, EP 8", of those among `names` that are above one.
  static std::string sizes_among(const Field& layout, std::initializer_list<const char*> names);

 private:
  Record own_columns(const Field& run) const;

  std::vector<std::string_view> own_metrics_;
};

}  // namespace rackcast
