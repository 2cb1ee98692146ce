// Figures that are valid, but look like slips.
#include <fmt/format.h>

#include <algorithm>

#include "models/hardware/fabric_shape.h"
#include "scenario/catalog.h"
#include "scenario/resolve.h"
#include "text/figures.h"
#include "workloads/registry.h"

namespace rackcast {
namespace {

// Estimated: twice the fastest NIC in the catalog.
constexpr Bandwidth kFastestNic = 1600 * kGbitps;

// Estimated: no GPU in the catalog has more than 460 dense 16-bit FLOPs for each byte of memory
// traffic, and an H100's sparse figure gives 590.
constexpr double kMostFlopsPerByte = 520;

constexpr const char* kOfEightGpus = "looks like the sum of a node's eight GPUs; give one GPU's";

// Warns, once for a key, if the user wrote it and it is `doubtful`.
using Question = std::function<void(std::string_view key, bool doubtful, const std::string& why)>;

// Zero if the entry lacks the figure.
double figure_of(const CatalogEntry* entry, std::string_view key, const Measure& measure) {
  const Entry* figure = entry != nullptr ? entry->figures.find(key) : nullptr;
  try {
    return figure != nullptr ? read_quantity(figure->value, measure) : 0;
  } catch (const BadValue&) {
    return 0;
  }
}

bool is_about(double value, double usual, double within = 0.03) {
  return usual > 0 && std::abs(value / usual - 1) < within;
}

bool is_in_bits(const std::string& text) {
  return text.find("b/s") != std::string::npos || text.find("bps") != std::string::npos ||
         lowered(text).find("bit") != std::string::npos;
}

// The GPU's preset; or, for one typed in from a data sheet, those with its memory bandwidth.
std::vector<const CatalogEntry*> likenesses(const UnresolvedConfig& config) {
  if (const auto& preset = config.presets[CatalogKind::kGpu]) return {&*preset};
  std::vector<const CatalogEntry*> alike;
  for (const std::string& id : catalog_ids(CatalogKind::kGpu)) {
    const CatalogEntry* entry = find_in_catalog(CatalogKind::kGpu, id);
    if (is_about(config.scenario.cluster.gpu.memory_bandwidth.value,
                 figure_of(entry, "gpu.memory_bandwidth", kByteRate)))
      alike.push_back(entry);
  }
  return alike;
}

// Data sheets count sparsity and both directions, and bits are easily taken for bytes.
void question_data_sheet(const UnresolvedConfig& config, const Question& question) {
  const Cluster& cluster = config.scenario.cluster;
  const auto alike = likenesses(config);
  // The similar GPU whose figure, multiplied by `times`, is the user's value. Null if the value
  // matches some similar GPU's figure as it is.
  const auto multiple = [&](const char* key, const char* their_key, const Measure& measure,
                            double times) -> const CatalogEntry* {
    const double own =
        config.user.has(key) ? read_quantity(config.user.find(key)->value, measure) : 0;
    const CatalogEntry* found = nullptr;
    for (const CatalogEntry* entry : alike) {
      if (is_about(own, figure_of(entry, their_key, measure))) return nullptr;
      if (found == nullptr && is_about(own, times * figure_of(entry, their_key, measure)))
        found = entry;
    }
    return found;
  };

  for (const char* key :
       {"gpu.tf32_flops", "gpu.fp16_flops", "gpu.bf16_flops", "gpu.fp8_flops", "gpu.fp4_flops"}) {
    const char* theirs = key == std::string_view("gpu.fp16_flops") ? "gpu.bf16_flops" : key;
    if (const CatalogEntry* entry = multiple(key, theirs, kFlopRate, 2)) {
      question(
          key, true,
          fmt::format("is twice the {}'s dense rate; a data sheet's headline counts 2:4 sparsity, "
                      "which training does not use",
                      entry->name()));
    } else if (multiple(key, theirs, kFlopRate, 8) != nullptr ||
               multiple(key, theirs, kFlopRate, 16) != nullptr) {
      question(key, true, kOfEightGpus);
    } else if (key == std::string_view("gpu.bf16_flops") && alike.empty()) {
      question(
          key,
          cluster.gpu.bf16_flops.value > kMostFlopsPerByte * cluster.gpu.memory_bandwidth.value,
          "is high for this memory bandwidth; if the data sheet counts sparsity, give half");
    }
  }
  for (const char* key :
       {"gpu.link_bandwidth", "node.scale_up_bandwidth", "gpu.memory_bandwidth"}) {
    const bool link = key != std::string_view("gpu.memory_bandwidth");
    const char* theirs = link ? "gpu.link_bandwidth" : key;
    if (const CatalogEntry* entry = link ? multiple(key, theirs, kByteRate, 2) : nullptr) {
      question(
          key, true,
          fmt::format("is twice the {}'s; a data sheet counts both directions, and this key one",
                      entry->name()));
    } else if (multiple(key, theirs, kByteRate, 8) != nullptr) {
      question(key, true,
               "is eight times the usual figure; GB/s is bytes, and Gb/s bits, and this key is for "
               "one GPU");
    } else if (multiple(key, theirs, kByteRate, 16) != nullptr) {
      question(key, true, kOfEightGpus);
    } else if (multiple(key, theirs, kByteRate, 1.0 / 8) != nullptr ||
               (is_in_bits(config.user.text(key)) &&
                (alike.empty() || multiple(key, theirs, kByteRate, 2.0 / 8) != nullptr))) {
      question(key, true, "looks eight times too small; GB/s is bytes, and Gb/s bits");
    }
  }

  const auto& node = config.presets[CatalogKind::kNode];
  const double usual = figure_of(node ? &*node : nullptr, "node.nic_speed", kBitRate);
  const Bandwidth nic = cluster.node.nic_speed;
  const bool as_bytes = config.user.text("node.nic_speed").find('B') != std::string::npos;
  question("node.nic_speed",
           nic > kFastestNic || (as_bytes && nic >= 100 * kGBps && !is_about(nic.value, usual)),
           fmt::format("is {:g} Gb/s; GB/s is bytes, and Gb/s bits", nic / kGbitps));
  question("node.nic_speed",
           is_about(8 * nic.value, usual) && cluster.fabric.kind == FabricKind::kInfiniband &&
               !config.scenario.measured,
           "is an eighth of this node's usual speed; GB/s is bytes, and Gb/s bits");
}

// Estimated: each range is several times wider than what is sold, so that only a wrong unit or a
// lost factor of a thousand falls outside. Zero is taken to be meant.
void question_magnitudes(const Scenario& scenario, const Question& question) {
  const Cluster& cluster = scenario.cluster;
  const Gpu& gpu = cluster.board();
  const Node& node = cluster.node;
  const auto within = [&]<class T>(std::string_view key, T value, T low, T high,
                                   std::string_view usual) {
    question(key, value > T{} && (value < low || value > high),
             fmt::format("is very {}; {}", value < low ? "low" : "high", usual));
  };
  within("gpu.memory", gpu.memory, kGiB, 2048 * kGiB, "an H100 has 80 GiB");
  within("gpu.memory_bandwidth", gpu.memory_bandwidth, 50 * kGBps, 50e3 * kGBps,
         "an H100 has 3.35 TB/s");
  for (const auto& [key, rate] : {std::pair{"gpu.fp32_flops", gpu.fp32_flops},
                                  {"gpu.tf32_flops", gpu.tf32_flops},
                                  {"gpu.fp16_flops", gpu.fp16_flops},
                                  {"gpu.bf16_flops", gpu.bf16_flops},
                                  {"gpu.fp8_flops", gpu.fp8_flops},
                                  {"gpu.fp4_flops", gpu.fp4_flops},
                                  {"gpu.int8_flops", gpu.int8_flops}})
    within(key, rate, 1.5 * kTflops, 2e5 * kTflops,
           "an H100 has 67 TFLOP/s in FP32, and 989 in BF16");
  for (const auto& [key, rate] : {std::pair{"gpu.fp64_flops", gpu.fp64_flops},
                                  {"gpu.fp64_matrix_flops", gpu.fp64_matrix_flops}})
    within(key, rate, 0.08 * kTflops, 2e3 * kTflops, "an H100 has 34 TFLOP/s");
  within("gpu.power_limit", gpu.power_limit, Watts{10}, Watts{5e3}, "an H100 has 700 W");
  within("gpu.design_power", gpu.design_power, Watts{10}, Watts{5e3}, "an H100 has 700 W");
  within("gpu.link_bandwidth", gpu.link_bandwidth, 5 * kGBps, 20e3 * kGBps, "an H100 has 450 GB/s");
  within("node.scale_up_bandwidth", node.scale_up_bandwidth, 5 * kGBps, 20e3 * kGBps,
         "an H100 has 450 GB/s");
  within("node.host_bandwidth", node.host_bandwidth, 0.5 * kGBps, 5e3 * kGBps,
         "PCIe 5 has 63 GB/s");
  within("node.nic_speed", node.nic_speed, kGbitps, 1e5 * kGbitps, "a DGX H100's have 400 Gb/s");
  within("node.storage_nic_speed", node.storage_nic_speed, kGbitps, 1e4 * kGbitps,
         "a DGX H100's have 400 Gb/s");
  within("node.max_power", node.max_power, gpu.power_limit * node.gpus / 4, Watts{10e3} * node.gpus,
         "it is a whole node's, and a DGX H100's is 10.2 kW");
  within("node.host_memory", node.host_memory, 4 * kGiB * node.gpus, 8192 * kGiB * node.gpus,
         "it is a whole node's, and a DGX H100 has 2 TB");
  within("node.weight", node.weight, Kilograms{1.0 * node.gpus}, Kilograms{200.0 * node.gpus},
         "a DGX H100 weighs 130 kg");
  within("storage.read_bandwidth", cluster.storage.read_bandwidth, 0.05 * kGBps, 1e6 * kGBps,
         "one NVMe disk reads 6 GB/s");
  within("storage.write_bandwidth", cluster.storage.write_bandwidth, 0.05 * kGBps, 1e6 * kGBps,
         "one NVMe disk writes 3 GB/s");
  within("fabric.site_bandwidth", cluster.fabric.site_bandwidth, 0.1 * kGbitps, 1e8 * kGbitps,
         "one wavelength carries 400 Gb/s");
  within("fabric.site_latency", cluster.fabric.site_latency, Seconds{}, Seconds{0.5},
         "1,000 km of fibre take 5 ms");
  within("facility.rack_power", scenario.facility.rack_power, Watts{1e3}, Watts{2e6},
         "it is one rack's, and an NVL72 takes about 130 kW");
  for (int index = 0; const Zone& zone : scenario.facility.zones) {
    within(fmt::format("zone.{}.rack_power", index++), zone.rack_power, Watts{1e3}, Watts{2e6},
           "it is one rack's, and an NVL72 takes about 130 kW");
  }
  within("facility.pue", scenario.facility.pue, 1.0, 2.5, "most halls have 1.1 to 1.8");
  within("reliability.gpu_mtbf", scenario.reliability.gpu_mtbf, 7 * kDay, 1e7 * kDay,
         "it is one GPU's and not the cluster's, and Llama 3's run had 2,112 days");
  within("reliability.restart_time", scenario.reliability.restart_time, Seconds{}, kDay,
         "a restart usually takes 5 to 20 minutes");
  within("cost.years", scenario.costs.years, 0.25, 15.0, "GPUs are written off over 3 to 6 years");
}

// Estimated, in dollars, and as wide as the ranges above.
void question_prices(const UnresolvedConfig& config, const Question& question) {
  const Scenario& scenario = config.scenario;
  const Cluster& cluster = scenario.cluster;
  const Costs& costs = scenario.costs;
  const auto money = [&](double dollars) { return figure::money(costs, dollars * costs.usd_rate); };
  const auto within = [&](std::string_view key, std::optional<double> price, double low,
                          double high, const std::string& usual) {
    const double dollars = price.value_or(0) / costs.usd_rate;
    const std::string text = config.user.text(key);
    // In much of Europe, 289.000 is 289 thousand.
    const bool grouped = text.size() >= 5 && text.size() <= 7 && text[text.size() - 4] == '.';
    question(key, dollars > 0 && (dollars < low || dollars > high),
             fmt::format("is read as {}, which is very {}; {}{}", money(dollars),
                         dollars < low ? "low" : "high", usual,
                         grouped && dollars < low ? ". A point here does not mark thousands" : ""));
  };
  const double node = cluster.node.usual_price;
  const double nodes = node * cluster.nodes;
  const bool sized = config.user.has("cluster.gpus") || config.user.has("cluster.nodes");
  within("node.price", costs.node_price, node / 6, node * 6,
         fmt::format("one such node is about {}", money(node)));
  within("cost.capex", costs.capex, nodes / 6, sized ? nodes * 20 + 1e6 : 1e13,
         fmt::format("the nodes alone are about {}", money(nodes)));
  within("fabric.price", costs.fabric_price, 20.0 * cluster.nodes, 1e13,
         "it is the whole fabric's");
  within("storage.price", costs.storage_price, 1000, 1e13, "it is the whole file system's");
  within("cost.support_per_year", costs.support_per_year, 101, 1e13,
         "it is a sum of money, and not a share");
  within("cost.rack_per_month", costs.rack_per_month, 20, 1e6, "it is the rent of a whole rack");
  within("cost.electricity_per_kwh", costs.electricity_per_kwh, 0.003, 1,
         fmt::format("a kWh is about {}, so give it in {} and not in cents or by the MWh",
                     money(0.1), costs.currency));
  const double rental = cluster.gpu.usual_rental;
  within("cost.gpu_hour", costs.gpu_hour, rental > 0 ? rental / 10 : 0.02,
         rental > 0 ? rental * 6 : 50,
         rental > 0 ? fmt::format("one such GPU rents for about {} an hour", money(rental))
                    : "it is for one GPU and one hour");
  // Estimated: a dollar buys over three of each of the first, and at most about one euro or pound.
  const bool inverted =
      among(costs.currency,
            {"JPY", "KRW", "INR", "CNY", "TWD", "HKD", "SEK", "NOK", "DKK", "PLN", "CZK",
             "HUF", "BRL", "MXN", "ZAR", "AED", "SAR", "ILS", "TRY", "IDR", "THB", "VND"})
          ? costs.usd_rate < 1
          : among(costs.currency, {"GBP", "EUR"}) && costs.usd_rate > 1.1;
  question("cost.usd_rate", inverted,
           fmt::format("looks inverted; it is the {} that one dollar buys", costs.currency));
  within("plan.budget", scenario.goal.budget, 1000, 1e13, "it is a whole sum, and not in millions");
}

void question_job(const UnresolvedConfig& config, const Question& question) {
  // Estimated: four times the largest batch that has been published.
  constexpr double kMostTokensInStep = 256e6;
  constexpr int kShortestSequence = 32;
  const Job& job = config.scenario.job;
  const Training& training = job.training;
  const Gpu& gpu = config.scenario.cluster.gpu;
  const bool short_run = training.tokens > 0 && training.tokens < training.tokens_per_step();
  for (const char* key : {"training.tokens", "training.samples"}) {
    question(key, short_run && applies(key, job),
             R"(is less than one step; a count takes a suffix, as in "15T" or "300B")");
  }
  if (applies("training.seq_len", job)) {
    question("training.seq_len", training.seq_len < kShortestSequence,
             R"(is very short; it is in tokens, and "8k" is 8,192)");
    question("training.global_batch", training.tokens_per_step() > kMostTokensInStep,
             fmt::format("makes a step of {} tokens; it counts sequences, and not tokens",
                         figure::count(training.tokens_per_step())));
  }
  question(
      "training.precision", training.precision == Precision::kMxfp8 && gpu.fp4_flops <= FlopRate{},
      "needs block-scaled tensor cores, which came with FP4; it is timed as if this GPU had them");
  question("training.fp8_attention", training.fp8_attention && gpu.fp8_flops <= FlopRate{},
           "needs FP8 tensor cores; it is timed as if this GPU had them");
}

void question_fabric(const Cluster& cluster, const Question& question) {
  const FabricShape shape = fabric_shape(cluster);
  const int pod =
      shape.tiers == 3 ? shape.ports_per_pod() * cluster.node.gpus / cluster.ports_per_node() : 0;
  question("fabric.pod_gpus", pod > cluster.fabric.pod_gpus,
           fmt::format("is rounded up to {}, which fills whole leaves", pod));
}

// A NIC at line rate nearly fills a slot of its own generation, so a small gap is not worth a word.
void check_nic_feed(Scenario& scenario) {
  constexpr double kNotableShortfall = 0.9;
  const Cluster& cluster = scenario.cluster;
  const Node& node = cluster.node;
  if (node.nics == 0 || cluster.installed_gpus() <= node.domain_gpus()) return;
  const Bandwidth slot = node.nic_slot_bandwidth() * kDmaEfficiency;
  const Bandwidth by_gpus = cluster.nic_feed() * node.gpus / node.nics;
  if (std::min(slot, by_gpus) >= node.nic_speed * kNotableShortfall) return;
  warn(
      scenario, "pcie_bounds_nic", "node.nic_speed",
      fmt::format("PCIe feeds each {:g} Gb/s NIC only {:.0f} Gb/s; if {}", node.nic_speed / kGbitps,
                  std::min(slot, by_gpus) / kGbitps,
                  by_gpus <= slot ? "the GPUs' links are faster, set gpu.pcie_gen and node.pcie_gen"
                                  : "its slot is faster, set node.nic_pcie_gen"));
}

}  // namespace

void question_figures(UnresolvedConfig& config) {
  Scenario& scenario = config.scenario;
  std::set<std::string, std::less<>> asked;
  const Question question = [&](std::string_view key, bool doubtful, const std::string& why) {
    if (!doubtful || !config.user.has(key) || !asked.emplace(key).second) return;
    warn(scenario, "doubtful_value", std::string(key),
         fmt::format("{} = {} {}", key, config.user.find(key)->value.toml(), why));
  };
  const Gpu& gpu = scenario.cluster.gpu;
  question(
      "gpu.memory", lowered(config.user.text("gpu.memory")).ends_with("gb"),
      fmt::format("is read as {:.1f} GiB; a data sheet's GB usually means GiB", gpu.memory / kGiB));
  const Software& software = scenario.job.software;
  question("software.loss", software.loss == Loss::kCompiled && !software.compiled,
           "is as \"eager\" while software.compiled is off");
  question("gpu.power_limit", gpu.power_limit > gpu.design_power * 1.25,
           fmt::format("is far above the {:.0f} W that the {} is built for", gpu.design_power.value,
                       gpu.name));
  question(
      "node.pcie_gen",
      config.all.has("gpu.pcie_gen") && scenario.cluster.node.pcie_gen > gpu.pcie_gen,
      fmt::format("is above the {}'s own {}, at which its link would run; it is timed as written",
                  gpu.name, gpu.pcie_gen));
  question_data_sheet(config, question);
  question_job(config, question);
  question_fabric(scenario.cluster, question);
  if (scenario.measured) return;
  question_magnitudes(scenario, question);
  question_prices(config, question);
  check_nic_feed(scenario);
}

}  // namespace rackcast
