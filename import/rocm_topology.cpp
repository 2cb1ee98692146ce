// What `rocm-smi --showtopo` prints, as a node's GPUs and their links.
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "import/importers.h"
#include "text/lines.h"

namespace rackcast::importers {
namespace {

constexpr std::size_t kMostRocmGpus = 256;

struct RocmTopology {
  std::vector<std::vector<int>> joined;  // by xGMI
  bool has_far_pairs = false;            // more than one hop apart
  std::set<std::string> numa_nodes;
};

RocmTopology read_rocm(const File& file) {
  RocmTopology topology;
  std::string section;
  std::vector<int> lines;
  for_each_line(file->text, [&](const std::string& line, int number) {
    if (contains(line, "====")) section = line;
    const std::vector<std::string_view> words = words_of(line);
    if (contains(line, "Numa Node:")) topology.numa_nodes.emplace(words.back());
    if (words.size() < 2 || !words[0].starts_with("GPU") || words[1].starts_with("GPU")) return;
    if (contains(section, "Hops"))
      topology.has_far_pairs |= std::count(words.begin(), words.end(), "2") > 0;
    // A second node's matrix starts again at GPU0.
    if (!contains(section, "Link Type") || words[0] != fmt::format("GPU{}", lines.size()) ||
        lines.size() == kMostRocmGpus)
      return;
    lines.push_back(number);
    std::vector<int>& row = topology.joined.emplace_back();
    for (std::size_t i = 1; i < words.size(); ++i) row.push_back(words[i] == "XGMI" ? 1 : 0);
  });
  for (std::size_t gpu = 0; gpu < lines.size(); ++gpu) {
    if (topology.joined[gpu].size() == lines.size()) continue;
    throw InputError(fmt::format("this row has {} links, and the matrix has {} GPUs",
                                 topology.joined[gpu].size(), lines.size()),
                     "paste the whole matrix, without wrapping its lines", {file, lines[gpu], 1});
  }
  if (lines.empty())
    throw InputError("its matrix of link types has no rows",
                     "paste all that rocm-smi --showtopo prints", {file});
  return topology;
}

}  // namespace

bool is_rocm_topology(std::string_view text) {
  return contains(text, "Link Type between two GPUs");
}

Imported rocm_topology(const File& file) {
  const RocmTopology topology = read_rocm(file);
  std::set<std::int64_t> hives;
  for (const std::vector<int>& row : topology.joined)
    hives.insert(std::count(row.begin(), row.end(), 1) + 1);
  Imported out;
  const std::int64_t gpus = std::ssize(topology.joined);
  const std::int64_t hive = *hives.begin();
  out.set_count("node.gpus", gpus);
  out.set_text("node.scale_up", hive == 1 ? "pcie" : hive == 2 && gpus > 2 ? "bridge" : "mesh");
  if (hive > 1) out.set_count("node.scale_up_domain", hive);
  if (hives.size() > 1)
    out.warnings.emplace_back(
        "its GPUs have different counts of xGMI peers; all are taken to have the fewest");
  if (topology.has_far_pairs && hive == gpus) {
    out.warnings.emplace_back(
        "some pairs are two hops apart, as in an MI250X node, but every pair is taken to have a "
        "link; "
        "use that node's preset, or give node.mesh_links");
  }
  if (topology.numa_nodes.size() == 1) out.set_count("node.sockets", 1);
  out.notes.emplace_back(
      "it names no GPU and no NIC: add gpu.preset or node.preset, and node.nics");
  return out;
}

}  // namespace rackcast::importers
