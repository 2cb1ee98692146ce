#include "models/parallel/stage_writer.h"

#include <algorithm>
#include <map>
#include <utility>

#include "models/parallel/memory.h"
#include "models/parallel/storage_flows.h"

namespace rackcast {
namespace {

Label flow_label(Label::Kind kind, std::string_view name, Activity activity) {
  Label label;
  label.kind = kind;
  label.name = name;
  label.activity = activity;
  return label;
}

}  // namespace

StageWriter::StageWriter(StepGraph& step, int stage, std::span<const sim::ResourceId> sms,
                         Handoffs& handoffs)
    : step_(step),
      job_(step.job),
      stage_(stage),
      first_lane_(stage * step.ranks.lanes()),
      handoffs_(handoffs),
      lanes_(step.ranks.lanes()) {
  for (int lane = first_lane_; LaneState & state : lanes_) {
    state.sms = step_.graph.add_load({{{sms[lane++], 1}}, {}});
  }
  for (int index = stage; index < job_.chunks(); index += job_.parallel.pp) {
    Chunk& chunk = chunks_.emplace_back();
    chunk.index = index;
    for (const Bucket& bucket : buckets_of(job_, step_.stages, index)) {
      BucketState& state = chunk.buckets.emplace_back();
      state.bucket = bucket;
      state.gather = collective_template(gather_weights(job_, bucket.parameters));
      state.reduce[1] = collective_template(reduce_gradients(job_, bucket.parameters, true));
      if (job_.shards_within_step()) {
        state.reduce[0] = collective_template(reduce_gradients(job_, bucket.parameters, false));
      }
    }
  }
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
    for (const BucketState& state : chunk.buckets) write_collectives(state.reduce[1]);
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
  for (int lane = 0; lane < step_.ranks.lanes(); ++lane) {
    const BlockLatencies* latencies = step_.lanes[first_lane_ + lane].pricing;
    const auto [tag, fresh] = tags.try_emplace(latencies);
    if (fresh) {
      Label label = flow_label(Label::Kind::kPass, "optimizer", Activity::kOptimizer);
      label.cost = latencies->optimizer(parameters);
      tag->second = add_label(label);
    }
    enqueue(lane, {step_.labels[tag->second].cost.duration, 0, sim::kNone, tag->second}, -1);
  }

  if (job_.shards_within_step() && job_.parallel.zero == 3) return;
  for (Chunk& chunk : chunks_) {
    for (BucketState& state : chunk.buckets) state.gathered = write_collectives(state.gather);
  }
  const Software& software = job_.software;
  if (!software.overlap_dp || !(software.overlap_gather || job_.parallel.zero == 3)) {
    await(collectives_done_);
  }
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
      nth(i).gathered = write_collectives(nth(i).gather);
    }
  };
  if (overlap) gather(0);
  for (std::size_t i = 0; i < buckets.size(); ++i) {
    gather(overlap ? i + 1 : i);
    BucketState& state = nth(i);
    await(std::exchange(state.gathered, sim::kNone));
    write_piece(pass, state.bucket, state.passes[pass.phase], i == 0);
    if (!reduces) continue;
    const sim::TaskId reduced = write_collectives(state.reduce.at(last ? 1 : 0));
    if (!overlap) await(reduced);
  }
}

void StageWriter::write_piece(const Pass& pass, const Bucket& blocks, TaskTemplate& prototype,
                              bool first_of_pass) {
  if (prototype.empty()) prototype = pass_template(pass, blocks);
  const bool forward = pass.phase == Phase::kForward;
  const int boundary = chunks_[pass.chunk].index - (forward ? 1 : 0);
  const bool receives = first_of_pass && pass.phase != Phase::kWeights && boundary >= 0 &&
                        boundary < job_.chunks() - 1;
  for (int lane = 0; lane < step_.ranks.lanes(); ++lane) {
    const auto first = static_cast<sim::TaskId>(step_.graph.tasks().size());
    for (const sim::Task& task : prototype[lane]) enqueue(lane, task, pass.microbatch);
    if (receives) handoffs_.at(boundary, forward, pass.microbatch, lane).receiver = first;
  }
}

