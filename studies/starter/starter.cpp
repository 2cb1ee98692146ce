#include "studies/starter/starter.h"

#include <fmt/format.h>

#include <bit>

#include "scenario/catalog.h"
#include "scenario/spec.h"
#include "studies/run/run.h"
#include "text/words.h"
#include "workloads/registry.h"

namespace rackcast {
namespace {

constexpr Seconds kUsualRun = 30 * kDay;
// Quoted: the compute-optimal length of Hoffmann et al. (2022).
constexpr double kTokensForParameter = 20;
// Quoted: ImageNet's 1,281,167 images, 90 times.
constexpr double kUsualImages = 115e6;
// Estimated: weights, gradients and Adam's state, with room for activations.
constexpr double kBytesForParameter = 24;
constexpr int kMostSizesTried = 4;

// From the most that can be done with some GPUs to the least.
enum class Tuned { kWhole, kAdapters, kQuantised };

struct Sketch {
  std::string model_key;
  Entry model;
  std::string node_key;
  Entry node;
  bool images = false;
  int gpus = 1;
  Tuned tuned = Tuned::kWhole;
  double length = 1e9;  // in tokens or images
};

// Each GPU has a sequence at least, up to a batch that is large enough.
int batch_for(const Sketch& sketch) {
  if (sketch.images) return sketch.gpus * 64;
  const int usual = sketch.tuned == Tuned::kWhole ? 512 : 64;
  int batch = sketch.gpus * static_cast<int>(std::bit_ceil<unsigned>(ceil_div(usual, sketch.gpus)));
  while (batch > 4096 && batch % 2 == 0 && batch * 4 > sketch.gpus) batch /= 2;
  return batch;
}

// "1.4T"
std::string round_count(double count) {
  const double unit = std::pow(10, std::floor(std::log10(count)) - 1);
  count = std::round(count / unit) * unit;
  for (const auto& [size, suffix] : {std::pair{1e12, "T"}, {1e9, "B"}, {1e6, "M"}, {1e3, "K"}}) {
    if (count >= size) return fmt::format("{:g}{}", count / size, suffix);
  }
  return fmt::format("{:.0f}", std::ceil(count));
}

std::string remarked(const std::string& line, std::string_view remark) {
  return fmt::format("{:<28} # {}\n", line, remark);
}

std::string table_with(const std::string& key, const Value& value, std::string_view remark) {
  const std::size_t dot = key.find('.');
  return fmt::format("\n[{}]\n", key.substr(0, dot)) +
         remarked(fmt::format("{} = {}", key.substr(dot + 1), value.toml()), remark);
}

std::string needed_tables(const Sketch& sketch) {
  std::string out =
      table_with("cluster.gpus", {std::int64_t{sketch.gpus}}, "or give nodes") +
      table_with(sketch.node_key, sketch.node.value, "`rackcast catalog` lists the others") +
      table_with(sketch.model_key, sketch.model.value, "likewise") + "\n[training]\n";
  if (!sketch.images) out += remarked("seq_len = 4096", "tokens in a sequence");
  out += remarked(fmt::format("global_batch = {}", batch_for(sketch)),
                  sketch.images ? "images in a step" : "sequences in a step");
  out += remarked(
      fmt::format("{} = \"{}\"", sketch.images ? "samples" : "tokens", round_count(sketch.length)),
      "the length of the whole run");
  if (sketch.tuned != Tuned::kWhole)
    out += remarked("lora_rank = 16", "trains adapters, as the whole model does not fit");
  if (sketch.tuned == Tuned::kQuantised)
    out += remarked(R"(base_precision = "nf4")", "QLoRA: the frozen weights in 4 bits");
  return out;
}

// Each has the value that was assumed, so taking its # away changes nothing.
std::string optional_tables(const Scenario& scenario) {
  const Node& node = scenario.cluster.node;
  return "\n# What follows is assumed. Take the # from a table and its keys, and put in your own.\n"
         "\n# [software]\n" +
         remarked(R"(# tuning = "benchmark")",
                  R"("production" for a typical real run, which is slower)") +
         "\n# [facility]\n" +
         remarked(fmt::format(R"(# rack_power = "{:.10g} kW")",
                              scenario.facility.rack_power.value / 1e3),
                  "what one rack position gives") +
         remarked(fmt::format("# pue = {:g}", scenario.facility.pue),
                  "the site's draw over the IT load") +
         "\n# [cost]\n" +
         remarked(fmt::format("# years = {:g}", scenario.costs.years),
                  "over which the purchase is spread") +
         remarked(fmt::format("# utilization = {:g}", scenario.costs.utilization),
                  "the share of that time in use") +
         fmt::format(
             "\n# A {} is taken to cost {}, an estimate: give your quote as price under [node].\n"
             "# There is no [parallel] table, so the fastest layout is searched for.\n",
             printable(node.name), figure::in_currency("USD", node.usual_price));
}

Document document_of(const Sketch& sketch) {
  Document document = text_document(needed_tables(sketch));
  document.entries[sketch.model_key] = sketch.model;
  document.entries[sketch.node_key] = sketch.node;
  return document;
}

Sketch first_sketch(const StarterChoice& choice) {
  Sketch sketch{"model.preset", choice.model.value_or(Entry{{std::string("llama-3-70b")}}),
                "node.preset", choice.node.value_or(Entry{{std::string("dgx-h100")}})};
  const std::string model = sketch.model.value.text();
  std::error_code ignored;
  if (const CatalogEntry* entry = find_in_catalog(CatalogKind::kModel, model)) {
    sketch.model.value = {entry->id};
    sketch.images = entry->figures.has("model.image_size");
  } else if (model.ends_with(".json") || std::filesystem::is_directory(model, ignored)) {
    sketch.model_key = "model.huggingface";
  }
  const std::string node = sketch.node.value.text();
  if (const CatalogEntry* entry = find_in_catalog(CatalogKind::kNode, node)) {
    sketch.node.value = {entry->id};
  } else if (const CatalogEntry* gpu = find_in_catalog(CatalogKind::kGpu, node)) {
    sketch.node_key = "gpu.preset";
    sketch.node.value = {gpu->id};
  }
  return sketch;
}

struct Attempt {
  std::optional<Result> result;
  std::string obstacle;

