// The sections of a diagnosis's page.
#pragma once

#include "report/html/markup.h"

namespace rackcast::html {

Html diagnosis_comparison(const Field& diagnosis);
Html diagnosis_causes(const Field& diagnosis);
Html measured_timeline(const Field& diagnosis);

}  // namespace rackcast::html