void StageWriter::write_sends(const Pass& pass) {
  const bool forward = pass.phase == Phase::kForward;
  const int boundary = chunks_[pass.chunk].index - (forward ? 0 : 1);
  if (pass.phase == Phase::kWeights || boundary < 0 || boundary == job_.chunks() - 1) return;
  std::vector<sim::Task>& sends = sends_.at(forward ? 0 : 1);
  std::vector<sim::Stream>& streams = send_streams_.at(forward ? 0 : 1);
  if (sends.empty()) {
    sends = send_template(boundary_activations(job_), forward ? 1 : -1);
    streams.resize(sends.size());
  }
  for (int lane = 0, flow = 0; lane < step_.ranks.lanes(); ++lane) {
    handoffs_.at(boundary, forward, pass.microbatch, lane).first_send =
        static_cast<sim::TaskId>(step_.graph.tasks().size());
    for (int i = 0; i < handoffs_.sends_per_lane(); ++i, ++flow) {
      const sim::TaskId send =
          place(step_.graph.add(streams[flow], sends[flow]), lane, pass.microbatch);
      step_.graph.order(lanes_[lane].stream.last, send);
      if (!job_.software.overlap_pp) lanes_[lane].waits.push_back(send);
    }
  }
}

// Runs the collectives once every lane has got this far. Returns their end, or kNone.
sim::TaskId StageWriter::write_collectives(const TaskTemplate& prototype) {
  if (prototype.empty()) return sim::kNone;
  const sim::TaskId reached = lanes_reached();
  for (const std::vector<sim::Task>& flows : prototype) {
    scratch_.clear();
    for (const sim::Task& flow : flows) {
      scratch_.push_back(place(step_.graph.add(flow), 0, -1));
      step_.graph.order(reached, scratch_.back());
      step_.graph.order(collectives_done_, scratch_.back());
    }
    collectives_done_ = step_.graph.join(scratch_);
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
  return step_.graph.join(std::array{reached, collectives_done_});
}

sim::TaskId StageWriter::swap_embedding_gradients(sim::TaskId after, int shift) {
  const Bytes size = bytes_per_parameter(job_).gradients * embedding_parameters(job_);
  std::vector<sim::TaskId> sends;
  for (const sim::Task& send : send_template(size, shift)) {
    const int lane = static_cast<int>(sends.size()) / handoffs_.sends_per_lane();
    sends.push_back(place(step_.graph.add(send), lane, -1));
    step_.graph.order(after, sends.back());
  }
  return step_.graph.join(sends);
}

sim::TaskId StageWriter::load_next_batch(int microbatches) {
  sim::Task flow = input_flow(job_, step_.cluster, microbatches, step_.graph);
  flow.tag = add_label(flow_label(Label::Kind::kDataFlow, "next batch", Activity::kInput));
  return place(step_.graph.add(flow), 0, -1);
}

void StageWriter::end_at(sim::TaskId barrier) {
  const std::uint32_t tag = add_label(flow_label(Label::Kind::kEnd, "end", Activity::kBubble));
  await(barrier);
  for (int lane = 0; lane < step_.ranks.lanes(); ++lane)
    enqueue(lane, {{}, 0, sim::kNone, tag}, -1);
}

// A pass is one task. Where its own collectives leave the scale-up links, they contend with
// pipeline and data-parallel traffic, so their exposed time is split off as a flow that follows the
// pass.
StageWriter::TaskTemplate StageWriter::pass_template(const Pass& pass, const Bucket& blocks) {
  const int chunk = chunks_[pass.chunk].index;
  TaskTemplate prototype(lanes_.size());
  std::map<std::pair<const BlockLatencies*, unsigned>, std::uint32_t> tags;
  for (std::size_t index = 0; index < lanes_.size(); ++index) {
    const Lane& lane = step_.lanes[first_lane_ + index];
    std::vector<ProcessGroup> shared;
    unsigned mask = 0;
    for (const ProcessGroup peers : all_of_enum<ProcessGroup>()) {
      if (lane.routes[peers] == nullptr || !lane.routes[peers]->leaves_scale_up) continue;
      shared.push_back(peers);
      mask |= 1U << static_cast<unsigned>(peers);
    }

    // The pass's label is followed by one for each of those flows.
    const auto [tag, fresh] = tags.try_emplace({lane.pricing, mask}, step_.labels.size());
    if (fresh) {
      Label label = flow_label(Label::Kind::kPass, name_of(pass.phase), Activity::kCompute);
      label.phase = pass.phase;
      label.chunk = chunk;
      label.blocks = std::span(step_.stages.chunks[chunk]).subspan(blocks.first, blocks.count);
      for (const int block : label.blocks) label.cost.add(lane.pricing->block(block, pass.phase));
      add_label(label);
      for (const ProcessGroup peers : shared) {
        Label flow = flow_label(Label::Kind::kPassFlow, name_of(peers), activity_of(peers));
        PassCost& rest = step_.labels[tag->second].cost;
        const Seconds moved = std::min(rest.exposed_wire[peers], rest.time[flow.activity]);
        flow.cost.duration = flow.cost.time[flow.activity] = moved;
        if (moved > Seconds{}) flow.cost.energy = rest.energy * (moved / rest.duration);
        rest.energy -= flow.cost.energy;
        rest.duration -= moved;
        rest.time[flow.activity] -= moved;
        rest.wire[peers] -= moved;
        add_label(flow);
      }
    }

    std::uint32_t next = tag->second;
    const auto duration = [&] { return step_.labels[next].cost.duration; };
    prototype[index].push_back({{}, duration().value * kSmCapacity, lanes_[index].sms, next});
    for (const ProcessGroup peers : shared) {
      ++next;
      if (duration() <= Seconds{}) continue;
      Route& route = *lane.routes[peers];
      prototype[index].push_back(
          {{}, (duration() * route.rate).value, step_.traffic.load_of(route), next});
    }
  }
  return prototype;
}

StageWriter::TaskTemplate StageWriter::collective_template(
    const std::vector<DataCollective>& collectives) {
  TaskTemplate prototype;
  for (const auto& [groups, message] : collectives) {
    Label label = flow_label(Label::Kind::kDataFlow, name_of(message.op), Activity::kDp);
    label.message = message;
    label.groups = groups;
    const std::uint32_t tag = add_label(label);
    std::vector<sim::Task>& flows = prototype.emplace_back();
    for (const Transfer& t : step_.traffic.plan(stage_, groups, message, Coupling::kGroup)) {
      flows.push_back({t.delay, t.work.value, step_.traffic.load_of(*t.route), tag});
    }
  }
  return prototype;
}

std::vector<sim::Task> StageWriter::send_template(Bytes size, int shift) {
  Label label =
      flow_label(Label::Kind::kSend, shift > 0 ? "send forward" : "send backward", Activity::kPp);
  label.message = {Collective::kSendRecv, size};
  label.shift = shift;
  const std::uint32_t tag = add_label(label);
  const Groups pipeline{job_.stage_ranks(), job_.parallel.pp};
  std::vector<sim::Task> sends;
  for (const Transfer& t :
       step_.traffic.plan(stage_, pipeline, label.message, Coupling::kRank, shift)) {
    sends.push_back(
        {t.delay + job_.stack.pipeline_sync, t.work.value, step_.traffic.load_of(*t.route), tag});
  }
  return sends;
}

std::uint32_t StageWriter::add_label(const Label& label) {
  step_.labels.push_back(label);
  return static_cast<std::uint32_t>(step_.labels.size() - 1);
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
