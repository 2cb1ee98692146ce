#include "models/parallel/step_trace.h"

#include <fmt/format.h>

namespace rackcast {

namespace {

void add_slice(StepTrace& out, int lane, std::string track, std::string_view name, Seconds start,
               Seconds end) {
  out.events.push_back({lane, std::move(track), std::string(name), start, end});
}

std::vector<bool> lanes_shown(const StepGraph& step, const sim::Timeline& timeline) {
  std::vector<Seconds> busy(step.lanes.size());
  for (sim::TaskId task = 0; task < step.graph.tasks().size(); ++task) {
    const Label* label = step.label_of(task);
    if (label != nullptr && label->on_compute_stream()) {
      busy[step.places[task].lane] += timeline.end[task] - timeline.start[task];
    }
  }
  std::vector<bool> shown(step.lanes.size());
  for (auto first = busy.begin(); first != busy.end(); first += step.ranks.lanes()) {
    const auto slowest = std::max_element(first, first + step.ranks.lanes());
    shown[first - busy.begin()] = true;
    if (*slowest > *first * 1.001) shown[slowest - busy.begin()] = true;
  }
  return shown;
}

// Simulates the pass's blocks again for their kernels, and stretches those over the time that the
// pass took in the step.
void unfold(const Label& label, const BlockLatencies& latencies, int lane, Seconds start,
            Seconds end, StepTrace& out) {
  std::vector<int> blocks(label.blocks.begin(), label.blocks.end());
  if (label.phase != Phase::kForward) std::reverse(blocks.begin(), blocks.end());
  std::vector<Slice> all;
  Seconds length;
  for (const int block : blocks) {
    std::vector<Slice> slices;
    const Seconds duration = latencies.play(block, label.phase, &slices).duration;
    for (const Slice& s : slices)
      all.push_back({s.name, s.peers, length + s.start, length + std::min(s.end, duration)});
    length += duration;
  }
  for (const Slice& s : all) {
    const auto at = [&](Seconds t) { return std::min(start + (end - start) * (t / length), end); };
    add_slice(out, lane, s.peers ? fmt::format("{} traffic", name_of(*s.peers)) : "kernels", s.name,
              at(s.start), at(s.end));
  }
}

}  // namespace

StepTrace trace_of(const StepGraph& step, const sim::Timeline& timeline) {
  StepTrace out;
  const std::vector<bool> shown = lanes_shown(step, timeline);
  for (int index = 0; const Lane& lane : step.lanes) {
    const int ranks = step.ranks.stage / step.ranks.lanes();
    if (shown[index]) {
      out.processes.push_back({index, fmt::format("stage {}, ranks {} to {}", lane.stage,
                                                  lane.first_rank, lane.first_rank + ranks - 1)});
    }
    ++index;
  }
  int last_microbatch = 0;
  for (const TaskPlace& place : step.places)
    last_microbatch = std::max(last_microbatch, place.microbatch);

  const auto count = static_cast<sim::TaskId>(step.graph.tasks().size());
  int sibling = 0;  // among the flows of one send or collective, which are consecutive tasks
  for (sim::TaskId task = 0; task < count; ++task) {
    const Label* label = step.label_of(task);
    const auto [lane, microbatch] = step.places[task];
    if (label == nullptr || label->kind == Label::Kind::kPacedFlow || !shown[lane]) continue;
    const bool follows = task > 0 && step.label_of(task - 1) == label &&
                         step.places[task - 1].lane == lane &&
                         step.graph.tasks()[task - 1].load != step.graph.tasks()[task].load;
    sibling = follows ? sibling + 1 : 0;
    const Seconds start = timeline.start[task];
    if (!label->on_compute_stream()) {
      const std::string_view stream =
          label->kind == Label::Kind::kSend ? label->name : name_of(label->activity);
      add_slice(out, lane, fmt::format("{} {}", stream, sibling), label->name, start,
                timeline.end[task]);
    } else if (label->kind == Label::Kind::kPass) {
      sim::TaskId last = task;
      while (step.label_of(last + 1) != nullptr &&
             step.label_of(last + 1)->kind == Label::Kind::kPassFlow)
        ++last;
      const std::string name =
          label->chunk < 0 ? std::string(label->name)
                           : fmt::format("{} {}, chunk {}", label->name, microbatch, label->chunk);
      add_slice(out, lane, "passes", name, start, timeline.end[last]);
      if (microbatch == 0 || microbatch == last_microbatch) {
        unfold(*label, *step.lanes[lane].pricing, lane, start, timeline.end[last], out);
      }
    }
  }
  return out;
}

}  // namespace rackcast
