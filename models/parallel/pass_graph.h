// One block's pass as tasks.
#pragma once

#include <utility>

#include "models/parallel/pass.h"
#include "sim/engine.h"

namespace rackcast {

// The ops as tasks: kernels on one stream, and each kind of exchange on another. Work is counted
// in seconds. An exchange that runs beside a kernel holds some of the SMs.
class PassGraph {
 public:
  // With `merges`, what runs back to back on the kernels' stream is one task.
  PassGraph(std::span<const Op> ops, double overlap_tax, bool merges)
      : overlap_tax_(overlap_tax), merges_(merges) {
    for (const Op& op : ops) {
      const auto* exchange = std::get_if<Exchange>(&op.what);
      in_background_ =
          in_background_ || (exchange != nullptr && exchange->overlap == Overlap::kBackground);
    }
    link_loads_.values.fill(sim::kNone);
  }

  void kernel(Seconds time, std::uint32_t tag) {
    waiting_.work += time.value;
    waiting_.tag = tag;
    if (!merges_ || beside_ != sim::kNone) flush();
    if (beside_ != sim::kNone)
      graph_.order(std::exchange(beside_, sim::kNone), graph_.add(compute_, {}));
  }

  void exchange(ProcessGroup peers, ExchangeTime time, Overlap overlap, std::uint32_t tag) {
    if (merges_ && overlap == Overlap::kBlocking && !in_background_ && beside_ == sim::kNone) {
      waiting_.delay += time.delay + time.wire;
      return;
    }
    in_background_ = in_background_ || beside_ != sim::kNone;
    flush();
    const sim::TaskId task =
        graph_.add(links_[peers], {time.delay, time.wire.value, load_of(peers), tag});
    if (overlap != Overlap::kBackground) graph_.order(compute_.last, task);
    if (overlap == Overlap::kBlocking) compute_.last = task;
    if (overlap == Overlap::kBeside) beside_ = task;
  }

  sim::Timeline simulate() {
    if (merges_ && graph_.tasks().empty()) {
      sim::Timeline alone;
      alone.length = waiting_.delay + Seconds{waiting_.work};
      return alone;
    }
    flush();
    return sim::simulate(graph_);
  }

  const sim::TaskGraph& graph() const { return graph_; }

 private:
  sim::ResourceId sms() {
    if (graph_.capacities().empty()) {
      graph_.reserve(kUsualTasks, 2 * kUsualTasks);
      graph_.add_load({{{graph_.add_resource(1), 1}}, {}});
    }
    return 0;
  }

  sim::LoadId load_of(ProcessGroup peers) {
    if (link_loads_[peers] != sim::kNone) return link_loads_[peers];
    const sim::Demand held{
        sms(), peers == ProcessGroup::kHost ? 0 : overlap_tax_};  // copy engines need no SMs
    return link_loads_[peers] = graph_.add_load({{{graph_.add_resource(1), 1}}, {held}});
  }

  // The first load is that of the kernels.
  void flush() {
    if (waiting_.tag == sim::kNone && waiting_.delay <= Seconds{}) return;
    waiting_.load = sms();
    graph_.add(compute_, std::exchange(waiting_, {}));
  }

  static constexpr std::size_t kUsualTasks = 64;

  double overlap_tax_;
  bool merges_;
  sim::TaskGraph graph_;
  sim::Stream compute_;
  sim::Task waiting_;  // to be added to that stream
  EnumArray<ProcessGroup, sim::Stream> links_;
  EnumArray<ProcessGroup, sim::LoadId> link_loads_;
  sim::TaskId beside_ = sim::kNone;
  bool in_background_ = false;  // an exchange that nothing waits for may be running
};

}  // namespace rackcast
