// Slurm's topology.conf or topology.yaml, as a cluster's size and its NVLink domains.
#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <unordered_set>

#include "import/importers.h"
#include "import/yaml_document.h"
#include "text/codecs.h"
#include "text/lines.h"
#include "text/unicode.h"

namespace rackcast::importers {
namespace {

// In the whole file. A node may be named under several switches.
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
constexpr std::int64_t kMostNames = 1 << 12;  // millions take minutes when instrumented
#else
constexpr std::int64_t kMostNames = 1 << 21;
#endif
constexpr std::size_t kLongestName = 255;
// Quoted: the GPUs of a GB200 or GB300 compute tray, and the trays of an NVL72 rack.
constexpr int kTrayGpus = 4;
constexpr int kMostTrays = 18;

using HostNames = std::vector<std::string>;

// Expands hostlists such as "gpu[01-04,07],rack[1-2]n[1-8]".
class Hostlists {
 public:
  HostNames expand(std::string_view list, const Place& place) {
    place_ = place;
    HostNames all;
    HostNames names{""};
    while (!list.empty()) {
      const std::size_t stop = std::min(list.find_first_of(",[]"), list.size());
      append(names, {std::string(list.substr(0, stop))});
      list.remove_prefix(stop);
      if (list.starts_with('[') || list.starts_with(']')) {
        const std::size_t close = list.find(']');
        if (close == 0 || close == std::string_view::npos) fail("its brackets do not match");
        append(names, numbers(list.substr(1, close - 1), std::ssize(names)));
        list.remove_prefix(close + 1);
        if (!list.empty()) continue;
      }
      left_ -= std::ssize(names);
      if (left_ < 0) too_many();
      if (!names[0].empty()) all.insert(all.end(), names.begin(), names.end());
      names = {""};
      list.remove_prefix(std::min<std::size_t>(list.size(), 1));
    }
    return all;
  }

 private:
  [[noreturn]] void fail(std::string_view why) const {
    throw InputError(fmt::format("this is not a hostlist: {}", why),
                     "write names and ranges, as in gpu[001-016,020],head", place_);
  }
  [[noreturn]] void too_many() const {
    throw InputError(fmt::format("this file names more than {} nodes and switches", kMostNames),
                     "check its ranges", place_);
  }

  HostNames numbers(std::string_view ranges, std::int64_t times) const {
    HostNames all;
    for (const std::string_view range : words_of(ranges, ",")) {
      const std::string_view low = range.substr(0, range.find('-'));
      const std::string_view high = range.substr(range.find('-') + 1);
      const int first = is_digits(low) ? count_of(low, 1 << 30).value_or(-1) : -1;
      const int last = is_digits(high) ? count_of(high, 1 << 30).value_or(-1) : -1;
      if (first < 0 || last < first || low.size() > 10)
        fail(fmt::format("{} is not a rising range of numbers", clipped(range, 40)));
      if ((std::ssize(all) + last - first + 1) * times > left_) too_many();
      for (int n = first; n <= last; ++n) all.push_back(fmt::format("{:0{}}", n, low.size()));
    }
    if (all.empty()) fail("its brackets are empty");
    return all;
  }

  void append(HostNames& names, const HostNames& endings) const {
    if (names.back().size() + endings.back().size() > kLongestName) fail("a name is too long");
    HostNames longer;
    longer.reserve(names.size() * endings.size());
    for (const std::string& name : names) {
      for (const std::string& ending : endings) longer.push_back(name + ending);
    }
    names = std::move(longer);
  }

