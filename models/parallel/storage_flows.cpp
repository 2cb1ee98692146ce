#include "models/parallel/storage_flows.h"

#include "models/parallel/memory.h"
#include "models/parallel/ranks.h"
#include "sim/engine.h"

namespace rackcast {
namespace {

// Estimated: what a file system's client gets of its NICs' rate, and the share of host memory that
// a snapshot may take beside the page cache and the data loaders.
constexpr double kStorageNicEfficiency = 0.8;
constexpr double kSnapshotShare = 0.75;

class StoragePath {
 public:
  explicit StoragePath(sim::TaskGraph& graph) : graph_(graph) {}

  StoragePath& over(Bandwidth capacity, double share = 1) {
    if (share > 0) load_.demands.push_back({graph_.add_resource(capacity.value), share});
    return *this;
  }
  // To or from the file system, on this many nodes.
  StoragePath& over_storage(const Cluster& cluster, Bandwidth file_system, double nodes,
                            double share = 1) {
    if (cluster.storage.shared) {
      over(cluster.node.storage_nic_speed * cluster.node.storage_nics * nodes *
               kStorageNicEfficiency,
           share);
    }
    return over(file_system, share);
  }
  StoragePath& over_pcie(const Cluster& cluster, int gpus) {
    return over(cluster.node.host_bandwidth * cluster.pcie_link.efficiency * gpus);
  }

  sim::Task carrying(Bytes size) { return {{}, size.value, graph_.add_load(load_)}; }

 private:
  sim::TaskGraph& graph_;
  sim::Load load_;
};

// The first epoch fills the cache, and later ones read from it as much as it holds.
double cached_share(const Job& job, const Cluster& cluster, int nodes) {
  const Training& training = job.training;
  if (!cluster.storage.local_cache || !cluster.storage.shared || training.dataset_size <= Bytes{})
    return 0;
  const double held = std::min(cluster.node.local_disk * nodes / training.dataset_size, 1.0);
  if (training.tokens <= 0) return held;
  const double epochs =
      training.sample_size * (training.tokens / training.seq_len) / training.dataset_size;
  return held * std::max(1 - 1 / epochs, 0.0);
}

}  // namespace

// One rank of each replica reads, in the first stage.
sim::Task input_flow(const Job& job, const Cluster& cluster, int microbatches,
                     sim::TaskGraph& graph) {
  const Node& node = cluster.node;
  const int nodes = std::min(job.dp(), ceil_div(job.stage_ranks(), node.gpus));
  const double cached = cached_share(job, cluster, nodes);
  // Copies of the job share the file system, and copies on one node share its disks and CPU cores.
  const int copies = job.training.copies;
  const double hosts =
      1.0 * nodes / std::clamp(node.gpus * cluster.instances / job.training.gpus, 1, copies);
  StoragePath path(graph);
  if (job.training.load_time > Seconds{})
    path.over(job.training.sample_size * job.training.global_batch / job.training.load_time);
  return path.over_storage(cluster, cluster.storage.read_bandwidth / copies, hosts, 1 - cached)
      .over(node.local_disk_bandwidth * hosts, cached)
      .over(job.training.decode_rate * node.cpu_cores * hosts)
      .over_pcie(cluster, job.dp())
      .carrying(job.training.sample_size * job.dp() * job.parallel.micro_batch * microbatches);
}

CheckpointCost simulate_checkpoint(const Job& job, const Cluster& cluster, const SavedState& state,
                                   bool asynchronous) {
  const int copies = state.copies;
  const int writers = job.training.gpus / copies;
  const int all_nodes = ceil_div(job.training.gpus, cluster.node.gpus);
  const int nodes =
      std::max(ceil_div(writers, cluster.node.gpus), std::min(job.parallel.pp, all_nodes));
  const Storage& storage = cluster.storage;

  CheckpointCost cost;
  cost.size = state.size;
  cost.asynchronous =
      asynchronous && cost.size <= cluster.node.host_memory * nodes * kSnapshotShare;
  sim::TaskGraph graph;
  sim::Stream stream;
  StoragePath write(graph);
  write.over_storage(cluster, storage.write_bandwidth, nodes);
  if (cost.asynchronous) {
    graph.add(stream, StoragePath(graph).over_pcie(cluster, writers).carrying(cost.size));
  } else {
    write.over_pcie(cluster, writers);
  }
  const sim::TaskId written = graph.add(stream, write.carrying(cost.size));
  const sim::TaskId reloaded =
      graph.add(stream, StoragePath(graph)
                            .over_storage(cluster, storage.read_bandwidth, all_nodes)
                            .over_pcie(cluster, job.training.gpus)
                            .carrying(cost.size * copies));
  const sim::Timeline timeline = sim::simulate(graph);
  cost.stall = timeline.end.front();
  cost.write = timeline.end[written];
  cost.reload = timeline.end[reloaded] - cost.write;
  return cost;
}

}  // namespace rackcast
