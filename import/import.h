// Other tools' files as scenario tables. A file is known by its content, never by its name.
#pragma once

#include "text/document.h"

namespace rackcast {

struct Imported {
  std::string kind;                                 // "a Hugging Face config.json"
  std::vector<std::pair<std::string, Value>> keys;  // dotted, in the order to print
  std::vector<std::string> notes;                   // what was ignored, or follows from the format
  std::vector<std::string> warnings;                // guesses that the user should check

  // The keys under their tables, with the warnings and the notes as comments above them.
  std::string toml() const;
  // Each key has the whole of `source` as its place.
  Document document(const std::shared_ptr<const Source>& source) const;

  void set(std::string key, Value value) { keys.emplace_back(std::move(key), std::move(value)); }
  void set_count(std::string key, std::int64_t count) { set(std::move(key), {count}); }
  void set_text(std::string key, std::string text) { set(std::move(key), {std::move(text)}); }
};

// These throw InputError if the file is of no kind that they know, or cannot be expressed.
Imported import_file(const std::filesystem::path& path);
Imported import_source(const std::shared_ptr<const Source>& source);
// As one scenario. Where two files differ, the later holds, with a warning.
Imported import_files(const std::vector<std::string>& paths);

// What import_source would take the file for. Empty if it is of no kind that it knows.
std::string_view kind_of(const Source& source);

}  // namespace rackcast
