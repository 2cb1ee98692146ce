// Seeded scenarios with keys at the ends of their ranges, and beyond. RACKCAST_HOSTILE_SCENARIOS
// sets how many, and RACKCAST_HOSTILE_SEED the first.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <iostream>
#include <nlohmann/json.hpp>

#include "commands/answers.h"
#include "scenario/reader.h"
#include "scenario/settings.h"
#include "tests/support/scenarios.h"
#include "text/lines.h"
#include "text/quantity.h"

namespace rackcast {
namespace {

using Json = nlohmann::json;
using Texts = std::vector<std::string>;

// Each run of these rises, so the first and the last that a key takes are the ends of its range.
Texts all_values() {
  Texts values{"-1", "0", "1e-300", "0.000001", "0.001", "0.01", "0.5", "0.9", "1", "2", "3", "7"};
  for (int bits = 3; bits <= 32; ++bits) values.push_back(std::to_string(1LL << bits));
  values.insert(values.end(), {"1e15", "1e18", "1e300", "nan", "inf", "[]", "[64, 64]", "true"});
  for (const char* unit : {"s", "B", "B/s", "GFLOP/s", "W", "kg", "C", "V", "A", "J", "W/s"}) {
    values.push_back(fmt::format("0 {}", unit));
    for (int power = -9; power <= 20; ++power)
      values.push_back(fmt::format("1e{} {}", power, unit));
  }
  return values;
}

struct Key {
  std::string name;
  Texts taken;
};

std::vector<Key> all_keys() {
  std::vector<Key> keys;
  for (const auto& setting : scenario_settings()) {
    if (setting.type == "text" || setting.type == "path" || setting.key.starts_with("plan."))
      continue;
    Key key{setting.key, {}};
    Texts tried = all_values();
    for (const std::string_view word : importers::words_of(setting.type, "`, "))
      tried.emplace_back(word);
    for (const std::string& value : tried) {
      try {
        Scenario scenario;
        setting.read(parse_value(value), scenario);
        key.taken.push_back(value);
      } catch (const BadValue&) {
        continue;
      }
    }
    if (!key.taken.empty()) keys.push_back(std::move(key));
  }
  return keys;
}

// One seed in five starts from another kind of workload. Empty for the rest.
std::string example_of(unsigned seed) {
  constexpr std::array kExamples{"serving/llama3-70b",
                                 "serving/mig",
                                 "vision/resnet-50",
                                 "lab/qlora",
                                 "lab/offload",
                                 "science/dense-solver",
                                 "science/molecular-dynamics",
                                 "serving/deepseek-v3",
                                 "rl/qwen3-32b"};
  if (seed % 5 != 4) return "";
  return fmt::format("configs/examples/{}.toml", kExamples.at(seed / 5 % kExamples.size()));
}

test::Sets hostile_sets(unsigned seed) {
  static const std::vector<Key> keys = all_keys();
  static const Texts values = all_values();
  test::Random random(~seed);
  const auto any = [&](const auto& all) { return all[random.below(static_cast<int>(all.size()))]; };
  test::Sets sets = test::random_sets(seed, static_cast<test::Variety>(seed % 3));
  if (random.below(2) == 0) sets.emplace_back("training.tokens=1T");
  if (seed % 3 != 2 && random.below(8) == 0) {
    // The same job, in a corner of the largest cluster.
    const int gpus = test::scenario_of(sets).job.training.gpus;
    sets.insert(sets.end(), {fmt::format("training.gpus={}", gpus), "cluster.gpus=1048576"});
  }
  if (!example_of(seed).empty()) sets.clear();
  for (int count = random.below(6); count >= 0; --count) {
    Key key = any(keys);
    // Only serving and RL take the keys of their own tables, and they should meet them often.
    const auto folder_of = [](const std::string& name) -> std::string {
      if (name.starts_with("inference.") || name.starts_with("prefill.")) return "/serving/";
      return name.starts_with("rl.") ? "/rl/" : "";
    };
    std::string wanted;
    for (const char* folder : {"/serving/", "/rl/"}) {
      if (count % 2 == 0 && importers::contains(example_of(seed), folder)) wanted = folder;
    }
    while (folder_of(key.name) != wanted) key = any(keys);
    const int way = random.below(20);
    sets.push_back(key.name + "=" +
                   (way == 0   ? any(values)
                    : way < 7  ? key.taken.front()
                    : way < 13 ? key.taken.back()
                               : any(key.taken)));
  }
  return sets;
}

// JSON has null for what is not a number.
void expect_sound_figures(const Json& json, const std::string& path) {
  if (json.is_structured()) {
    for (const auto& item : json.items())
      expect_sound_figures(item.value(), path + "/" + item.key());
  } else if (json.is_number()) {
    EXPECT_TRUE(json.get<double>() >= 0 || path.ends_with("speedup") || path.ends_with("/net") ||
                path.ends_with("/present"))
        << path << " = " << json;
  } else if (json.is_null() && !path.starts_with("/step/held_back_by") &&
             !path.starts_with("/power/cap_") && !path.ends_with("/positions") &&
             path != "/checkpoint/interval_s") {
    for (const char* table :
         {"/model/", "/step/", "/memory/", "/power/", "/racks/", "/checkpoint/"})
      EXPECT_FALSE(path.starts_with(table)) << path << " is null";
  }
}

void expect_invariants(const Result& result) {
  const Answer answer = answer_of(result);
  for (const std::string_view word : importers::words_of(answer.text, " \n$%+-(),:;kMBT"))
    EXPECT_TRUE(word != "nan" && word != "inf") << answer.text;
  const Json json = Json::parse(answer.json);
  expect_sound_figures(json, "");
  EXPECT_EQ(json["memory"]["fits"], result.memory.peak() <= result.memory.capacity);
  EXPECT_TRUE(result.memory.fits() || !answer.works);
  EXPECT_TRUE(result.step || !answer.works);
  if (!result.step) return;

  const Json& step = json["step"];
  const double time = step["time_s"];
  double sum = 0;
  for (const Json& part : step["breakdown_s"]) sum += part.get<double>();
  EXPECT_NEAR(sum / time, 1, 1e-4);
  EXPECT_TRUE(step["time_low_s"] <= time && time <= step["time_high_s"]);
  EXPECT_GT(step["mfu"], 0);
  EXPECT_LE(json["power"]["node_mean_w"], json["power"]["node_peak_w"].get<double>() * (1 + 1e-6));
  EXPECT_LE(json["power"]["it_mean_w"], json["power"]["facility_mean_w"]);
  const Site& site = result.site;
  EXPECT_TRUE(std::isfinite(site.bill.chosen.per_gpu_hour) || !answer.works);
  if (!site.run) return;
  EXPECT_TRUE(site.run->goodput > 0 && site.run->goodput <= 1 + 1e-9) << site.run->goodput;
  EXPECT_TRUE(std::isfinite(site.run->energy.value));
}

unsigned from_environment(const char* name, unsigned otherwise) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::stoul(text) : otherwise;
}

TEST(HostileScenarios, EachGivesASoundResultOrARefusal) {
  const unsigned count = from_environment("RACKCAST_HOSTILE_SCENARIOS", 200);
  const unsigned first = from_environment("RACKCAST_HOSTILE_SEED", 0);
  unsigned worked = 0;
  unsigned refused = 0;
  for (unsigned seed = first; seed < first + count; ++seed) {
    test::Sets sets = hostile_sets(seed);
    // Every request of a benchmark is played, so the most of them takes minutes.
    std::replace(sets.begin(), sets.end(), std::string("inference.requests=16777216"),
                 std::string("inference.requests=65536"));
    const std::string example = example_of(seed);
    const std::string keys =
        fmt::format("seed {}: {} --set '{}'", seed, example, fmt::join(sets, "' --set '"));
    // A sanitizer's abort would not print the trace.
    if (std::getenv("RACKCAST_HOSTILE_SEED") != nullptr) std::cerr << keys << "\n";
    SCOPED_TRACE(keys);
    try {
      RunOptions options{.bottlenecks = seed % 20 == 0};
      options.advice = seed % 10 == 0;
      options.step.memory_budget = 32 * kMiB;
      const Result result =
          run(example.empty() ? test::scenario_of(sets)
                              : read_scenario(load_document(test::source_path(example), sets)),
              options);
      expect_invariants(result);
      worked += result.obstacles.empty() ? 1 : 0;
    } catch (const InputError& error) {
      ++refused;
      EXPECT_FALSE(error.diagnostics().at(0).remedy.empty());
    } catch (const Infeasible& reason) {
      EXPECT_STRNE(reason.what(), "");
    } catch (const std::exception& defect) {
      ADD_FAILURE() << defect.what();
    }
  }
  std::cout << count << " scenarios: " << worked << " work, " << count - worked - refused
            << " cannot work, " << refused << " are refused\n";
  EXPECT_GE(worked, count / 5);
}

}  // namespace
}  // namespace rackcast
