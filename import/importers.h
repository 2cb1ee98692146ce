// Each kind of file: whether a text is one, and what it says. Readers throw InputError.
#pragma once

#include "import/import.h"
#include "models/layers/model.h"
#include "text/limits.h"

namespace rackcast::importers {

using File = std::shared_ptr<const Source>;

bool is_result(std::string_view text);
Imported result(const File& file);

bool is_json(std::string_view text);
Imported huggingface(const File& file);

bool is_megatron(std::string_view text);
Imported megatron(const File& file);

bool is_nvidia_topology(std::string_view text);
Imported nvidia_topology(const File& file);

bool is_rocm_topology(std::string_view text);
Imported rocm_topology(const File& file);

bool is_slurm_yaml(std::string_view text);
Imported slurm_yaml(const File& file);

bool is_slurm_topology(std::string_view text);
Imported slurm_topology(const File& file);

bool is_nccl_tests(std::string_view text);
Imported nccl_tests(const File& file);

// No width, count or length in a model's file is above this, so their products cannot overflow.
inline constexpr int kLargestFigure = 1 << 24;
using rackcast::kMostLayers;  // release 0.1 had it here

// Writes the [model] table. It also states the features that the model lacks, so that none is
// inherited from a preset.
void set_model(Imported& out, const Model& model);

}  // namespace rackcast::importers
