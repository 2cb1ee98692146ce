// A result's keys and figures, in words. A figure that is absent gives an empty string.
#pragma once

#include "io/html/field.h"
#include "io/report/figures.h"

namespace rackcast::html {

template <class Quantity>
std::string said(const Field& field) {
  return field.is_number() ? figure::of(Quantity{field.number()}) : "";
}
std::string days(const Field& field);
std::string percent(const Field& field);
std::string count(const Field& field);  // 1.11M
std::string whole(const Field& field);  // 1,024
std::string money(const std::string& currency, double amount);
// In the currency of `run`.
std::string money(const Field& run, const Field& amount);
std::string money(const Field& run, double amount);
std::string currency_of(const Field& run);

// What a resource, a subsystem or a part of memory is called: "gpu_flops" is "GPU FLOP/s".
std::string label_of(std::string_view key);
std::string activity_label_of(std::string_view key);
std::string capitalised(std::string text);  // unless it starts with a scenario's key
// The parts that are not empty, between commas.
std::string listed(const std::vector<std::string>& parts, std::string_view between = ", ");
// `pattern` with its braces filled, or nothing if `figure` is empty.
std::string phrase(std::string_view pattern, const std::string& figure);

Field gpus_of(const Field& run);            // that the job takes
std::string hardware_of(const Field& run);  // 1,024 x H100 SXM
std::string layout_of(const Field& run);    // TP 4 x CP 2 x PP 4 x DP 32
struct Speed {
  double value = 0;
  std::string unit;  // "tokens/s"
};
Speed speed_of(const Field& run);

bool works(const Field& run);

}  // namespace rackcast::html
