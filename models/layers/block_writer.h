// Writes a block from its parts, in forward order. Each part adds its own backward work, what it
// saves, and what recomputation runs again.
#pragma once

#include "models/layers/block.h"
#include "models/layers/layer.h"

namespace rackcast {

class BlockWriter {
 public:
  BlockWriter(const Job& of_job, std::string_view name, RecomputeKind recompute);

  // `forward` and `backward` are the memory traffic of one fused kernel. The stack's factor for
  // imperfect fusion is applied on top.
  void elementwise(std::string_view name, Bytes forward, Bytes backward, double launches = 1);
  struct PassBytes {
    Bytes forward;
    Bytes backward;
  };
  // Likewise, for a kernel whose traffic a perfect stack would spare by fusing it with its
  // neighbour.
  void fusable(std::string_view name, PassBytes alone, PassBytes spared, double launches = 1);
  void norm(double rows, double width);
  void residual();
  void linear(const Linear& linear);
  // Adds one of a layer's linear layers, applied to `rows` tokens.
  void apply(Linear shape, double rows) {
    shape.tokens = rows;
    linear(shape);
  }
  // An exchange, and its mirror image in the backward pass.
  void exchange(std::string_view name, const Exchange& forward);
  void add(const std::vector<Op>& forward, const std::vector<Op>& backward);

  void save(Bytes bytes);
  void needs_working(Bytes bytes) { block_.working = std::max(block_.working, bytes); }
  void add_parameters(double count);

  Block finish() &&;

  Sharding sharding() const { return {job.parallel.tp, job.parallel.ep, job.parallel.expert_tp}; }
  Bytes values(double count) const { return Bytes{count * bytes_per_value(precision)}; }

  const Job& job;
  const Precision precision;  // outside the low-precision GEMMs
  const double tokens;        // of the microbatch, on this context-parallel rank
  const double own_tokens;    // of those, the ones that sequence parallelism leaves to this GPU
  const bool adapted;         // LoRA: the model is frozen, and adapters on its layers are trained

  // Flags that apply to the parts written while they are set.
  bool selective = false;    // selective recomputation drops the activations
  bool per_op_kept = false;  // per-op recomputation keeps the output
  bool after_sync = false;
  double saved_share = 1;  // of the activations that are written, in the mean layer

 private:
  void add_casts(const Linear& linear, std::vector<Op>& forward, std::vector<Op>& backward) const;
  void add_tensor_exchanges(const Linear& linear, std::vector<Op>& forward,
                            std::vector<Op>& backward, std::vector<Op>& weights) const;
  bool is_ragged(const Linear& linear) const;
  double launches_of(const Linear& linear) const;
  std::vector<Op> adapt(const Linear& linear, std::vector<Op>& forward, std::vector<Op>& backward);
  bool has_adapter(const Linear& linear) const;
  void add_host_copies();
  void redo(const std::vector<Op>& forward);
  bool dropped() const;

  RecomputeKind recompute_;
  Block block_;
  std::vector<Op> redone_;
  Bytes dropped_;
  Bytes exchanged_;
};

}  // namespace rackcast
