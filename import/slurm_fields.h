// Values as Slurm's sacct prints them.
#pragma once

#include <optional>
#include <string_view>

namespace rackcast::importers {

// "1-02:03:04", "02:03:04" or "03:04.5", in seconds.
std::optional<double> slurm_duration(std::string_view text);

// Of "cpu=8,gres/gpu:a100=2,gres/gpu=2", where a GPU stands once by its type and once without.
// Empty if it is not such a list.
std::optional<double> gpus_in_tres(std::string_view text);

// Of the older "gpu:tesla:2,mic:1".
double gpus_in_gres(std::string_view text);

}  // namespace rackcast::importers
