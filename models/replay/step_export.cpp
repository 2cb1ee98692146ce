#include "models/replay/step_export.h"

#include <algorithm>

namespace rackcast::chakra {
namespace {

std::uint64_t in_microseconds(Seconds time) {
  return std::llround(std::max(time / kMicrosecond, 0.0));
}

// A ring of sends moves what an all-gather of the same bytes does.
TraceNode call_of(Collective op, Bytes size, Groups groups) {
  constexpr std::array kKinds{CommKind::kAllReduce, CommKind::kAllGather, CommKind::kReduceScatter,
                              CommKind::kAllToAll, CommKind::kAllGather};
  const double shares = op == Collective::kAllGather  ? groups.size
                        : op == Collective::kSendRecv ? groups.size - 1
                                                      : 1;
  return {.kind = NodeKind::kGroupCall,
          .name = name_of(op),
          .comm = kKinds.at(static_cast<std::size_t>(op)),
          .bytes = static_cast<std::uint64_t>(size.value / shares)};
}

using Volumes = std::map<std::pair<ProcessGroup, Collective>, Bytes>;

Volumes volumes_of(const StepGraph& step, const Label& label) {
  Volumes volumes;
  for (const int index : label.blocks) {
    const Block& block = step.stages.blocks[index];
    for (const Op& op : block.ops[label.phase]) {
      const auto* exchange = std::get_if<Exchange>(&op.what);
      if (exchange == nullptr || exchange->peers == ProcessGroup::kHost ||
          groups_of(step.job, exchange->peers).size < 2)
        continue;
      volumes[{exchange->peers, exchange->message.op}] += exchange->message.size * block.repeats;
    }
  }
  return volumes;
}

}  // namespace

StepExport::StepExport(const StepGraph& step, const sim::Timeline& timeline)
    : step_(step),
      timeline_(timeline),
      timer_(step.cluster),
      before_(step.graph.tasks().size()),
      stages_(step.job.parallel.pp),
      last_node_(step.graph.tasks().size()) {
  for (const sim::Edge& edge : step.graph.edges()) before_[edge.after].push_back(edge.before);
  // A stage's tasks follow those that they wait for, but for the sends of other stages.
  const auto count = static_cast<sim::TaskId>(before_.size());
  for (sim::TaskId task = 0; task < count; ++task) {
    const Label* label = step.label_of(task);
    if (label == nullptr || label->kind != Label::Kind::kSend) continue;
    const int pp = step.job.parallel.pp;
    const int to = (step.places[task].lane + label->shift + pp) % pp;
    receives_[task] = {to, add(to, {.kind = NodeKind::kReceive,
                                    .name = "receive",
                                    .bytes = static_cast<std::uint64_t>(label->message.size.value),
                                    .peer = step.places[task].lane,
                                    .tag = task})};
  }
  for (sim::TaskId task = 0; task < count; ++task) {
    const Label* label = step.label_of(task);
    if (label == nullptr || label->kind == Label::Kind::kEnd ||
        label->kind == Label::Kind::kPassFlow || label->kind == Label::Kind::kPacedFlow)
      continue;
    sim::TaskId last = task;
    while (last + 1 < count && step.label_of(last + 1) != nullptr &&
           step.label_of(last + 1)->kind == Label::Kind::kPassFlow)
      ++last;
    label->kind == Label::Kind::kPass ? add_pass(task, last, *label) : add_transfer(task, *label);
    std::fill(last_node_.begin() + task, last_node_.begin() + last + 1,
              stages_[step.places[task].lane].size());
  }
}

std::uint64_t StepExport::add(int stage, TraceNode node, Groups groups) {
  node.id = stages_[stage].size() + 1;
  return stages_[stage].emplace_back(StageNode{std::move(node), groups}).node.id;
}

std::vector<std::uint64_t> StepExport::nodes_before(sim::TaskId task, int stage) const {
  std::vector<std::uint64_t> nodes;
  for (std::vector<sim::TaskId> left = before_[task]; !left.empty();) {
    const sim::TaskId earlier = left.back();
    left.pop_back();
    if (step_.label_of(earlier) == nullptr) {
      left.insert(left.end(), before_[earlier].begin(), before_[earlier].end());
    } else if (step_.places[earlier].lane == stage) {
      nodes.push_back(last_node_[earlier]);
    } else if (const auto sent = receives_.find(earlier);
               sent != receives_.end() && sent->second.first == stage) {
      nodes.push_back(sent->second.second);
    }
  }
  std::sort(nodes.begin(), nodes.end());
  nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
  return nodes;
}

void StepExport::add_pass(sim::TaskId task, sim::TaskId last, const Label& label) {
  const int stage = step_.places[task].lane;
  Breakdown waited = label.cost.time;
  for (sim::TaskId flow = task + 1; flow <= last; ++flow)
    waited[step_.label_of(flow)->activity] += timeline_.end[flow] - timeline_.start[flow];
  const Volumes volumes = volumes_of(step_, label);
  const auto call = [&](const auto& volume, double share) {
    const Groups groups = groups_of(step_.job, volume.first.first);
    return StageNode{call_of(volume.first.second, volume.second * share, groups), groups};
  };
  const auto time_of = [&](const StageNode& made) {
    return timer_.group_call(made.node, made.groups);
  };
  Breakdown whole;
  for (const auto& volume : volumes)
    whole[activity_of(volume.first.first)] += time_of(call(volume, 1));

  const std::vector<std::uint64_t> before = nodes_before(task, stage);
  std::vector<std::uint64_t> beside;
  std::vector<StageNode> blocking;
  Seconds compute = timeline_.end[last] - timeline_.start[task];
  for (const auto& volume : volumes) {
    const Activity activity = activity_of(volume.first.first);
    const double exposed = std::min(waited[activity] / whole[activity], 1.0);
    if (exposed > 0) compute -= time_of(blocking.emplace_back(call(volume, exposed)));
    if (exposed == 1) continue;
    StageNode hidden = call(volume, 1 - exposed);
    hidden.node.after = before;
    beside.push_back(add(stage, hidden.node, hidden.groups));
  }
  beside.push_back(
      add(stage, {.name = label.name, .after = before, .microseconds = in_microseconds(compute)}));
  if (blocking.empty() && beside.size() > 1) add(stage, {.name = "join", .after = beside});
  for (StageNode& made : blocking) {
    made.node.after = beside;
    beside = {add(stage, made.node, made.groups)};
  }
}

void StepExport::add_transfer(sim::TaskId task, const Label& label) {
  const int stage = step_.places[task].lane;
  const int ranks = step_.job.stage_ranks();
  TraceNode node;
  Seconds alone;
  if (label.kind == Label::Kind::kSend) {
    const int to = receives_.at(task).first;
    node = {.kind = NodeKind::kSend,
            .name = label.name,
            .bytes = static_cast<std::uint64_t>(label.message.size.value),
            .peer = to,
            .tag = task};
    alone = timer_.send(node.bytes, stage * ranks, to * ranks);
  } else if (label.groups.size > 1) {
    node = call_of(label.message.op, label.message.size, label.groups);
    alone = timer_.group_call(node, label.groups);
  }
  node.after = {add(
      stage, {.name = node.name.empty() ? label.name : "launch and contention",
              .after = nodes_before(task, stage),
              .microseconds = in_microseconds(timeline_.end[task] - timeline_.start[task] - alone),
              .on_cpu = true,
              .thread = static_cast<int>(label.activity) * 4 + label.shift + 1})};
  if (!node.name.empty()) add(stage, node, label.groups);
}

std::size_t StepExport::nodes() const {
  std::size_t count = 0;
  for (const std::vector<StageNode>& stage : stages_)
    count += stage.size() * step_.job.stage_ranks();
  return count;
}

RankTrace StepExport::rank_trace(int rank) {
  const int ranks = step_.job.stage_ranks();
  RankTrace trace;
  for (const auto& [made, groups] : stages_[rank / ranks]) {
    TraceNode& node = trace.emplace_back(made);
    node.peer = node.peer * ranks + rank % ranks;
    if (node.kind != NodeKind::kGroupCall) continue;
    const int name =
        group_names_
            .try_emplace({groups.stride, groups.size, groups.first(rank)}, group_names_.size() + 1)
            .first->second;
    node.group = std::to_string(name);
    if (std::vector<int>& members = members_[name]; members.empty() || members.back() != rank)
      members.push_back(rank);
  }
  return trace;
}

}  // namespace rackcast::chakra
