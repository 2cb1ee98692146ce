#include "studies/review.h"

namespace rackcast {

std::vector<Finding> review(const Result& result) {
  if (!result.step) return {};
  std::vector<Finding> findings = review_layout(result, *result.step);
  for (Finding& finding : review_site(result, *result.step)) findings.push_back(std::move(finding));
  return findings;
}

}  // namespace rackcast
