#include "report/export/topology.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "models/hardware/network.h"
#include "models/hardware/node_paths.h"

namespace rackcast {
namespace {

// Estimated: a rack-sized node has one host for each four-GPU tray.
constexpr int kTrayGpus = 4;

std::string identifier(const FabricGraph& graph, int a_switch) {
  std::string name = graph.name(a_switch);
  std::erase(name, ' ');
  return name;
}

// Consecutive hosts whose NICs go to the same leaves.
struct HostRun {
  int first = 0;
  int last = 0;
  std::map<int, int> cables;  // by leaf
};

std::vector<HostRun> host_runs(const Cluster& cluster, const FabricShape& shape, int host_gpus) {
  std::vector<HostRun> runs;
  for (int host = 0; host < cluster.installed_gpus() / host_gpus; ++host) {
    std::set<int> leaves;
    std::vector<int> ports;
    if (shape.tiers > 0) {
      for (int port = cluster.port_of(host * host_gpus);
           port <= cluster.port_of((host + 1) * host_gpus - 1); ++port) {
        ports.push_back(port);
        leaves.insert(shape.leaf_of(port));
      }
    }
    const auto known = [&](int leaf) { return runs.back().cables.contains(leaf); };
    if (runs.empty() || !std::all_of(leaves.begin(), leaves.end(), known))
      runs.push_back({host, host, {}});
    runs.back().last = host;
    for (const int port : ports) ++runs.back().cables[shape.leaf_of(port)];
  }
  return runs;
}

// Live and dead cables, by the switches that they join.
std::map<std::pair<int, int>, std::array<int, 2>> bundles(const FabricGraph& graph) {
  std::map<std::pair<int, int>, std::array<int, 2>> counts;
  for (const auto& cable : graph.cables())
    ++counts[{cable.lower, cable.upper}].at(cable.alive ? 0 : 1);
  return counts;
}

int site_of_switch(const FabricGraph& graph, int a_switch, int first_of_tier) {
  return (a_switch - first_of_tier) / ((graph.switches() - first_of_tier) / graph.shape().sites);
}

int first_of_top_tier(const FabricGraph& graph) {
  const int tiers = graph.shape().tiers;
  return tiers == 3 ? graph.core(0) : tiers == 2 ? graph.spine(0) : 0;
}

std::string hostlist(std::string_view stem, int first, int last, int width) {
  return first == last ? fmt::format("{}{:0{}}", stem, first, width)
                       : fmt::format("{0}[{1:0{3}}-{2:0{3}}]", stem, first, last, width);
}

class Platform {
 public:
  void vertex(const std::string& xml) { vertices_ += "    " + xml + "\n"; }
  void router(const std::string& id) { vertex(fmt::format(R"(<router id="{}"/>)", id)); }
  void join(const std::string& a, const std::string& b, Bandwidth rate, Seconds latency) {
    links_ += fmt::format(
        R"(    <link id="{}-{}" bandwidth="{:.6g}Bps" latency="{:.6g}s" sharing_policy="SPLITDUPLEX"/>)"
        "\n",
        a, b, rate.value, latency.value);
    routes_ += fmt::format(
        R"(    <route src="{0}" dst="{1}"><link_ctn id="{0}-{1}" direction="UP"/></route>)"
        "\n",
        a, b);
  }
  std::string xml() const {
    return "<?xml version='1.0'?>\n<!DOCTYPE platform SYSTEM \"https://simgrid.org/simgrid.dtd\">\n"
           "<platform version=\"4.1\">\n  <zone id=\"cluster\" routing=\"DijkstraCache\">\n" +
           vertices_ + links_ + routes_ + "  </zone>\n</platform>\n";
  }

