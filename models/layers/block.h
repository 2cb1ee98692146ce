// One GPU's share of a layer, for one microbatch: what it runs, sends and keeps.
#pragma once

#include <string_view>
#include <variant>
#include <vector>

#include "models/job.h"
#include "models/layers/layer.h"

namespace rackcast {

// The process group with which a GPU communicates inside a forward or backward pass.
enum class ProcessGroup { kTensor, kContext, kExpert, kExpertTensor, kHost, kAll };
constexpr Names<6> names(ProcessGroup /*unused*/) {
  return {"tp", "cp", "ep", "expert_tp", "host", "all"};
}

enum class Overlap {
  kBlocking,
  kPipelined,   // cut into one piece per peer; all but one overlap the next kernel
  kBeside,      // overlaps the next kernel
  kBackground,  // need only finish by the end of the block
};

struct Exchange {
  ProcessGroup peers = ProcessGroup::kTensor;
  Message message;
  Overlap overlap = Overlap::kBlocking;
};

struct Op {
  std::string_view name;
  std::variant<Kernel, Exchange> what;
  double launches = 1;  // calls that the host makes for it
  bool recomputed = false;
  bool after_sync = false;  // the host must read a result first, so cannot launch it ahead
};

// A zero-bubble schedule runs the weights' gradients as a phase of their own.
enum class Phase { kForward, kBackward, kWeights };
constexpr Names<3> names(Phase /*unused*/) { return {"forward", "backward", "weights"}; }

struct Block {
  std::string_view name;
  EnumArray<Phase, std::vector<Op>> ops;
  bool fetches_batch = false;
  Bytes saved;    // from the forward pass until the backward pass
  Bytes working;  // extra memory while its backward pass runs
  double dense_parameters = 0;
  double expert_parameters = 0;
  Bytes frozen;        // frozen weights, or a phase's data
  double repeats = 1;  // for each microbatch
  // The parts of `saved` and `working` that no stack adds to: checkpointed inputs, and logits.
  Bytes saved_exactly = {};
  Bytes working_exactly = {};
  Bytes on_host = {};  // saved, but offloaded
  bool has_loss = false;
};

// A decoder layer, and what training does with its activations.
struct TrainedLayer {
  DecoderLayer layer;
  RecomputeKind recompute = RecomputeKind::kNone;
  bool offloaded = false;
  bool operator==(const TrainedLayer&) const = default;
};

Block embedding_block(const Job& job);
Block decoder_block(const Job& job, const TrainedLayer& trained);
// The output layer and the loss. An `extra_token` head serves multi-token prediction.
Block head_block(const Job& job, bool extra_token);

// A ViT's first and last blocks.
Block patch_block(const Job& job);
Block classifier_block(const Job& job);
// The whole of a ResNet, or of a user's phases, in order.
std::vector<Block> convolutional_blocks(const Job& job);
std::vector<Block> phase_blocks(const Job& job);

// What one GPU sends to the next pipeline stage for a microbatch.
Bytes boundary_activations(const Job& job);
// One GPU's share of the embedding table, padded as Megatron pads it.
double embedding_parameters(const Job& job);

}  // namespace rackcast
