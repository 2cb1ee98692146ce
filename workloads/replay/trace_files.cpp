// Finds and reads the files of a Chakra trace, one for each rank.
#include <fmt/format.h>

#include "import/chakra.h"
#include "text/byte_stream.h"
#include "text/lines.h"
#include "workloads/replay/replay.h"

namespace rackcast {
namespace {

using FilePath = std::filesystem::path;

// Of "step.12.et" or "step.12.et.gz".
std::optional<int> rank_in(const FilePath& file) {
  const std::string name = file.filename().string();
  const std::size_t end = name.rfind(".et");
  if (end == std::string::npos || end == 0 || !(name.ends_with(".et") || name.ends_with(".et.gz")))
    return std::nullopt;
  const std::size_t start = name.find_last_not_of("0123456789", end - 1) + 1;
  return importers::count_of(std::string_view(name).substr(start, end - start), kMostGpus);
}

std::vector<FilePath> files_named(const std::string& name, const Place& place) {
  std::error_code absent;
  if (std::filesystem::is_regular_file(name, absent)) return {name};
  const bool is_folder = std::filesystem::is_directory(name, absent);
  const std::string file = is_folder ? "" : FilePath(name).filename().string();
  const std::string prefix = file.empty()                     ? ""
                             : importers::contains(file, "*") ? file.substr(0, file.find('*'))
                                                              : file + ".";
  std::vector<FilePath> files;
  for (const auto& entry : std::filesystem::directory_iterator(
           is_folder ? FilePath(name) : FilePath(name).parent_path(), absent)) {
    if (entry.path().filename().string().starts_with(prefix) && rank_in(entry.path()))
      files.push_back(entry.path());
  }
  if (files.empty()) {
    throw InputError(
        fmt::format("no Chakra trace is at {}", name),
        R"(name a file; a folder of them; or "step", for step.0.et, step.1.et and so on)", place);
  }
  return files;
}

}  // namespace

RecordedRanks read_ranks(const std::vector<std::string>& names, const Place& place) {
  std::vector<FilePath> files;
  for (const std::string& name : names) {
    for (FilePath& file : files_named(name, place)) files.push_back(std::move(file));
  }
  std::sort(files.begin(), files.end(), [](const FilePath& a, const FilePath& b) {
    return std::pair(rank_in(a), a) < std::pair(rank_in(b), b);
  });
  RecordedRanks recorded;
  std::size_t nodes = 0;
  for (const FilePath& file : files) {
    if (files.size() > 1 && rank_in(file) != std::ssize(recorded.ranks)) {
      throw InputError(
          fmt::format("rank {} has no trace of its own: the next is {}", recorded.ranks.size(),
                      file.string()),
          "give one file for each rank, numbered from 0; or one file, for all ranks alike", place);
    }
    ByteStream stream(file, place, kLargestTrace);
    std::string bytes;
    for (std::string_view block = stream.next(); !block.empty(); block = stream.next())
      bytes += block;
    bool cut_short = false;
    try {
      nodes += recorded.ranks.emplace_back(chakra::decode(bytes, cut_short)).size();
    } catch (const BadValue& bad) {
      throw InputError(fmt::format("cannot read {}: {}", file.string(), bad.complaint), bad.remedy,
                       place);
    }
    if (cut_short || stream.cut_short())
      recorded.doubts.push_back(file.string() +
                                ": it is cut short, so only the nodes before that are played");
    if (nodes > kMostTraceNodes)
      throw InputError(fmt::format("the ranks have more than {} nodes", kMostTraceNodes),
                       "record one step, or give one rank's file", place);
  }
  return recorded;
}

}  // namespace rackcast
