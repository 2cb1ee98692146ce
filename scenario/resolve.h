// The steps from a document to a scenario, in the order in which read_scenario takes them.
#pragma once

#include "scenario/reader.h"
#include "workloads/unresolved_config.h"

namespace rackcast {

// Merges the catalog's presets under the user's keys, and finds the workload.
void lay_presets(UnresolvedConfig& config);
void derive_hardware(UnresolvedConfig& config);
// A part of derive_hardware.
void derive_size(UnresolvedConfig& config);
void derive_job(UnresolvedConfig& config);
// Parts of derive_job.
void derive_model(UnresolvedConfig& config);
void check_images(UnresolvedConfig& config);
// The last part of derive_job: refuses the keys that the workload would ignore, and derives its
// defaults.
void derive_workload(UnresolvedConfig& config);
void derive_site(UnresolvedConfig& config);
// A part of derive_site.
void derive_hall(UnresolvedConfig& config);
// The catalog entry that a part of the bill of materials is, in this cluster.
std::string part_id(BomPart which, const Cluster& cluster);
// Lays the user's price list over the catalog's estimates, once the node and the parts are known.
void apply_price_list(UnresolvedConfig& config);
// Under MIG, puts one instance in the GPU's place. It comes once the whole GPU is known.
void derive_instance(UnresolvedConfig& config);
// The caps that the hall puts on each GPU, once the fitted constants are known.
void derive_power_caps(UnresolvedConfig& config);
// Whether a value comes from another tool's file or a stored result, which state all that they
// know.
bool is_imported(const Entry& entry);
// Warns of figures that are valid, but look like slips.
void question_figures(UnresolvedConfig& config);
// Warns of keys that the user changed, and that do nothing in this scenario.
void warn_of_idle_keys(UnresolvedConfig& config, const ReadOptions& options);
// All the steps but those two. It leaves its errors in the config.
UnresolvedConfig resolve_document(Document document, const ReadOptions& options);

}  // namespace rackcast
