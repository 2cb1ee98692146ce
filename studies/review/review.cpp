#include "studies/review/review.h"

#include "studies/review/remedies.h"
#include "workloads/registry.h"

namespace rackcast {

std::vector<Finding> review(const Result& result) {
  if (!result.step) return {};
  const WorkloadModel& workload = workload_for(result.scenario.job);
  const JobProfile profile = profile_of(result);
  const JobFacts facts{result.scenario, profile};
  std::vector<Finding> findings = workload.review_layout(facts);
  for (const auto part : {review_supply, review_site}) {
    for (Finding& finding : part(result, *result.step)) findings.push_back(std::move(finding));
  }
  for (Finding& finding : workload.review_hardware(facts)) findings.push_back(std::move(finding));
  for (Finding& finding : findings) choose_remedy(finding, result);
  return findings;
}

}  // namespace rackcast
