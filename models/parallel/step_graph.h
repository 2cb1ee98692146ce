// The second level of simulation: a training step as tasks, for any set of ranks.
//
// A step runs from one gradient-norm barrier to the next: the optimizer, the gathering of the new
// weights, every pass, the reduction of the gradients, and the loading of the next batch. Nothing
// crosses that barrier, so its length is the period of the steady state.
#pragma once

#include "models/parallel/paced_traffic.h"
#include "models/parallel/twins.h"

namespace rackcast {

// What a task is. Its `tag` indexes these.
struct Label {
  enum class Kind { kPass, kPassFlow, kSend, kDataFlow, kEnd, kPacedFlow };
  Kind kind = Kind::kPass;
  std::string_view name;
  Activity activity = Activity::kCompute;
  // Of a pass, or a part of one.
  PassCost cost;
  Phase phase = Phase::kForward;
  int chunk = -1;
  std::span<const int> blocks;
  // Of a send or a collective.
  Message message = {};
  Groups groups = {};
  int shift = 0;  // stages that a send goes on

  bool on_compute_stream() const {
    return kind == Kind::kPass || kind == Kind::kPassFlow || kind == Kind::kEnd;
  }
};

struct TaskPlace {
  int lane = -1;  // -1 for a join; the stage's first lane for a data-parallel flow
  int microbatch = -1;
};

// The capacity of a GPU's SMs as a resource. Work on it is in picoseconds of the whole GPU.
inline constexpr double kSmCapacity = 1e12;

// About how many tasks a step has.
double task_estimate(const Job& job, RankSet ranks, int microbatches);

// Cannot be copied or moved: its members hold references to each other, the job and the cluster.
class StepGraph {
 public:
  // Places the ranks on GPUs and sets up each lane's latencies. add_step() adds the tasks.
  StepGraph(const Job& of_job, const Cluster& on_cluster, bool all_ranks);
  StepGraph(const Job& of_job, Stages its_stages, const Cluster& on_cluster, bool all_ranks);
  StepGraph(const StepGraph&) = delete;
  StepGraph& operator=(const StepGraph&) = delete;
  ~StepGraph() = default;

  // Lays the routes of the sends and the data-parallel collectives, if that is not yet done.
  void lay_routes();
  // Keeps one of each set of lanes and flows that nothing tells apart. It comes before add_step().
  // `at_least` is as in fold_twins().
  void fold(const std::function<void(int)>& at_least = {});
  // About how many tasks add_step() would add. It comes after lay_routes().
  double tasks_for(int microbatches);
  // Replaces the step that was added before, if any.
  void add_step(int microbatches);

  // Those that are played.
  int lanes_of_stage() const { return static_cast<int>(lanes.size()) / job.parallel.pp; }
  PacedTraffic& paced();

  std::uint32_t add_label(Label::Kind kind, std::string_view name, Activity activity) {
    Label& label = labels.emplace_back();
    label.kind = kind;
    label.name = name;
    label.activity = activity;
    return static_cast<std::uint32_t>(labels.size() - 1);
  }

  const Label* label_of(sim::TaskId task) const {
    const std::uint32_t tag = graph.tasks()[task].tag;
    return tag == sim::kNone ? nullptr : &labels[tag];
  }

  const Job& job;
  const Cluster& cluster;
  const Stages stages;
  const Network network;
  const RankMap map;
  const RankSet ranks;
  sim::TaskGraph graph;
  Traffic traffic;
  PassLatencies prices;
  std::vector<Lane> lanes;  // stage by stage
  std::vector<Label> labels;
  std::vector<TaskPlace> places;  // by task
  Twins twins;

 private:
  std::vector<sim::ResourceId> sms_;  // by lane
  std::optional<PacedTraffic> paced_;
};

}  // namespace rackcast
