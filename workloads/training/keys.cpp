// The keys of [training].

#include "workloads/declare.h"

namespace rackcast::declare {

using enum Precision;

// clang-format off
void training(Settings& all) {
  const Keys<Training> key(all, "training.", [](Scenario& s) -> Training& { return s.job.training; });
  key("seq_len", &Training::seq_len, Whole{1, 1 << 24, true}, "Tokens in a sequence; \"8k\" is 8,192", kRequired);
  key("global_batch", &Training::global_batch, Whole{1, 1 << 26}, "Sequences in a step", kRequired);
  key("accumulation", &Training::accumulation, Whole{1, 1 << 20}, "Microbatches of one replica in a step, in place of `global_batch`, as trainers count it", "none");
  key("gpus", &Training::gpus, kGpuCount, "The job's part of the cluster, or `\"auto\"` for the fastest count", "all but the spares; a search takes fewer if that is faster");
  key("tokens", &Training::tokens, Count{}, "Length of the whole run", "none");
  key("samples", &Training::samples, Count{}, "The same, in sequences, images, or steps of the phases", "none");
  key("sample_size", &Training::sample_size, Amount<Bytes>{&kSize, 1, 1e12}, "Read from storage for one sequence", "4 bytes a token; 110 kB an image");
  key("dataset_size", &Training::dataset_size, kAnySize, "On the file system", "the run's samples, once");
  key("decode_rate", &Training::decode_rate, kBytesPerSecond, "At which one CPU core turns stored bytes into a batch", "200 MB/s; 33 MB/s of JPEG");
  key("load_time", &Training::load_time, Amount<Seconds>{&kLatency, 0, 1e6}, "That the data loader takes for a step's batch, if you have measured it", "from the storage and `decode_rate`");
  key("precision", &Training::precision, Precisions{{kFp32, kTf32, kFp16, kBf16, kFp8, kMxfp8, kNvfp4}}, "Of the layers' GEMMs", "`bf16`, or the best that the GPU has");
  key("grad_precision", &Training::grad_precision, StatePrecision{}, "In which gradients are summed and sent", kStack);
  key("optimizer_precision", &Training::optimizer_precision, StatePrecision{}, "Of Adam's moments; `fp32` also keeps master weights");
  key("fp8_scaling", &Training::fp8_scaling, Choice<Fp8Scaling>{}, "How many values share a scale", kStack);
  key("fp8_attention", &Training::fp8_attention, Flag{}, "Attention runs in FP8 too");
  key("dropout", &Training::dropout, Flag{}, "After attention's softmax and before each residual", "the stack's, for an ungated MLP");
  key("moe_routing", &Training::moe_routing, Choice<MoeRouting>{}, "Forced even; learned, so uneven; or dropped and padded to a capacity");
  key("copies", &Training::copies, Whole{1, 16 * kMostGpus}, "Of the job, side by side, or `\"auto\"` to fill the cluster. They share its GPUs evenly, unless `gpus` gives each one's", "1; under MIG, `\"auto\"`");
  key("lora_rank", &Training::lora_rank, Whole{1, 4096}, "Freezes the model, and trains adapters of this rank beside its layers' matrices", "none");
  key("lora_targets", &Training::lora_targets, Choice<LoraTargets>{}, "The matrices that get adapters");
  key("base_precision", &Training::base_precision, Precisions{{kBf16, kFp16, kFp8, kInt8, kInt4, kNvfp4, kMxfp4}}, "Of the frozen layers; `int4`, `int4-gptq` or `nf4` is QLoRA");
  key("document_mask", &Training::document_mask, Flag{}, "Documents that are packed into a sequence attend only to themselves");
  key("document_len", &Training::document_len, Whole{1, 1 << 24, true}, "Their mean length, in tokens", "`seq_len`; see [the method](method.md)");
  const Keys<VisionTower> tower(all, "training.", tower_of);
  tower("images", &VisionTower::images, kImageCount, "Images in each sequence, for the model's vision tower; `seq_len` counts their tokens", "none");
  tower("freeze_vision", &VisionTower::frozen, Flag{}, "The vision tower is not trained, but its projector is", "true under LoRA");
}
// clang-format on

}  // namespace rackcast::declare
