// How a served model's results are worded.

#include <fmt/format.h>

#include "text/words.h"
#include "workloads/serving/serving.h"
#include "workloads/step_view.h"

namespace rackcast {

namespace {

// The 80% band of a rate, from the reciprocal of the iteration time's band.
std::string band_of(const Field& run, const Field& rate) {
  const double work = rate.number() * run["step.time_s"].number();
  return fmt::format("{} to {}", figure::count(work / run["step.time_high_s"].number()),
                     figure::count(work / run["step.time_low_s"].number()));
}

// With a given request rate, the throughput is the user's own figure, and only the max throughput
// is a prediction.
bool has_given_rate(const Field& run) {
  return run["scenario.inference.requests_per_s"].is_number() || run["scenario.inference.trace"];
}

class ServingView : public StepView {
  Wording wording() const override {
    return {.step = "mean iteration",
            .breakdown_scope = ", and over the iterations in which a replica serves its batch",
            .time = {"inference.tpot_s", "tpot_s", "TPOT", "Time per output token", "a TPOT of {}"},
            .cost = {"inference.cost_per_million_tokens", "cost_per_million_tokens",
                     "A million tokens", "Cost of a million tokens", "{} a million tokens"}};
  }

  std::string sizes(const Field& layout) const override {
    const auto size = [&](const char* name, const char* key) {
      return layout[key].number() > 1 ? fmt::format("{} {}", name, words::whole(layout[key])) : "";
    };
    const std::string split = words::listed(
        {size("TP", "tp"), size("attention DP", "attention_dp"), size("PP", "pp")}, " x ");
    const std::string pool = layout["other_pool"].text();
    return words::counted(layout["dp"], pool.empty() ? "replica" : "decode replica") +
           words::phrase(" of {}", words::listed({split, size("EP", "ep")})) +
           words::phrase("; {}", pool);
  }

  std::string layout(const Field& layout) const override { return sizes(layout); }

  std::string outcome(const Field& run) const override {
    return fmt::format("serves {} tokens/s, for {} a million tokens",
                       words::count(run["inference.tokens_per_s"]),
                       words::money(run, run["inference.cost_per_million_tokens"]));
  }

  Field gpus(const Field& run) const override { return run["inference.gpus"]; }

  Speed speed(const Field& run) const override {
    return {run["inference.tokens_per_s"].number(), "tokens/s"};
  }

  std::vector<Tile> tiles(const Field& run) const override {
    const Field served = run["inference"];
    const auto time = [&](const char* key) { return words::said<Seconds>(served[key]); };
    const Field most = served["max_requests_per_s"];
    const std::string replicas = words::counted(served["replicas"], "replica");
    std::vector<Tile> all{
        {"TTFT", time("ttft_s"), "99th percentile " + time("ttft_p99_s")},
        {"TPOT", time("tpot_s"),
         fmt::format("99th percentile {}; 80% band: {} to {}", time("tpot_p99_s"),
                     time("tpot_low_s"), time("tpot_high_s"))},
        {"Throughput", words::count(served["tokens_per_s"]) + " tokens/s",
         has_given_rate(run) ? words::count(served["requests_per_s"]) + " requests/s"
                             : "80% band: " + band_of(run, served["tokens_per_s"])},
        {"Max throughput", words::count(most) + " requests/s",
         most.number() > 0 ? fmt::format("80% band: {}, on {}", band_of(run, most), replicas)
                           : "on " + replicas}};
    for (const auto& [heading, rate] :
         gpu_rates(served["tokens_per_s_per_gpu"], run["step.flops_per_s_per_gpu"])) {
      all.push_back({heading, rate,
                     heading.starts_with("Tokens") ? "of output, at this load"
                                                   : "in a replica's mean iteration"});
    }
    return all;
  }

  PlainWords plainly(const Field& run) const override {
    const Field served = run["inference"];
    const double cost =
        served["cost_per_million_tokens"].number() * served["output_len_mean"].number() / 1e3;
    const Field most = served["max_requests_per_s"];
    const std::string answer = words::said<Seconds>(served["mean_latency_s"]);
    const double needed = served["replicas_needed"].number() / served["replicas"].number();
    return {
        fmt::format(
            "It answers {} requests a second ({}), each in {}, for {} a thousand.{}",
            words::plain(served["requests_per_s"]), subject(run), answer, words::money(run, cost),
            needed > 0 && needed < 1
                ? fmt::format(" That load needs only {} of these GPUs.", figure::percent(needed))
                : ""),
        "a thousand answers", cost,
        most.number() > 0
            ? fmt::format("Eight times in ten, such a service can take {} requests a second.",
                          band_of(run, most))
            : "",
        answer + " an answer"};
  }

