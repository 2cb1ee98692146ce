// Reading users' text files, and writing files whole or not at all.
#pragma once

#include <fstream>
#include <set>

#include "text/diagnostic.h"

namespace rackcast {

// Converts to UTF-8 with plain line ends, from UTF-8 or UTF-16 with or without a byte-order mark,
// or from Windows-1252.
std::string decoded(std::string bytes);

// The file, decoded. `named_at` is where the user named the file.
std::shared_ptr<const Source> read_source(const std::filesystem::path& path,
                                          const Place& named_at = {});

// The steps of read_source, for readers of longer files. `start` is the file's first bytes.
std::ifstream open_input(const std::filesystem::path& path, const Place& named_at);
void check_is_text(std::string_view start, const std::filesystem::path& path,
                   const Place& named_at);
// Notes an input that is not opened again.
void log_input(const std::filesystem::path& path);

// While one of these lives, it notes each file that read_source opens, on any thread. A front end
// keeps one round a command, and so knows all of its inputs without knowing what named them.
class InputLog {
 public:
  InputLog();
  ~InputLog();
  InputLog(const InputLog&) = delete;
  InputLog& operator=(const InputLog&) = delete;

  // As absolute paths.
  std::vector<std::string> files() const;
  std::size_t size() const;

 private:
  std::set<std::string> files_;
};

// Fails now, before any long work, if the file could not be written or is one of `inputs`.
void check_writable(const std::filesystem::path& path, const std::vector<std::string>& inputs = {});

// Atomic: the file appears complete, or any earlier one stays as it was.
void write_file(const std::filesystem::path& path, std::string_view text);

}  // namespace rackcast
