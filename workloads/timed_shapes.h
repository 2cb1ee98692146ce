// What searches remember of each BlockShape, from which a layout is bounded in a few operations.
// None of it depends on the count of GPUs or on the fabric's taper, so a plan shares it among them.
#pragma once

#include <map>
#include <mutex>

#include "models/parallel/step_floor.h"

namespace rackcast {

// How many of each block the stages of a pipeline hold.
struct StageBlocks {
  using Counts = std::vector<int>;  // by block
  struct Stage {
    Counts own;
    Counts before;  // in the first chunks of the stages before it
  };

  // Does nothing after its first call.
  void count(const Job& job);

  Counts first;
  Counts all;
  std::vector<Stage> stages;  // of those that hold the same blocks, only the last
  std::once_flag counted;
};

struct LayoutScreen {
  Seconds time;
  Joules energy;  // above idle, of all the GPUs in a step
};

// Lock `mutex` around any use.
class TimedShape {
 public:
  // With a `micro_batch`, its blocks are of that size, and its figures a job's share of theirs.
  explicit TimedShape(std::optional<int> micro_batch = {}) : micro_batch_(micro_batch) {}

  // Its blocks, which are then kept.
  Stages& keep_stages(const Job& job);
  // Frees the blocks, which take 100 kB, unless they are kept.
  void shrink();
  // A lower bound on the activations that the first stage holds when its backward pass starts.
  Bytes saved(const Job& job, const StageBlocks& split);
  // Lower bounds on a step. Blocks that have no times yet are timed `with_graphs` if asked, which
  // bounds both ways.
  LayoutScreen screen(const Job& job, const Cluster& cluster, const StageBlocks& split,
                      bool with_graphs);
  // Later screens use these simulated times, which are tighter.
  void remember(const Job& job, const Cluster& cluster, BlockLatencies& latencies);

  std::mutex mutex;

 private:
  struct BlockFloor {
    Seconds passes;
    Seconds way;  // those that a microbatch must finish on its way to a later stage and back
    Joules energy;
  };
  struct Times {
    int gpus = 1;
    double slowest_gpu = 1;
    std::vector<BlockFloor> blocks;
  };
  template <class FloorOf>
  void time_blocks(const Job& job, const Cluster& cluster, FloorOf floor_of);

  Stages& stages(const Job& job);
  Job as_built(Job job) const;
  double share_of(const Job& job) const;

  std::optional<int> micro_batch_;
  std::optional<Stages> stages_;
  bool kept_ = false;
  std::vector<Bytes> saved_;                        // by block
  std::map<std::pair<double, bool>, Times> times_;  // by the GPU's limit, and with CUDA graphs
};

// For one job on one kind of node. Its functions are not thread-safe.
class TimedShapes {
 public:
  using Family = std::array<int, 7>;
  using Split = std::pair<int, int>;

  // The job may be searched with CUDA graphs too.
  void expect_graphs() { expects_graphs_ = true; }
  bool expects_graphs() const { return expects_graphs_; }

  TimedShape& of(const Job& job);
  // Empty if the job's shape stands alone.
  static std::optional<Family> family(const Job& job);
  // Stands for all the shapes that differ only in their microbatch and their ZeRO level. It has a
  // very large microbatch, which takes no more time, energy or memory for each sequence than any.
  TimedShape& family_of(const Job& job);
  // Empty where a block's place in `Stages::blocks` depends on the split.
  static std::optional<Split> split(const Job& job);
  // Null if there is no split.
  StageBlocks* split_of(const Job& job);

 private:
  using Key = std::tuple<BlockShape, bool, MoeDispatcher, bool>;
  std::map<Key, TimedShape> shapes_;
  bool expects_graphs_ = false;
  std::map<Family, TimedShape> families_;
  std::map<Split, StageBlocks> splits_;
};

}  // namespace rackcast