  Seconds time() const { return result.value().site.run.value_or(WholeRun{}).outcome.median; }
};

Attempt attempt(const Sketch& sketch, const Work& work) {
  try {
    Result result = run(read_scenario(document_of(sketch)),
                        {.bottlenecks = false, .advice = false, .work = work});
    std::string obstacle = result.obstacles.empty() ? "" : result.obstacles.front();
    return {std::move(result), std::move(obstacle)};
  } catch (const Infeasible& reason) {
    return {std::nullopt, reason.what()};
  } catch (const InputError& error) {
    return {std::nullopt, error.brief()};
  }
}

// The least whole nodes, in a power of two, that have this many GPUs.
int whole_nodes(double gpus, const Node& node) {
  const double most = std::bit_floor<unsigned>(kMostGpus / 8 / node.gpus);
  const double nodes = std::clamp(std::ceil(gpus / node.gpus), 1.0, std::max(most, 1.0));
  return static_cast<int>(std::bit_ceil(static_cast<unsigned>(nodes))) * node.gpus;
}

// Enough GPUs to hold the model, and then enough to train it in about a month.
Attempt choose_size(Sketch& sketch, const Scenario& sample, double parameters, const Work& work) {
  const Node& node = sample.cluster.node;
  sketch.gpus =
      whole_nodes(parameters * kBytesForParameter / sample.cluster.gpu.memory.value, node);
  Attempt found = attempt(sketch, work);
  for (int tried = 1; tried < kMostSizesTried && !found.obstacle.empty(); ++tried) {
    sketch.gpus = whole_nodes(2.0 * sketch.gpus, node);
    found = attempt(sketch, work);
  }
  if (!found.obstacle.empty() || found.time() < 2 * kUsualRun || node.nics == 0) return found;
  Sketch larger = sketch;
  larger.gpus = whole_nodes(sketch.gpus * (found.time() / kUsualRun) / 2, node);
  Attempt faster = attempt(larger, work);
  if (!faster.obstacle.empty() || faster.time() > found.time() / 2) return found;
  sketch = larger;
  return faster;
}

Attempt choose_tuning(Sketch& sketch, const Work& work) {
  Attempt whole = attempt(sketch, work);
  if (whole.obstacle.empty() || sketch.images) return whole;
  for (const Tuned tuned : {Tuned::kAdapters, Tuned::kQuantised}) {
    Sketch lighter = sketch;
    lighter.tuned = tuned;
    lighter.length = 1e8;
    Attempt found = attempt(lighter, work);
    if (found.obstacle.empty()) {
      sketch = lighter;
      return found;
    }
    if (tuned == Tuned::kQuantised && found.result)
      whole.obstacle = "even with QLoRA, " + found.obstacle;
  }
  return whole;
}

bool has_key_in(const Document& document, std::initializer_list<std::string_view> tables) {
  return std::any_of(document.entries.begin(), document.entries.end(),
                     [&](const auto& entry) { return among(entry.first, tables); });
}

}  // namespace

Starter starter_for(const StarterChoice& choice, const Work& work) {
  Sketch sketch = first_sketch(choice);
  const Scenario sample = read_scenario(document_of(sketch), {.checks_fit = false});
  const ModelSize size = workload_for(sample.job).model_size(sample.job);
  sketch.length = sketch.images ? kUsualImages : kTokensForParameter * size.active;
  sketch.gpus = static_cast<int>(std::min<std::int64_t>(
      choice.gpus + std::int64_t{choice.nodes} * sample.cluster.node.gpus, kMostGpus));
  const Attempt found = sketch.gpus > 0 ? choose_tuning(sketch, work)
                                        : choose_size(sketch, sample, size.parameters, work);
  Starter starter;
  if (!found.obstacle.empty()) {
    starter.obstacle = fmt::format("on {}, {}; leave out --gpus for a size that works",
                                   figure::counted(sketch.gpus, "GPU"), found.obstacle);
  } else if (found.time() > 3 * kUsualRun) {
    sketch.length *= kUsualRun / found.time();
  }
  if (sketch.tuned != Tuned::kWhole) {
    starter.warnings.push_back(fmt::format(
        "the whole model cannot be trained on {}, so this scenario fine-tunes it with {}",
        figure::counted(sketch.gpus, "GPU"), sketch.tuned == Tuned::kAdapters ? "LoRA" : "QLoRA"));
  }
  starter.toml =
      "# Change what you like, and then: rackcast run FILE --html report.html\n"
      "# `rackcast reference` lists every key.\n"
      "name = " +
      Value{fmt::format("{} on {}", sample.job.model.name, sample.cluster.node.name)}.toml() +
      "\n" + needed_tables(sketch) +
      optional_tables(found.result ? found.result->scenario : sample);
  return starter;
}

Document typed_document(const std::vector<std::string>& overrides,
                        std::vector<std::string>& warnings) {
  if (overrides.empty()) {
    throw InputError(
        "run needs a scenario",
        "name a file, which `rackcast new > scenario.toml` starts; or give its keys, as "
        "in --set model.preset=llama-3-8b --set cluster.gpus=64");
  }
  Document document = text_document("", overrides);
  const bool trains = !has_key_in(document, {"inference.", "rl.", "phase.", "replay."});
  std::vector<std::string> wanted;
  if (!has_key_in(document, {"node.", "gpu.preset", "gpu.memory"}))
    wanted.emplace_back("node.preset");
  if (!names_a_job(document)) wanted.emplace_back("model.preset");
  const bool sized = has_key_in(document, {"cluster.gpus", "cluster.nodes"});
  if (!sized && trains) wanted.emplace_back("cluster.gpus");
  if (trains && !has_key_in(document, {"training.global_batch", "training.accumulation"})) {
    wanted.emplace_back("training.global_batch");
    if (!has_key_in(document, {"training.", "parallel."}))
      wanted.insert(wanted.end(), {"training.lora_rank", "training.base_precision"});
    if (!has_key_in(document, {"training.tokens", "training.samples"}))
      wanted.insert(wanted.end(), {"training.tokens", "training.samples"});
  }
  if (trains && !has_key_in(document, {"training.seq_len", "model.image_size"}))
    wanted.emplace_back("training.seq_len");

  const auto entry = [&](const char* key, const char* otherwise) {
    const Entry* found = document.has(key) ? document.find(key) : document.find(otherwise);
    return found == nullptr ? std::nullopt : std::optional(*found);
  };
  const auto count = [&](const char* key) {
    const double number = document.has(key) ? document.find(key)->value.number().value_or(1) : 0;
    return static_cast<int>(std::clamp<double>(number, 0, kMostGpus));
  };
  std::vector<std::string> assumed;
  const auto assume = [&](const std::string& key, const Value& value) {
    set_key(document, key, value);
    assumed.push_back(fmt::format("{} = {}", key, value.toml()));
  };
  if (!wanted.empty()) {
    const StarterChoice choice{entry("model.preset", "model.huggingface"),
                               entry("node.preset", "gpu.preset"), count("cluster.gpus"),
                               document.has("cluster.gpus") ? 0 : count("cluster.nodes")};
    const Document starter = text_document(starter_for(choice, {}).toml);
    for (const std::string& key : wanted) {
      if (starter.has(key)) assume(key, starter.find(key)->value);
    }
  }
  if (!sized && !trains) assume("cluster.nodes", {std::int64_t{1}});
  if (!assumed.empty())
    warnings.push_back("with no file, these are assumed: " + words::listed(assumed));
  return document;
}

}  // namespace rackcast
