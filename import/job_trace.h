// A trace of jobs: what `sacct -P` prints, the Standard Workload Format, or a plain table.
#pragma once

#include "import/importers.h"
#include "models/fleet/queued_job.h"

namespace rackcast::importers {

// It is read as a stream, and may be gzipped. It has at least one job. Throws InputError.
fleet::JobTrace read_job_trace(const std::filesystem::path& path, const Place& named_at);

// For `rackcast import`.
bool is_job_trace(std::string_view text);
Imported job_trace(const File& file);

}  // namespace rackcast::importers
