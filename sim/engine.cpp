#include "sim/engine.h"

#include <cmath>
#include <limits>
#include <stdexcept>
#include <utility>

#include "sim/agenda.h"
#include "sim/fair_share.h"
#include "sim/prefetch.h"

namespace rackcast::sim {
namespace {

// One unit of effort is a task that ends, or a flow whose rate is recomputed.
constexpr std::size_t kEffortPerProgressReport = 1U << 10U;
// Up to about here, few flows run at once, and their links stay in the CPU cache.
constexpr std::size_t kFewLoads = 512;
constexpr double kNever = std::numeric_limits<double>::infinity();

struct Progress {
  TaskId task = kNone;
  LoadId load = kNone;
  std::uint32_t version = 0;
  double left = 0;  // work to do, as of `since`
  double since = 0;
  double rate = 0;
  double end = kNever;    // at that rate
  double alarm = kNever;  // the time of its event, which is no later
};

// `kLarge` changes only its speed.
template <bool kLarge>
class Simulator {
 public:
  Simulator(const TaskGraph& graph, const Observer& observer)
      : tasks_(graph.tasks()),
        observer_(observer),
        dependencies_(graph),
        share_(graph),
        timeline_(tasks_.size()) {}

  Timeline simulate() && {
    for (TaskId task = 0; task < tasks_.size(); ++task) {
      if (dependencies_.ready(task)) ready_.push_back(task);
    }
    do {
      start_ready_tasks();
      update_rates();
    } while (advance());
    if (finished_ != tasks_.size()) throw std::logic_error("tasks wait on each other in a cycle");
    timeline_.length = Seconds{now_};
    return std::move(timeline_);
  }

 private:
  void set_alarm(FairShare::FlowId id) {
    Progress& flow = flows_[id];
    events_.add(flow.alarm = flow.end, {id, ++flow.version});
  }

  // A ring's rate changes thousands of times. It keeps its alarm until it could end sooner, and one
  // that rings too early is set again.
  bool is_due(Event event, double time) {
    if (event.version == kNone) return true;
    const Progress& flow = flows_[event.subject];
    if (flow.version != event.version) return false;
    if (flow.end <= time) return true;
    set_alarm(event.subject);
    return false;
  }

  // Moves the clock to the next event, and handles all those within the tolerance of it.
  bool advance() {
    bool moved = false;
    for (events_.close(); !events_.empty(); events_.close()) {
      const double time = events_.next_time();
      if (moved && time > now_ + kTimeTolerance.value) break;
      if (std::isnan(time)) throw std::logic_error("a task's time is not a number");
      events_.take_next([&](Event event) {
        if (!is_due(event, time)) return;
        if (!std::exchange(moved, true)) now_ = time;
        kLarge ? due_.push_back(event) : handle(event);
      });
    }
    if (!kLarge) return moved;
    prefetch_due();
    for (const Event event : due_) handle(event);
    due_.clear();
    return moved;
  }

  void handle(Event event) {
    event.version == kNone ? begin_work(event.subject) : end_work(event.subject);
  }

  void prefetch_due() {
    due_loads_.clear();
    for (const auto [subject, version] : due_) {
      const LoadId load = version == kNone ? tasks_[subject].load : flows_[subject].load;
      if (load != kNone) due_loads_.push_back(load);
      if (version == kNone) continue;
      for (const TaskId next : dependencies_.successors(flows_[subject].task)) {
        prefetch(&tasks_[next]);
        dependencies_.prefetch(next);
      }
    }
    share_.prefetch(due_loads_);
  }

  void start_ready_tasks() {
    while (!ready_.empty()) {
      const TaskId task = ready_.back();
      ready_.pop_back();
      timeline_.start[task] = Seconds{now_};
      if (kLarge) {
        prefetch(dependencies_.successors(task).data());
        prefetch(&timeline_.end[task]);
        if (tasks_[task].load != kNone) share_.prefetch_demands(tasks_[task].load);
      }
      if (tasks_[task].delay > Seconds{}) {
        events_.add(now_ + tasks_[task].delay.value, {task, kNone});
      } else {
        begin_work(task);
      }
    }
  }

  void begin_work(TaskId task) {
    if (tasks_[task].work <= 0) return finish(task);
    const auto flow = share_.add(tasks_[task].load);
    if (flow >= flows_.size()) flows_.resize(flow + 1);
    Progress& progress = flows_[flow];
    progress.task = task;
    progress.load = tasks_[task].load;
    progress.left = tasks_[task].work;
    progress.rate = 0;
    progress.alarm = kNever;
  }

  void end_work(FairShare::FlowId flow) {
    share_.remove(flow);
    ++flows_[flow].version;
    if (observer_.rate) observer_.rate(Seconds{now_}, flows_[flow].task, 0);
    finish(flows_[flow].task);
  }

  void finish(TaskId task) {
    timeline_.end[task] = Seconds{now_};
    dependencies_.finish(task, [this](TaskId next) { ready_.push_back(next); });
    ++finished_;
    count_effort();
  }

  void count_effort() {
    if (++effort_ % kEffortPerProgressReport == 0 && observer_.progress) {
      observer_.progress(static_cast<double>(finished_) / static_cast<double>(tasks_.size()));
    }
  }

  void update_rates() {
    for (const auto id : share_.solve()) {
      count_effort();
      Progress& flow = flows_[id];
      const double rate = share_.rate(id);
      if (share_.bottleneck(id) != kNone) timeline_.contended[flow.task] = share_.bottleneck(id);
      if (rate == flow.rate) continue;
      flow.left = std::max(flow.left - flow.rate * (now_ - flow.since), 0.0);
      flow.since = now_;
      flow.rate = rate;
      flow.end = now_ + flow.left / rate;
      if (!(flow.alarm <= flow.end)) set_alarm(id);
      if (observer_.rate) observer_.rate(Seconds{now_}, flow.task, rate);
    }
  }

  const std::vector<Task>& tasks_;
  const Observer& observer_;
  Dependencies dependencies_;
  FairShare share_;
  Timeline timeline_;
  Agenda<kLarge> events_;
  std::vector<Progress> flows_;
  std::vector<TaskId> ready_;
  std::vector<Event> due_;
  std::vector<LoadId> due_loads_;
  std::size_t finished_ = 0;
  std::size_t effort_ = 0;
  double now_ = 0;
};

}  // namespace

Timeline simulate(const TaskGraph& graph, const Observer& observer) {
  if (graph.loads().size() > kFewLoads) return Simulator<true>(graph, observer).simulate();
  return Simulator<false>(graph, observer).simulate();
}

}  // namespace rackcast::sim
