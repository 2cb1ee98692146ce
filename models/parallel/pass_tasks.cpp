#include "models/parallel/pass_tasks.h"

#include <algorithm>
#include <map>
#include <utility>

namespace rackcast {
namespace {

enum class Carried { kWithin, kPaced, kExposed, kBoth };
using Carriage = EnumArray<ProcessGroup, Carried>;

Carriage carriage_of(const Lane& lane, const PacedTraffic& paced) {
  Carriage carriage;
  for (const ProcessGroup peers : all_of_enum<ProcessGroup>()) {
    const Route* route = lane.routes[peers];
    if (route == nullptr) continue;
    carriage[peers] = route->leaves_scale_up
                          ? (paced.contends(*route) ? Carried::kBoth : Carried::kExposed)
                      : paced.contends(*route) ? Carried::kPaced
                                               : Carried::kWithin;
  }
  return carriage;
}

// Lanes with the same latencies and carriage share these.
struct PassLabels {
  std::uint32_t pass = sim::kNone;
  std::vector<std::pair<ProcessGroup, std::uint32_t>> exposed;
  std::vector<std::pair<ProcessGroup, std::uint32_t>> paced;  // each lasts its wire's time
  std::uint32_t join = sim::kNone;  // where no exposed flow waits for the paced ones
};

void split_off_flows(StepGraph& step, const Carriage& carriage, PassLabels& labels) {
  PassCost rest = step.labels[labels.pass].cost;
  for (const ProcessGroup peers : all_of_enum<ProcessGroup>()) {
    const Activity activity = activity_of(peers);
    const auto add = [&](Label::Kind kind) {
      return step.add_label(kind, name_of(peers), activity);
    };
    const Seconds moved = std::min(rest.exposed_wire[peers], rest.time[activity]);
    if (carriage[peers] >= Carried::kExposed && moved > Seconds{}) {
      labels.exposed.emplace_back(peers, add(Label::Kind::kPassFlow));
      PassCost& flow = step.labels.back().cost;
      flow.duration = flow.time[activity] = moved;
      flow.energy = rest.energy * (moved / rest.duration);
      rest.energy -= flow.energy;
      rest.duration -= moved;
      rest.time[activity] -= moved;
      rest.wire[peers] -= moved;
    }
    const bool paced = carriage[peers] == Carried::kPaced || carriage[peers] == Carried::kBoth;
    if (paced && rest.wire[peers] > rest.duration * 1e-6) {
      labels.paced.emplace_back(peers, add(Label::Kind::kPacedFlow));
      step.labels.back().cost.duration = std::exchange(rest.wire[peers], {});
    }
  }
  step.labels[labels.pass].cost = rest;
  if (labels.exposed.empty() && !labels.paced.empty()) {
    const ProcessGroup peers = labels.paced.front().first;
    labels.join = step.add_label(Label::Kind::kPassFlow, name_of(peers), activity_of(peers));
  }
}

}  // namespace

std::vector<PassTasks> pass_tasks(StepGraph& step, int chunk, Phase phase, const Bucket& blocks) {
  const int count = step.lanes_of_stage();
  std::vector<PassTasks> all;
  all.reserve(count);
  std::map<std::pair<const BlockLatencies*, decltype(Carriage::values)>, PassLabels> known;
  for (const Lane& lane :
       std::span(step.lanes)
           .subspan(static_cast<std::size_t>(chunk % step.job.parallel.pp) * count, count)) {
    const Carriage carriage = carriage_of(lane, step.paced());
    const auto [entry, fresh] = known.try_emplace({lane.pricing, carriage.values});
    PassLabels& labels = entry->second;
    if (fresh) {
      labels.pass = step.add_label(Label::Kind::kPass, name_of(phase), Activity::kCompute);
      Label& label = step.labels.back();
      label.phase = phase;
      label.chunk = chunk;
      label.blocks = std::span(step.stages.chunks[chunk]).subspan(blocks.first, blocks.count);
      for (const int block : label.blocks) label.cost.add(lane.pricing->block(block, phase));
      split_off_flows(step, carriage, labels);
    }
    const auto length = [&](std::uint32_t tag) { return step.labels[tag].cost.duration; };
    PassTasks& tasks =
        all.emplace_back(PassTasks{length(labels.pass).value * kSmCapacity, labels.pass});
    for (const auto& [peers, tag] : labels.paced) {
      tasks.beside.push_back(step.paced().flow(lane, peers, length(tag), length(labels.pass)));
      tasks.beside.back().tag = tag;
    }
    for (const auto& [peers, tag] : labels.exposed) {
      Route& route = *lane.routes[peers];
      tasks.after.push_back(
          {{}, (length(tag) * route.rate).value, step.traffic.load_of(route), tag});
    }
    if (labels.join != sim::kNone) tasks.after.push_back({{}, 0, sim::kNone, labels.join});
  }
  return all;
}

}  // namespace rackcast
