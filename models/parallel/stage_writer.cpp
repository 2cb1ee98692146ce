#include "models/parallel/stage_writer.h"

#include <algorithm>
#include <map>
#include <utility>

#include "models/parallel/memory.h"
#include "models/parallel/storage_flows.h"

namespace rackcast {

StageWriter::StageWriter(StepGraph& step, int stage, std::span<const sim::ResourceId> sms,
                         Handoffs& handoffs)
    : step_(step),
      job_(step.job),
      stage_(stage),
      first_lane_(stage * step.lanes_of_stage()),
      handoffs_(handoffs),
      lanes_(step.lanes_of_stage()) {
  for (int lane = first_lane_; LaneState & state : lanes_) {
    state.sms = step_.graph.add_load({{{sms[lane++], 1}}, {}});
  }
  for (int index = stage; index < job_.chunks(); index += job_.parallel.pp) {
    Chunk& chunk = chunks_.emplace_back();
    chunk.index = index;
    for (const Bucket& bucket : buckets_of(job_, step_.stages, index))
      chunk.buckets.push_back({bucket, &collectives_of(bucket.parameters)});
  }
}

const StageWriter::Collectives& StageWriter::collectives_of(Parameters parameters) {
  for (const Collectives& known : collectives_) {
    if (known.parameters == parameters) return known;
  }
  return collectives_.emplace_front(Collectives{
      parameters,
      collective_template(gather_weights(job_, parameters)),
      {job_.shards_within_step() ? collective_template(reduce_gradients(job_, parameters, false))
                                 : TaskTemplate{},
       collective_template(reduce_gradients(job_, parameters, true))}});
}

void StageWriter::write(int microbatches) {
  write_optimizer();
  const Parallel& parallel = job_.parallel;
  for (const Pass& pass :
       stage_passes(parallel.schedule, stage_, {parallel.pp, parallel.vpp, microbatches})) {
    write_pass(pass, microbatches);
  }
  if (job_.software.overlap_dp || job_.shards_within_step()) return;
  for (const Chunk& chunk : chunks_) {
    for (const BucketState& state : chunk.buckets) write_collectives(state.collectives->reduce[1]);
  }
}

// The optimizer step, and the all-gather of the updated weights.
void StageWriter::write_optimizer() {
  double parameters = 0;
  for (const Chunk& chunk : chunks_) {
    parameters +=
        sharded_parameters(job_, step_.stages.parameters(step_.stages.chunks[chunk.index]));
  }
  std::map<const BlockLatencies*, std::uint32_t> tags;
  for (int lane = 0; lane < std::ssize(lanes_); ++lane) {
    const BlockLatencies* latencies = step_.lanes[first_lane_ + lane].pricing;
    const auto [tag, fresh] = tags.try_emplace(latencies);
    if (fresh) {
      tag->second = step_.add_label(Label::Kind::kPass, "optimizer", Activity::kOptimizer);
      step_.labels.back().cost = latencies->optimizer(parameters);
    }
    enqueue(lane, {step_.labels[tag->second].cost.duration, 0, sim::kNone, tag->second}, -1);
  }

  if (job_.shards_within_step() && job_.parallel.zero == 3) return;
  for (Chunk& chunk : chunks_) {
    for (BucketState& state : chunk.buckets)
      state.gathered = write_collectives(state.collectives->gather);
  }
  if (!job_.gathers_beside_passes()) await(collectives_done_);
}

void StageWriter::write_pass(const Pass& pass, int microbatches) {
  const Parallel& parallel = job_.parallel;
  const Phase has_gradients = parallel.splits_backward() ? Phase::kWeights : Phase::kBackward;
  const bool last = pass.microbatch == microbatches - 1;
  const bool sharded = job_.shards_within_step();
  const bool gathers = sharded && parallel.zero == 3;
  const bool reduces =
      pass.phase == has_gradients && (sharded || (last && job_.software.overlap_dp));
  const bool first_use = pass.phase == Phase::kForward && pass.microbatch == 0;

  Chunk& chunk = chunks_[pass.chunk];
  if (gathers || reduces || first_use) {
    write_by_bucket(pass, gathers, reduces, last);
  } else {
    const int blocks = static_cast<int>(step_.stages.chunks[chunk.index].size());
    write_piece(pass, {0, blocks, {}}, chunk.passes[pass.phase], true);
  }
  write_sends(pass);
}

// A pass that waits for weights, or starts gradient reductions, is split at bucket boundaries.
void StageWriter::write_by_bucket(const Pass& pass, bool gathers, bool reduces, bool last) {
  std::vector<BucketState>& buckets = chunks_[pass.chunk].buckets;
  const bool forward = pass.phase == Phase::kForward;
  const bool overlap = job_.software.overlap_dp;
  const auto nth = [&](std::size_t i) -> BucketState& {
    return buckets[forward ? i : buckets.size() - 1 - i];
  };
  // The backward pass skips its first gather: the forward pass has just used those weights.
  const auto gather = [&](std::size_t i) {
    if (gathers && i < buckets.size() && (forward || i > 0)) {
      nth(i).gathered = write_collectives(nth(i).collectives->gather);
    }
  };
  if (overlap) gather(0);
  for (std::size_t i = 0; i < buckets.size(); ++i) {
    gather(overlap ? i + 1 : i);
    BucketState& state = nth(i);
    await(std::exchange(state.gathered, sim::kNone));
    write_piece(pass, state.bucket, state.passes[pass.phase], i == 0);
    if (!reduces) continue;
    const sim::TaskId reduced = write_collectives(state.collectives->reduce.at(last ? 1 : 0));
    if (!overlap) await(reduced);
  }
}

void StageWriter::write_piece(const Pass& pass, const Bucket& blocks, PassTemplate& prototype,
                              bool first_of_pass) {
  if (prototype.empty())
    prototype = pass_tasks(step_, chunks_[pass.chunk].index, pass.phase, blocks);
  const bool forward = pass.phase == Phase::kForward;
  const int boundary = chunks_[pass.chunk].index - (forward ? 1 : 0);
  const bool receives = first_of_pass && pass.phase != Phase::kWeights && boundary >= 0 &&
                        boundary < job_.chunks() - 1;
  for (int lane = 0; lane < std::ssize(lanes_); ++lane) {
    const auto first = static_cast<sim::TaskId>(step_.graph.tasks().size());
    const PassTasks& tasks = prototype[lane];
    if (!tasks.beside.empty()) enqueue(lane, {}, pass.microbatch);
    for (const sim::Task& flow : tasks.beside)
      step_.graph.order(first, place(step_.graph.add(flow), lane, pass.microbatch));
    const sim::TaskId kernels =
        enqueue(lane, {{}, tasks.work, lanes_[lane].sms, tasks.tag}, pass.microbatch);
    for (sim::TaskId flow = first + 1; flow < kernels; ++flow) lanes_[lane].waits.push_back(flow);
    for (const sim::Task& task : tasks.after) enqueue(lane, task, pass.microbatch);
    if (receives) handoffs_.at(boundary, forward, pass.microbatch, lane).receiver = first;
  }
}

void StageWriter::write_sends(const Pass& pass) {
  const bool forward = pass.phase == Phase::kForward;
  const int boundary = chunks_[pass.chunk].index - (forward ? 0 : 1);
  if (pass.phase == Phase::kWeights || boundary < 0 || boundary == job_.chunks() - 1) return;
  std::vector<Send>& sends = sends_.at(forward ? 0 : 1);
  if (sends.empty()) sends = send_template(boundary_activations(job_), forward ? 1 : -1);
  for (auto send = sends.begin(); send != sends.end();) {
    const int lane = send->lane;
    Handoffs::Handoff& handoff = handoffs_.at(boundary, forward, pass.microbatch, lane);
    handoff.first_send = static_cast<sim::TaskId>(step_.graph.tasks().size());
    int count = 0;
    for (; send != sends.end() && send->lane == lane; ++send, ++count) {
      const sim::TaskId task =
          place(step_.graph.add(send->stream, send->task), lane, pass.microbatch);
      step_.graph.order(lanes_[lane].stream.last, task);
      if (!job_.software.overlap_pp) lanes_[lane].waits.push_back(task);
    }
    handoffs_.set_sends(handoff, count);
  }
}

// Runs the collectives once every lane has got this far. Returns their end, or kNone.
sim::TaskId StageWriter::write_collectives(const TaskTemplate& prototype) {
  if (prototype.empty()) return sim::kNone;
  const sim::TaskId reached = lanes_reached();
  for (const auto& [flows, own_stream] : prototype) {
    scratch_.clear();
    for (const sim::Task& flow : flows) {
      scratch_.push_back(place(step_.graph.add(flow), 0, -1));
      step_.graph.order(reached, scratch_.back());
      step_.graph.order(collectives_done_, scratch_.back());
      if (own_stream) step_.graph.order(replicas_done_, scratch_.back());
    }
    (own_stream ? replicas_done_ : collectives_done_) = step_.graph.join(scratch_);
  }
  return collectives_done_;
}

sim::TaskId StageWriter::lanes_reached() {
  scratch_.clear();
  for (const LaneState& lane : lanes_) scratch_.push_back(lane.stream.last);
  return step_.graph.join(scratch_);
}

void StageWriter::await(sim::TaskId task) {
  if (task == sim::kNone) return;
  for (LaneState& lane : lanes_) lane.waits.push_back(task);
}

sim::TaskId StageWriter::finished() {
  const sim::TaskId reached = lanes_reached();
  if (collectives_done_ == sim::kNone) return reached;
  if (replicas_done_ == sim::kNone) return step_.graph.join(std::array{reached, collectives_done_});
  return step_.graph.join(std::array{reached, collectives_done_, replicas_done_});
}

sim::TaskId StageWriter::swap_embedding_gradients(sim::TaskId after, int shift) {
  const Bytes size = bytes_per_parameter(job_).gradients * embedding_parameters(job_);
  std::vector<sim::TaskId> sends;
  for (const Send& send : send_template(size, shift)) {
    sends.push_back(place(step_.graph.add(send.task), send.lane, -1));
    step_.graph.order(after, sends.back());
  }
  return step_.graph.join(sends);
}

sim::TaskId StageWriter::load_next_batch(int microbatches) {
  sim::Task flow = input_flow(job_, step_.cluster, microbatches, step_.graph);
  flow.tag = step_.add_label(Label::Kind::kDataFlow, "next batch", Activity::kInput);
  return place(step_.graph.add(flow), 0, -1);
}

void StageWriter::end_at(sim::TaskId barrier) {
  const std::uint32_t tag = step_.add_label(Label::Kind::kEnd, "end", Activity::kBubble);
  await(barrier);
  for (int lane = 0; lane < std::ssize(lanes_); ++lane) enqueue(lane, {{}, 0, sim::kNone, tag}, -1);
}

StageWriter::TaskTemplate StageWriter::collective_template(
    const std::vector<DataCollective>& collectives) {
  TaskTemplate prototype;
  for (const DataCollective& collective : collectives) {
    const auto& [groups, message] = collective;
    const std::uint32_t tag =
        step_.add_label(Label::Kind::kDataFlow, name_of(message.op), Activity::kDp);
    step_.labels[tag].message = message;
    step_.labels[tag].groups = groups;
    auto& flows =
        prototype.emplace_back(CollectiveTasks{{}, has_own_stream(collective, job_)}).flows;
    for (const Transfer& t : step_.traffic.plan(stage_, groups, message, Coupling::kGroup)) {
      flows.push_back({t.delay, t.work.value, step_.traffic.load_of(*t.route), tag});
    }
  }
  return prototype;
}

std::vector<StageWriter::Send> StageWriter::send_template(Bytes size, int shift) {
  const std::uint32_t tag = step_.add_label(
      Label::Kind::kSend, shift > 0 ? "send forward" : "send backward", Activity::kPp);
  Label& label = step_.labels[tag];
  label.message = {Collective::kSendRecv, size};
  label.shift = shift;
  const Groups pipeline{job_.stage_ranks(), job_.parallel.pp};
  const std::vector<Transfer> transfers =
      step_.traffic.plan(stage_, pipeline, label.message, Coupling::kRank, shift);
  std::vector<Send> sends;
  for (const Transfer& t : transfers) {
    const auto rank = static_cast<int>(t.route - transfers.front().route);
    sends.push_back(
        {step_.twins.of_lane(rank / step_.ranks.lane),
         {t.delay + job_.stack.pipeline_sync, t.work.value, step_.traffic.load_of(*t.route), tag}});
  }
  return sends;
}

sim::TaskId StageWriter::enqueue(int lane, const sim::Task& task, int microbatch) {
  LaneState& state = lanes_[lane];
  const sim::TaskId id = place(step_.graph.add(state.stream, task), lane, microbatch);
  for (const sim::TaskId wait : state.waits) step_.graph.order(wait, id);
  state.waits.clear();
  return id;
}

sim::TaskId StageWriter::place(sim::TaskId task, int lane, int microbatch) {
  step_.places.resize(task);
  step_.places.push_back({first_lane_ + lane, microbatch});
  return task;
}

}  // namespace rackcast
