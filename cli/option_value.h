#pragma once

#include <fmt/core.h>

#include "io/scenario/codecs.h"

namespace rackcast::cli {

// What was typed after a flag, read as a scenario's value would be.
template <class Read>
auto option(std::string_view flag, const std::string& text, Read read) {
  try {
    return read(parse_value(text));
  } catch (const BadValue& bad) {
    throw InputError(fmt::format("{} {}", flag, bad.complaint), bad.remedy);
  }
}

template <class Enum>
std::vector<std::string> choices_of() {
  constexpr auto kNames = names(Enum{});
  return {kNames.begin(), kNames.end()};
}

}  // namespace rackcast::cli
