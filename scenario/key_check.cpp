#include "scenario/key_check.h"

#include "scenario/fleet_settings.h"
#include "scenario/reader.h"

namespace rackcast {
namespace {

bool is_about_one_key(const Diagnostic& error, const Document& document) {
  const std::string& message = error.message;
  if (message.starts_with("there is no key") || message.starts_with("the catalog has no"))
    return true;
  const Entry* entry = document.find(message.substr(0, message.find(' ')));
  return entry != nullptr && entry->place.source == error.place.source &&
         entry->place.line == error.place.line;
}

}  // namespace

void check_each_key(const Document& document) {
  read_fleet_settings(document);
  try {
    read_scenario(without_fleet(document), {.needs_job = false});
  } catch (const InputError& error) {
    std::vector<Diagnostic> found = error.diagnostics();
    std::erase_if(found, [&](const Diagnostic& d) { return !is_about_one_key(d, document); });
    if (!found.empty()) throw InputError(std::move(found));
  }
}

}  // namespace rackcast
