// Writes one pipeline stage's tasks into a step, for all its lanes at once.
#pragma once

#include <list>

#include "models/parallel/data_parallel.h"
#include "models/parallel/handoffs.h"
#include "models/parallel/pass_tasks.h"
#include "models/parallel/schedule.h"
#include "models/parallel/step_graph.h"

namespace rackcast {

class StageWriter {
 public:
  StageWriter(StepGraph& step, int stage, std::span<const sim::ResourceId> sms, Handoffs& handoffs);

  void write(int microbatches);
  // A task that ends when the stage has no more to do.
  sim::TaskId finished();
  sim::TaskId swap_embedding_gradients(sim::TaskId after, int shift);
  // The data loaders prefetch one step ahead, so the next step waits for this task.
  sim::TaskId load_next_batch(int microbatches);
  void end_at(sim::TaskId barrier);

 private:
  struct LaneState {
    sim::Stream stream;
    sim::LoadId sms = sim::kNone;
    std::vector<sim::TaskId> waits;  // what its next task depends on
  };
  // Tasks ready to be added: each flow's, for each of some collectives.
  struct CollectiveTasks {
    std::vector<sim::Task> flows;
    bool own_stream = false;
  };
  using TaskTemplate = std::vector<CollectiveTasks>;
  // Those of all the buckets with these parameters.
  struct Collectives {
    Parameters parameters;
    TaskTemplate gather;
    std::array<TaskTemplate, 2> reduce;  // before the last microbatch, and after it
  };
  using PassTemplate = std::vector<PassTasks>;  // by lane
  struct BucketState {
    Bucket bucket;
    const Collectives* collectives = nullptr;
    EnumArray<Phase, PassTemplate> passes = {};
    sim::TaskId gathered = sim::kNone;
  };
  struct Chunk {
    int index = 0;  // in the whole pipeline
    std::vector<BucketState> buckets;
    EnumArray<Phase, PassTemplate> passes;
  };
  struct Send {
    int lane = 0;
    sim::Task task;
    sim::Stream stream = {};
  };

  void write_optimizer();
  void write_pass(const Pass& pass, int microbatches);
  void write_by_bucket(const Pass& pass, bool gathers, bool reduces, bool last);
  void write_piece(const Pass& pass, const Bucket& blocks, PassTemplate& prototype,
                   bool first_of_pass);
  void write_sends(const Pass& pass);
  sim::TaskId write_collectives(const TaskTemplate& prototype);
  void await(sim::TaskId task);

  const Collectives& collectives_of(Parameters parameters);
  TaskTemplate collective_template(const std::vector<DataCollective>& collectives);
  std::vector<Send> send_template(Bytes size, int shift);

  sim::TaskId enqueue(int lane, const sim::Task& task, int microbatch);
  sim::TaskId place(sim::TaskId task, int lane, int microbatch);
  sim::TaskId lanes_reached();

  StepGraph& step_;
  const Job& job_;
  int stage_;
  int first_lane_;
  Handoffs& handoffs_;
  std::vector<LaneState> lanes_;
  std::vector<Chunk> chunks_;
  std::list<Collectives> collectives_;
  std::array<std::vector<Send>, 2> sends_;     // forward, backward: one for each flow
  sim::TaskId collectives_done_ = sim::kNone;  // data-parallel collectives run one at a time
  sim::TaskId replicas_done_ = sim::kNone;     // but hybrid sharding all-reduces on a second stream
  std::vector<sim::TaskId> scratch_;
};

}  // namespace rackcast
