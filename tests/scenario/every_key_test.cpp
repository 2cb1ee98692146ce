// Changes every key in turn. The result moves, or an issue says why not; and a key that is said to
// have no effect has none.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <regex>

#include "scenario/reader.h"
#include "scenario/settings.h"
#include "studies/run/metrics.h"
#include "tests/support/issues.h"
#include "tests/support/scenarios.h"

namespace rackcast::test {
namespace {

struct Base {
  const char* name;
  Sets sets;
};

std::ostream& operator<<(std::ostream& out, const Base& base) { return out << base.name; }

std::vector<Base> bases() {
  const Sets dense{"model.preset=llama-3-8b", "model.layers=8", "training.seq_len=4096",
                   "training.global_batch=64"};
  const Sets pod{"node.preset=dgx-h100", "cluster.nodes=4"};
  const Sets leaves{"cluster.nodes=8", "fabric.switch_ports=20", "fabric.oversubscription=4",
                    "fabric.topology=fat-tree"};
  const Sets serving{"model.preset=llama-3-8b", "inference.prompt_len=256",
                     "inference.output_len=16", "inference.batch=8"};
  const Sets hybrid{
      "model.layer_pattern=LMSRWA", "model.linear_heads=32",   "model.mamba_heads=64",
      "model.index_top_k=128",      "model.sliding_window=64", "model.vision_layers=4",
      "model.vision_hidden=512",    "model.vision_heads=8",    "model.image_tokens=64"};
  return {
      {"Pipeline", pod + dense +
                       Sets{"parallel.tp=2", "parallel.pp=2", "training.tokens=1T",
                            "fabric.switch_ports=4", "fabric.topology=fat-tree"}},
      {"Sharded", pod + dense + Sets{"parallel.zero=3", "software.preset=fsdp", "cost.gpu_hour=2"}},
      {"Experts", pod + Sets{"model.preset=deepseek-v3", "model.layers=4", "model.experts=32",
                             "training.seq_len=4096", "training.global_batch=64", "parallel.ep=16",
                             "training.precision=fp8", "training.tokens=1T", "cost.capex=2e6"}},
      {"OneNode", dense + Sets{"node.preset=dgx-a100", "cluster.nodes=1", "parallel.tp=8",
                               "training.tokens=10B", "node.price=150000"}},
      {"OneGpu",
       dense + Sets{"gpu.preset=l40s", "cluster.gpus=1", "parallel.tp=1", "training.lora_rank=16"}},
      {"Vision",
       {"node.preset=pcie-4x", "cluster.nodes=3", "model.preset=resnet-50",
        "training.global_batch=768", "parallel.micro_batch=64", "training.samples=100M"}},
      {"Serving", pod + serving + Sets{"parallel.tp=4"}},
      {"TwoPools",
       pod + leaves + serving +
           Sets{"model.preset=qwen3-30b-a3b", "model.layers=4", "parallel.ep=4", "prefill.ep=16",
                "prefill.workers=1", "inference.replicas=1", "inference.prompt_len=4096",
                "inference.output_len=256", "inference.batch=128", "software.preset=sglang"}},
      {"Rl", pod + leaves +
                 Sets{"model.preset=llama-3-8b", "model.layers=8", "rl.prompts=64",
                      "rl.samples_per_prompt=4", "rl.prompt_len=256", "rl.output_len=256",
                      "rl.steps=1000", "rl.mode=separate", "rl.rollout_gpus=8", "rl.rollout_tp=1",
                      "parallel.tp=2", "parallel.pp=2"}},
      {"Hybrid", pod + dense + hybrid + Sets{"parallel.tp=2", "training.images=2"}},
      {"ServedHybrid", pod + serving + hybrid + Sets{"parallel.tp=2", "inference.images=1"}},
      {"Compressed", pod + dense +
                         Sets{"parallel.tp=2", "model.layer_pattern=WCH", "model.o_lora_rank=512",
                              "model.o_groups=4", "model.q_lora_rank=512", "model.index_top_k=256",
                              "model.sliding_window=128", "model.residual_streams=4"}},
      {"Phases",
       pod + Sets{"phase.0.flops=50T", "phase.0.precision=fp64", "phase.0.memory=1 TB",
                  "phase.0.bytes=1 GiB", "phase.0.memory_traffic=1 TB", "training.samples=1M"}}};
}

// Values to try: each choice of a list, or the present value scaled up and down.
Sets other_values(const Setting<Scenario>& setting, Scenario scenario) {
  static const std::map<std::string, Sets> kUsual{
      {"bandwidth", {"1 GB/s", "100 GB/s", "1 MB/s"}},
      {"size", {"10 MB", "100 GB", "100 TB"}},
      {"power", {"3 kW", "30 kW"}},
      {"time", {"1 ms", "30 days"}},
      {"time, or `auto`", {"10 min"}},
      {"ramp rate", {"1 kW/min"}},
      {"stored energy", {"65 J"}},
      {"weight", {"200 kg", "5 kg"}},
      {"FLOP rate", {"100 TFLOP/s"}},
      {"count: K, M, B, T", {"100M", "100B"}},
      {"true or false", {"true", "false"}},
      {"YYYY-MM", {"2021-01", "2024-06"}},
      {"temperature", {"50 C"}},
      {"list of lists", {"[[0,2,1,1],[2,0,1,1],[1,1,0,2],[1,1,2,0]]"}},
      {"list of whole numbers", {"[2,2,2,2]", "[128,256,512,1024]"}},
      {"list of [name, instances, SMs]", {R"([["1g.5gb",7,14]])"}},
      {"node.preset", {"dgx-b200"}},
      {"gpu.preset", {"h200-sxm"}},
      {"gpu.architecture", {"volta"}},
      {"gpu.link_kind", {"pcie"}},
      {"gpu.mig", {"1g.10gb"}},
      {"gpu.usual_node", {"pcie-8x"}},
      {"fabric.switch", {"qm8700", "sn5600"}},
      {"storage.preset", {"superpod-good", "local"}},
      {"model.preset", {"llama-2-7b", "vit-b-16"}},
      {"model.layer_pattern", {"A-", "AW"}},
      {"model.ffn_pattern", {"D-", "DE"}},
      {"model.quantization", {R"(["fp8"])"}},
      {"software.preset", {"deepspeed", "tensorrt-llm", "mxnet"}},
      {"software.supports", {R"(["zero-0"])"}},
      {"cost.currency", {"EUR"}}};
  Sets values;
  for (const std::string& name : {setting.key, setting.type}) {
    if (const auto usual = kUsual.find(name); usual != kUsual.end())
      values = values + usual->second;
  }
  const std::string& type = setting.type;
  static const std::regex choice("`([^`]+)`");
  static const std::regex quantity(R"(([0-9.e+]+)( .*)?)");
  static const std::regex range("^[0-9.e-]+ to ");
  if (values.empty()) {
    for (std::sregex_iterator it(type.begin(), type.end(), choice); it != std::sregex_iterator();
         ++it)
      values.push_back((*it)[1]);
  }
  const std::optional<Value> now = setting.write(scenario);
  const std::string text = now ? now->text() : "";
  std::smatch parts;
  if (std::regex_match(text, parts, quantity) && std::stod(parts[1]) > 0) {
    for (const double times : {0.5, 2.0, 1.0 / 16, 16.0})
      values.push_back(fmt::format("{}{}", std::stod(parts[1]) * times, parts[2].str()));
  }
  if (std::regex_search(type, range)) values = values + Sets{"0.5", "0.9", "1", "2", "8", "1024"};
  std::erase(values, text);
  return values;
}

// All that a result says, but for its echo of the scenario and its warnings about the input.
std::string substance(Result result) {
  std::erase_if(result.issues, [](const Issue& issue) {
    return among(issue.code, {"no_effect", "doubtful_value"});
  });
  std::string all;
  for (const auto& [key, part] : run_schema().read(result, Detail::kJson).members()) {
    if (key != "scenario" && key != "warnings") all += part.json();
  }
  return all;
}

// They label things, or are read by another command.
bool needs_no_effect(const std::string& key) {
  return among(key, {"name", "node.name", "gpu.name", "model.name", "node.price_date",
                     "gpu.rental_date", "plan."});
}

// Capacities and limits, which are weighed and may have room to spare. Each has a change, and the
// flagship's keys under which that change binds.
const std::map<std::string, std::pair<std::string, Sets>>& limits() {
  static const Sets kPcie{"node.preset=pcie-8x", "gpu.peer_to_peer=false", "node.sockets=8"};
  static const Sets kBusyCores{"training.decode_rate=1 MB/s", "training.sample_size=100 MB"};
  static const std::map<std::string, std::pair<std::string, Sets>> kLimits{
      {"node.cpu_cores", {"8", kBusyCores}},
      {"training.decode_rate", {"2 MB/s", kBusyCores}},
      {"training.load_time", {"100 s", {}}},
      {"fabric.gpudirect", {"false", {}}},
      {"node.gpus_per_pcie_switch", {"1", kPcie}},
      {"gpu.switch_reduction", {"false", {"parallel.sequence_parallel=false", "parallel.tp=8"}}},
      {"gpu.peer_to_peer", {"false", {"node.preset=pcie-8x"}}},
      {"software.sharder", {"deepspeed", {"parallel.pp=1", "parallel.vpp=1", "parallel.zero=3"}}},
      {"facility.nodes_per_rack", {"1", {}}},
      {"facility.racks", {"1", {}}},
      {"gpu.power_floor", {"600 W", {}}},
      {"facility.air_cooling", {"12 kW", {"facility.cooling=liquid"}}},
      {"facility.rack_weight", {"400 kg", {}}},
      {"search.memory_headroom", {"0.5", {"parallel.recompute=auto"}}},
      {"software.supports", {R"(["tp", "pp", "cp", "vpp", "zero-0"])", {"parallel.zero=auto"}}},
      {"software.rules", {"[]", {"training.global_batch=2080"}}},
      {"node.arm_host", {"true", {"training.seq_len=256"}}},
      {"software.cuda_graphs", {"true", {"training.seq_len=256"}}}};
  return kLimits;
}

const RunOptions kPlain{.bottlenecks = false, .advice = false};

std::optional<Scenario> accepted(const Sets& sets) {
  try {
    return scenario_of(sets);
  } catch (const InputError&) {
    return {};
  }
}

void expect_no_effect(const std::string& claim, const Result& before, const Scenario& changed) {
  const Result after = run(changed, kPlain);
  if (claim.find("on the step") != std::string::npos) {
    EXPECT_NEAR(after.step->time / before.step->time, 1, 1e-9) << "it has: " << claim;
  } else {
    EXPECT_TRUE(substance(after) == substance(before)) << "it has: " << claim;
  }
}

TEST(EveryLimit, MovesTheResultWhereItBinds) {
  for (const auto& [key, change] : limits()) {
    const auto& [value, binding] = change;
    EXPECT_TRUE(substance(run(flagship(binding), kPlain)) !=
                substance(run(flagship(binding + Sets{fmt::format("{}={}", key, value)}), kPlain)))
        << key;
  }
}

TEST(NoEffect, IsNeverSaidOfAKeyThatHasOne) {
  int claims = 0;
  for (unsigned seed = 0; seed < 12 * test_scale(); ++seed) {
    const Sets sets = random_sets(seed, static_cast<Variety>(seed % 3));
    SCOPED_TRACE(testing::PrintToString(sets));
    const Scenario base = scenario_of(sets);
    const Result before = run(base, kPlain);
    Random random(seed);
    for (const Setting<Scenario>& setting : scenario_settings()) {
      const Sets values = other_values(setting, base);
      if (values.empty() || !before.step) continue;
      const auto changed = accepted(
          sets + Sets{setting.key + "=" + values[random.below(static_cast<int>(values.size()))]});
      const std::string claim = changed ? issue_of(changed->issues, "no_effect", setting.key) : "";
      // Only a change from a value that had no effect either can be expected to change nothing.
      const auto written = [&](const std::string& set) {
        return set.starts_with(setting.key + "=");
      };
      if (claim.empty() || std::any_of(sets.begin(), sets.end(), written)) continue;
      expect_no_effect(claim, before, *changed);
      ++claims;
    }
  }
  EXPECT_GT(claims, 100);
}

class EveryKey : public testing::TestWithParam<Base> {};

TEST_P(EveryKey, MovesTheResultOrIsSaidToHaveNoEffect) {
  const Scenario base = scenario_of(GetParam().sets);
  const Result before = run(base, kPlain);
  ASSERT_TRUE(before.step);
  const std::string was = substance(before);
  const std::string reviewed = substance(run(base, {.bottlenecks = false}));

  for (const Setting<Scenario>& setting : scenario_settings()) {
    if (needs_no_effect(setting.key)) continue;
    std::vector<std::pair<std::string, Scenario>> silent;
    bool heard = limits().contains(setting.key);
    for (const std::string& value : other_values(setting, base)) {
      const std::string set = setting.key + "=" + value;
      const auto changed = accepted(GetParam().sets + Sets{set});
      if (!changed) continue;
      const std::string claim = issue_of(changed->issues, "no_effect", setting.key);
      if (claim.empty()) {
        heard = heard || substance(run(*changed, kPlain)) != was;
        silent.emplace_back(set, *changed);
      } else {
        heard = true;
        expect_no_effect(claim, before, *changed);
      }
    }
    for (const auto& [set, changed] : silent)
      heard = heard || substance(run(changed, {.bottlenecks = false})) != reviewed;
    EXPECT_TRUE(heard || silent.empty()) << "ignored in silence: " << silent.front().first;
  }
}

INSTANTIATE_TEST_SUITE_P(Scenario, EveryKey, testing::ValuesIn(bases()),
                         [](const auto& test) { return std::string(test.param.name); });

}  // namespace
}  // namespace rackcast::test