  Record columns(const Field& run, Listing listing) const override {
    Record record = words::tabulated(run, {"inference.ttft_s", "inference.tpot_s"});
    if (listing == Listing::kSearch) {
      record.insert(record.begin(),
                    words::tabulated(run, {"inference.max_requests_per_s"}).front());
      return record;
    }
    if (listing == Listing::kSweep)
      append(record, words::tabulated(run, {"inference.tokens_per_s"}));
    else
      append(record, gpu_rates(run["inference.tokens_per_s_per_gpu"], {}));
    append(record, words::tabulated(run, {"inference.cost_per_million_tokens"}));
    return record;
  }

  std::string title(const Field& run, const std::string& hardware) const override {
    return fmt::format("{} served in {} on {}, {}", subject(run),
                       run["scenario.inference.precision"].text(), hardware, sizes(run["layout"]));
  }

  figure::Rows headline(const Field& run) const override {
    const Field served = run["inference"];
    const auto spread = [&](const char* median, const char* p99) {
      return fmt::format("{} median, {} at the 99th percentile",
                         words::said<Seconds>(served[median]), words::said<Seconds>(served[p99]));
    };
    figure::Rows rows{{"TTFT", spread("ttft_s", "ttft_p99_s")}};
    if (served["tpot_s"].number() > 0) rows.push_back({"TPOT", spread("tpot_s", "tpot_p99_s")});
    rows.push_back(
        {"Throughput",
         fmt::format(
             "{} tokens/s{}   {} requests/s{}", words::count(served["tokens_per_s"]),
             has_given_rate(run) ? "" : fmt::format(" ({})", band_of(run, served["tokens_per_s"])),
             words::plain(served["requests_per_s"]),
             run["memory.fits"].flag() ? "" : "   if it fitted")});
    if (const Field most = served["max_requests_per_s"]; has_given_rate(run) && most.number() > 0) {
      const Field needed = served["replicas_needed"];
      rows.push_back(
          {"Max throughput",
           fmt::format("{} requests/s ({}){}{}", words::plain(most), band_of(run, most),
                       run["scenario.inference.max_ttft"] || run["scenario.inference.max_tpot"]
                           ? " within the limits"
                           : "",
                       needed ? "; this load needs " + words::counted(needed, "replica") : "")});
    }
    if (run["scenario.inference.trace"]) {
      rows.push_back({"Trace", fmt::format("{}, of {} tokens in and {} out on average",
                                           words::counted(served["requests"], "request"),
                                           words::whole(served["prompt_len_mean"]),
                                           words::whole(served["output_len_mean"]))});
    }
    if (served["prefix_hit"].number() > 0 || served["tpot_s"].number() == 0 ||
        served["prefill_busy"]) {
      rows.push_back(
          {"Prompts", words::count(served["input_tokens_per_s"]) + " tokens/s" +
                          (served["prefix_hit"].number() > 0
                               ? ", " + words::percent(served["prefix_hit"]) + " of them cached"
                               : "")});
    }
    if (served["prefill_busy"]) {
      rows.push_back(
          {"Prefill pool", fmt::format("{}, busy {} of the time; a cache takes {} to pass on",
                                       words::counted(served["prefill_gpus"], "GPU"),
                                       words::percent(served["prefill_busy"]),
                                       words::said<Seconds>(served["kv_transfer_s"]))});
    }
    rows.push_back(
        {"A replica",
         fmt::format("runs up to {} at once; its KV cache holds {}, of {} each in {}",
                     words::counted(served["batch"], "request"), words::whole(served["max_batch"]),
                     words::said<Bytes>(served["kv_sequence_bytes"]),
                     run["scenario.inference.kv_precision"].text())});
    return rows;
  }

  figure::Rows closing(const Field& run) const override {
    const Field cost = run["inference.cost_per_million_tokens"];
    if (!cost) return {};
    if (!run["scenario.inference.load_curve"])
      return {{"A million tokens", words::price(run, cost) + " of output, at this load"}};
    return {{"A million tokens",
             fmt::format("{} of output, over a day of {} tokens", words::price(run, cost),
                         words::count(run["inference.tokens_per_day"]))}};
  }

  std::string search_verdict(const Field& best, const std::string& layouts) const override {
    const bool works = words::works(best);
    return fmt::format("Of {}, the {} is {}.{}", layouts,
                       has_given_rate(best) && works ? "quickest that carries the load"
                                                     : "one that serves the most",
                       layout(best["layout"]), works ? "" : " It cannot take this load.");
  }
};

}  // namespace

const WorkloadView& serving_view() {
  static const ServingView kView;
  return kView;
}

}  // namespace rackcast
