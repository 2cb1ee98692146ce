#include "import/slurm_fields.h"

#include "text/lines.h"

namespace rackcast::importers {

std::optional<double> slurm_duration(std::string_view text) {
  const std::size_t dash = text.find('-');
  const std::optional<double> days = dash == text.npos ? 0.0 : number_of(text.substr(0, dash));
  const std::vector<std::string_view> parts = words_of(text.substr(dash + 1), ":");
  if (!days || parts.size() > 3 || parts.size() < (dash == text.npos ? 2 : 3)) return std::nullopt;
  double seconds = 0;
  for (const std::string_view part : parts) {
    const std::optional<double> count = number_of(part);
    if (!count || *count < 0) return std::nullopt;
    seconds = seconds * 60 + *count;
  }
  return *days * 86400 + seconds;
}

std::optional<double> gpus_in_tres(std::string_view text) {
  std::optional<double> untyped;
  double typed = 0;
  for (const std::string_view item : words_of(text, ",")) {
    const std::size_t equals = item.find('=');
    if (equals == item.npos) return std::nullopt;
    const std::string_view name = item.substr(0, equals);
    if (name != "gres/gpu" && !name.starts_with("gres/gpu:")) continue;
    const std::optional<double> count = number_of(item.substr(equals + 1));
    if (!count) return std::nullopt;
    if (name == "gres/gpu") untyped = count;
    typed += *count;
  }
  return untyped.value_or(typed);
}

double gpus_in_gres(std::string_view text) {
  double gpus = 0;
  for (std::string_view item : words_of(text, ",")) {
    const std::vector<std::string_view> parts = words_of(item.substr(0, item.find('(')), ":");
    if (!parts.empty() && (parts.front() == "gpu" || parts.front() == "gres/gpu"))
      gpus += number_of(parts.back()).value_or(1);
  }
  return gpus;
}

}  // namespace rackcast::importers