 private:
  std::string vertices_, links_, routes_;
};

void add_gpus(const Cluster& cluster, const Network& network, Platform& out) {
  const Node& node = cluster.node;
  const FlopRate speed = std::max(cluster.gpu.fp16_flops, cluster.gpu.fp32_flops);
  for (int gpu = 0; gpu < cluster.installed_gpus(); ++gpu) {
    const std::string name = fmt::format("gpu{}", gpu);
    out.vertex(fmt::format(R"(<host id="{}" speed="{:.6g}f"/>)", name,
                           speed.value * network.gpu_speed(gpu)));
    const auto star = [&](std::string_view hub, int size, Bandwidth rate) {
      if (gpu % size == 0) out.router(fmt::format("{}{}", hub, gpu / size));
      out.join(name, fmt::format("{}{}", hub, gpu / size), rate, {});
    };
    if (node.scale_up == ScaleUp::kMesh) {
      for (int place = 0; place < gpu % node.gpus; ++place) {
        const double share = mesh_share(node, gpu % node.gpus, place);
        if (share > 0)
          out.join(name, fmt::format("gpu{}", gpu - gpu % node.gpus + place),
                   node.scale_up_bandwidth * share, {});
      }
    } else if (node.scale_up_domain > 1) {
      star("nvlink", node.scale_up_domain, node.scale_up_bandwidth);
    }
    if (node.scale_up_domain < node.domain_gpus()) star("pcie", node.gpus, node.pcie_bandwidth());
  }
}

}  // namespace

std::string fabric_dot(const Cluster& cluster) {
  const FabricGraph graph(cluster);
  std::string out =
      "graph fabric {\n  rankdir=BT;\n  ranksep=1.5;\n  splines=line;\n  node [shape=box];\n  edge "
      "[tailport=n, headport=s];\n";
  if (cluster.fabric.planes > 1)
    out += fmt::format("  label=\"The first of {} planes\";\n", cluster.fabric.planes);
  const auto edge = [&](const std::string& a, const std::string& b, int live, int dead) {
    out += fmt::format("  {} -- {} [tooltip=\"{} cables up, {} down\"{}];\n", a, b, live, dead,
                       dead > 0 ? ", color=red, style=dashed, penwidth=2" : ", color=gray60");
  };
  for (int s = 0; s < graph.switches(); ++s) {
    out += fmt::format("  {} [label=\"{}\"{}];\n", identifier(graph, s), graph.name(s),
                       graph.alive(s) ? "" : ", color=red, style=dashed");
  }
  for (const HostRun& run : host_runs(cluster, graph.shape(), cluster.node.gpus)) {
    out += fmt::format("  nodes{} [label=\"{}\", style=filled];\n", run.first,
                       run.first == run.last ? fmt::format("node {}", run.first)
                                             : fmt::format("nodes {} to {}", run.first, run.last));
    for (const auto& [leaf, count] : run.cables)
      edge(fmt::format("nodes{}", run.first), identifier(graph, leaf), count, 0);
  }
  for (const auto& [ends, counts] : bundles(graph)) {
    const bool switch_down = !graph.alive(ends.first) || !graph.alive(ends.second);
    if (!switch_down)
      edge(identifier(graph, ends.first), identifier(graph, ends.second), counts[0], counts[1]);
    if (switch_down)
      out += fmt::format("  {} -- {} [style=invis];\n", identifier(graph, ends.first),
                         identifier(graph, ends.second));
  }
  for (int top = first_of_top_tier(graph), s = top; graph.shape().sites > 1 && s < graph.switches();
       ++s) {
    out += fmt::format("  {} -- site{} [color=gray60];\n", identifier(graph, s),
                       site_of_switch(graph, s, top));
  }
  for (int site = 0; graph.shape().sites > 1 && site < graph.shape().sites; ++site) {
    out += fmt::format("  site{} -- wan [penwidth=2];\n", site);
  }
  return out + "}\n";
}

// Slurm's tree gives a node one parent, so a row of rail leaves stands as one switch.
namespace {

// A switch, or a block.
struct SlurmUnit {
  std::string name;
  std::string members;  // a hostlist
  bool of_switches = false;
};

struct SlurmUnits {
  int block_size = 0;  // zero for a tree
  std::vector<SlurmUnit> all = {};
};

SlurmUnits slurm_units(const Cluster& cluster) {
  const Node& node = cluster.node;
  const int host_gpus = node.gpus > 16 && node.gpus % kTrayGpus == 0 ? kTrayGpus : node.gpus;
  const int hosts = cluster.installed_gpus() / host_gpus;
  const auto width = static_cast<int>(std::to_string(hosts - 1).size());
  SlurmUnits units;
  if (const int size = node.domain_gpus() / host_gpus; size > 1) {
    for (int first = 0; first < hosts; first += size)
      units.all.push_back({fmt::format("block{}", first / size),
                           hostlist("node", first, std::min(first + size, hosts) - 1, width)});
    units.block_size = size;
    return units;
  }
  const FabricShape shape = fabric_shape(cluster);
  std::map<int, std::pair<int, int>> pods;  // the first and last run of each
  for (int index = 0; const HostRun& run : host_runs(cluster, shape, host_gpus)) {
    units.all.push_back(
        {fmt::format("leaf{}", index), hostlist("node", run.first, run.last, width)});
    const int pod = run.cables.empty() ? 0 : shape.pod_of_leaf(run.cables.begin()->first);
    pods.try_emplace(pod, index, index).first->second.second = index;
    ++index;
  }
  if (pods.rbegin()->second.second == 0) return units;
  for (int index = 0; const auto& [pod, runs] : pods)
    units.all.push_back(
        {fmt::format("spine{}", index++), hostlist("leaf", runs.first, runs.second, 1), true});
  if (pods.size() > 1)
    units.all.push_back({"core", hostlist("spine", 0, static_cast<int>(pods.size()) - 1, 1), true});
  return units;
}

}  // namespace

std::string slurm_topology(const Cluster& cluster) {
  const auto [size, units] = slurm_units(cluster);
  std::string out =
      size > 0
          ? "# One block for each NVLink domain. In slurm.conf: TopologyPlugin=topology/block\n"
          : "# One switch for each set of nodes that share their leaves. In slurm.conf: "
            "TopologyPlugin=topology/tree\n";
  for (const SlurmUnit& unit : units)
    out += fmt::format("{}Name={} {}={}\n", size > 0 ? "Block" : "Switch", unit.name,
                       unit.of_switches ? "Switches" : "Nodes", unit.members);
  return size > 0 ? out + fmt::format("BlockSizes={}\n", size) : out;
}

std::string slurm_topology_yaml(const Cluster& cluster) {
  const auto [size, units] = slurm_units(cluster);
  std::string out =
      "---\n- topology: default\n  cluster_default: true\n" +
      (size > 0 ? fmt::format("  block:\n    block_sizes:\n      - {}\n    blocks:\n", size)
                : "  tree:\n    switches:\n");
  for (const SlurmUnit& unit : units)
    out += fmt::format("      - {}: {}\n        {}: {}\n", size > 0 ? "block" : "switch", unit.name,
                       unit.of_switches ? "children" : "nodes", unit.members);
  return out;
}

std::string simgrid_platform(const Cluster& cluster) {
  const FabricGraph graph(cluster);
  const Network network(cluster, true);
  Platform out;
  add_gpus(cluster, network, out);
  if (graph.shape().tiers == 0) return out.xml();

  // The planes stand as one, and only the first has faults.
  const int sound_planes = cluster.fabric.planes - 1;
  const auto works = [&](int a_switch) { return sound_planes > 0 || graph.alive(a_switch); };
  // A path between nodes has about four links, which share the latency of one hop.
  const Seconds latency = cluster.network_link.hop / 4;
  for (int s = 0; s < graph.switches(); ++s) out.router(identifier(graph, s));
  for (int gpu = 0; gpu < cluster.installed_gpus(); ++gpu) {
    const int port = cluster.port_of(gpu);
    const std::string nic = fmt::format("nic{}", port);
    if (gpu == 0 || port != cluster.port_of(gpu - 1)) {
      out.router(nic);
      const Bandwidth rate =
          cluster.port_speed() *
          (network.capacity({LinkType::kNic, true, port}) / cluster.usable_port_speed());
      const int leaf = graph.shape().leaf_of(port);
      if (rate > Bandwidth{} && works(leaf)) out.join(nic, identifier(graph, leaf), rate, latency);
    }
    out.join(fmt::format("gpu{}", gpu), nic, cluster.node.pcie_bandwidth(), {});
  }
  for (const auto& [ends, counts] : bundles(graph)) {
    const int live = counts[0] + sound_planes * (counts[0] + counts[1]);
    if (live == 0) continue;
    out.join(identifier(graph, ends.first), identifier(graph, ends.second),
             cluster.link_speed() * live, latency);
  }
  if (graph.shape().sites == 1) return out.xml();
  out.router("wan");
  for (int site = 0; site < graph.shape().sites; ++site) {
    out.router(fmt::format("site{}", site));
    out.join(fmt::format("site{}", site), "wan", cluster.fabric.site_bandwidth,
             cluster.fabric.site_latency / 2);
  }
  for (int top = first_of_top_tier(graph), s = top; s < graph.switches(); ++s) {
    if (!works(s)) continue;
    out.join(identifier(graph, s), fmt::format("site{}", site_of_switch(graph, s, top)),
             cluster.fabric.site_bandwidth, latency);
  }
  return out.xml();
}

}  // namespace rackcast
