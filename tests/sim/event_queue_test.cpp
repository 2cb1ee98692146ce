
#include "sim/event_queue.h"

#include <gmock/gmock.h>

#include <set>
#include <string>

#include "sim/random.h"

namespace rackcast::sim {

namespace {

struct Alarm {
  double time;
  char name;
  bool operator>(const Alarm& other) const {
    return std::pair(time, name) > std::pair(other.time, other.name);
  }
};

TEST(EventQueue, RunsInOrderOfTimeWithTiesBrokenByTheEvent) {
  EventQueue<Alarm> queue;
  for (const Alarm alarm : {Alarm{3, 'd'}, {1, 'b'}, {2, 'c'}, {1, 'a'}}) queue.schedule(alarm);
  std::string rung;
  queue.run_until(2, [&](const Alarm& alarm) { rung += alarm.name; });
  EXPECT_EQ(rung, "abc");
  EXPECT_EQ(queue.size(), 1);
  EXPECT_EQ(queue.next().name, 'd');
}

TEST(EventQueue, GivesWhatASortedSetDoesAsItGrowsAndShrinks) {
  EventQueue<Alarm> queue;
  std::multiset<std::pair<double, char>> sorted;
  Rng rng(21);
  for (int step = 0; step < 20000; ++step) {
    const bool growing = step / 2500 % 2 == 0;
    if (sorted.empty() || rng.uniform() < (growing ? 0.7 : 0.3)) {
      const Alarm alarm{std::floor(step * 0.01 + 50 * rng.uniform()), static_cast<char>(step % 7)};
      queue.schedule(alarm);
      sorted.emplace(alarm.time, alarm.name);
    } else {
      const Alarm first = queue.pop();
      ASSERT_EQ(std::pair(first.time, first.name), *sorted.begin());
      sorted.erase(sorted.begin());
    }
    ASSERT_EQ(queue.size(), sorted.size());
  }
}

TEST(EventQueue, AnEventMayScheduleTheNext) {
  EventQueue<Alarm> queue;
  queue.schedule({0, 'a'});
  int rung = 0;
  queue.run_until(10, [&](const Alarm& alarm) {
    ++rung;
    queue.schedule({alarm.time + 2.5, 'a'});
  });
  EXPECT_EQ(rung, 5);
  EXPECT_EQ(queue.next().time, 12.5);
}

}  // namespace

}  // namespace rackcast::sim