  Place place_;
  std::int64_t left_ = kMostNames;
};

struct Unit {
  Place place;
  HostNames nodes;
  HostNames switches;
};

struct Topology {
  std::map<std::string, Unit> switches;
  std::map<std::string, Unit> blocks;
  std::set<std::string> ignored;
};

// Slurm's keys are case-insensitive, and it allows spaces round the equals sign.
std::map<std::string, std::string> pairs_of(std::string_view line) {
  std::map<std::string, std::string> pairs;
  const auto pieces = words_of(line, "=");
  for (std::size_t i = 1; i < pieces.size(); ++i) {
    const auto before = words_of(pieces[i - 1]);
    auto after = words_of(pieces[i], " \t\"");
    if (i + 1 < pieces.size() && !after.empty()) after.pop_back();
    if (before.empty()) continue;
    std::string& value = pairs[lowered(before.back())];
    for (const std::string_view word : after) value.append(value.empty() ? "" : ",").append(word);
  }
  return pairs;
}

Topology read_topology(const File& file) {
  Topology topology;
  Hostlists hostlists;
  std::string whole;
  const auto take = [&](const std::string& line, int number) {
    whole += trimmed(std::string_view(line).substr(0, line.find('#')));
    if (whole.ends_with('\\')) return whole.pop_back();
    auto pairs = pairs_of(whole);
    const Place place{file, number, 1};
    if (lowered(whole).starts_with("include ")) {
      throw InputError("this file includes another", "put that file's lines in place of this one",
                       place);
    }
    whole.clear();
    if (pairs.contains("linkspeed")) topology.ignored.insert("LinkSpeed, which has no unit,");
    if (pairs.contains("blocksizes")) topology.ignored.insert("BlockSizes");
    const bool block = pairs.contains("blockname");
    if (!block && !pairs.contains("switchname")) return;
    const std::string name = pairs[block ? "blockname" : "switchname"];
    Unit unit{place, hostlists.expand(pairs["nodes"], place),
              hostlists.expand(pairs["switches"], place)};
    if (!block && !pairs.contains("level") && unit.nodes.empty() && unit.switches.empty())
      throw InputError(fmt::format("the switch {} joins nothing", name),
                       "give it Nodes= or Switches=", place);
    if (!(block ? topology.blocks : topology.switches).emplace(name, std::move(unit)).second)
      throw InputError(fmt::format("{} is declared twice", name), "give each a name of its own",
                       place);
  };
  for_each_line(file->text, take);
  if (!whole.empty()) take("", 0);
  return topology;
}

// Leaves are at level 1.
int level_of(const Topology& topology, const std::string& name, int depth,
             std::map<std::string, int>& levels) {
  if (levels.contains(name)) return levels[name];
  const Unit& unit = topology.switches.at(name);
  if (depth == kDeepestNesting) {
    throw InputError(fmt::format("the switch {} lies under itself, or too deep", name),
                     "make the switches a tree", unit.place);
  }
  int level = 1;
  for (const std::string& child : unit.switches) {
    if (!topology.switches.contains(child)) {
      throw InputError(fmt::format("no line declares the switch {}", child),
                       fmt::format("add SwitchName={} with its nodes, or remove it here", child),
                       unit.place);
    }
    level = std::max(level, 1 + level_of(topology, child, depth + 1, levels));
  }
  return levels[name] = level;
}

std::size_t most_nodes(const std::map<std::string, Unit>& units) {
  std::size_t most = 0;
  for (const auto& [name, unit] : units) most = std::max(most, unit.nodes.size());
  return most;
}

void describe_tree(const Topology& topology, Imported& out) {
  std::map<std::string, int> levels;
  std::map<int, int> counts;
  for (const auto& [name, unit] : topology.switches) ++counts[level_of(topology, name, 0, levels)];
  const auto [height, roots] = *counts.rbegin();
  out.notes.push_back(
      fmt::format("its leaves number {}, with up to {} nodes each, in a tree {} high. Slurm has no "
                  "ports, rails "
                  "or rates, so Rackcast sizes the fabric; set fabric.topology, fabric.switch and "
                  "fabric.oversubscription as it is built",
                  counts[1], most_nodes(topology.switches), height));
  if (height == 1 && roots > 1)
    out.warnings.emplace_back("no switch joins its leaves, and spines are taken to join them");
  if (height < 3) return;
  std::size_t pod = 0;
  for (const auto& [name, unit] : topology.switches) {
    std::size_t under = 0;
    for (const std::string& leaf : unit.switches) under += topology.switches.at(leaf).nodes.size();
    if (levels[name] == 2) pod = std::max(pod, under);
  }
  out.warnings.push_back(fmt::format(
      "a pod holds up to {0} nodes: set fabric.pod_gpus to {0} x the GPUs of a node", pod));
}

void describe_blocks(const Topology& topology, std::size_t nodes, Imported& out) {
  const std::size_t size = most_nodes(topology.blocks);
  if (size > kMostTrays || size < 2) {
    out.notes.push_back(
        fmt::format("its blocks of up to {} nodes are not NVLink racks, and are ignored", size));
    return;
  }
  out.set_count("node.gpus", kTrayGpus);
  out.set_text("node.scale_up", "nvswitch");
  out.set_count("node.scale_up_domain", static_cast<std::int64_t>(size) * kTrayGpus);
  out.warnings.push_back(fmt::format(
      "each block of {} nodes is taken to be an NVLink domain of trays with {} GPUs, as "
      "node.preset = \"gb200-tray\" is; if it is not, remove those keys",
      size, kTrayGpus));
  if (size * topology.blocks.size() != nodes)
    out.warnings.emplace_back("its blocks differ in size; all are taken to be as the largest");
}

// It lists topologies, of which partitions take the first with cluster_default.
Topology read_yaml_topology(const File& file) {
  const Document all = parse_yaml(file);
  int count = 0;
  std::optional<int> chosen;
  for (; all.has(fmt::format("{}.topology", count)); ++count) {
    if (!chosen && all.text(fmt::format("{}.cluster_default", count)) == "true") chosen = count;
  }
  const Document own = all.under(fmt::format("{}.", chosen.value_or(0)));
  Topology topology;
  if (count > 1)
    topology.ignored.insert(fmt::format("every topology but \"{}\"", own.text("topology")));
  Hostlists hostlists;
  const auto names = [&](const std::string& key) {
    const Entry* entry = own.find(key);
    HostNames found;
    if (entry == nullptr) return found;
    for (const Value& list : codec::items_of(entry->value)) {
      for (std::string& name : hostlists.expand(list.text(), entry->place))
        found.push_back(std::move(name));
    }
    return found;
  };
  for (const auto& [list, kind] :
       {std::pair{"block.blocks", "block"}, {"tree.switches", "switch"}}) {
    for (int i = 0; const Entry* name = own.find(fmt::format("{}.{}.{}", list, i, kind)); ++i) {
      Unit unit{name->place, names(fmt::format("{}.{}.nodes", list, i)),
                names(fmt::format("{}.{}.children", list, i))};
      if (!(kind == std::string_view("block") ? topology.blocks : topology.switches)
               .emplace(name->value.text(), std::move(unit))
               .second)
        throw InputError(fmt::format("{} is declared twice", name->value.text()),
                         "give each a name of its own", name->place);
    }
  }
  return topology;
}

Imported describe_topology(const Topology& topology, const File& file) {
  std::unordered_set<std::string_view> nodes;
  std::size_t named = 0;
  for (const auto& [name, unit] : topology.blocks.empty() ? topology.switches : topology.blocks) {
    nodes.insert(unit.nodes.begin(), unit.nodes.end());
    named += unit.nodes.size();
  }
  if (nodes.empty())
    throw InputError("this topology has no nodes", "give a switch or a block its nodes", {file});

  Imported out;
  out.set_count("cluster.nodes", std::ssize(nodes));
  out.notes.emplace_back(
      "every node is taken to be a GPU node of one kind: add node.preset, and lower cluster.nodes "
      "for login, storage and CPU nodes");
  if (named > nodes.size())
    out.notes.emplace_back("a node that is named more than once is counted once");
  if (topology.blocks.empty()) {
    describe_tree(topology, out);
  } else {
    describe_blocks(topology, nodes.size(), out);
  }
  for (const std::string& key : topology.ignored) out.notes.push_back(key + " is ignored");
  return out;
}

}  // namespace

bool is_slurm_topology(std::string_view text) {
  bool found = false;
  for_each_line(text, [&](const std::string& line, int) {
    const std::string first = lowered(trimmed(std::string_view(line).substr(0, line.find('='))));
    found |= first == "switchname" || first == "blockname";
  });
  return found;
}

Imported slurm_topology(const File& file) { return describe_topology(read_topology(file), file); }

bool is_slurm_yaml(std::string_view text) {
  return has_yaml_key(text, "topology", "- ") &&
         (has_yaml_key(text, "block", "- ") || has_yaml_key(text, "tree", "- ") ||
          has_yaml_key(text, "flat", "- "));
}

Imported slurm_yaml(const File& file) { return describe_topology(read_yaml_topology(file), file); }

}  // namespace rackcast::importers
