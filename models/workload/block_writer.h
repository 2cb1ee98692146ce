// Writes a block from its parts, in forward order. Each part adds its own backward work, what it
// saves, and what recomputation runs again.
#pragma once

#include "models/workload/block.h"

namespace rackcast {

// How tensor parallelism cuts a linear layer (Shoeybi et al., 2019).
enum class Cut { kNone, kColumns, kRows };

struct Linear {
  std::string_view name;
  double tokens = 1;  // for each expert
  double inputs = 1;  // of this GPU's shard
  double outputs = 1;
  Cut cut = Cut::kNone;
  int experts = 0;
  bool narrow = true;        // runs in FP8 or FP4 when the job does
  bool saves_input = true;   // false when another part already does
  double per_op_redone = 0;  // the share of it that per-op recomputation runs again
  bool ends_layer = false;   // a compiler need not recompute it: no gradient reads its output
  int matrices = 1;          // that are fused into it, each of which gets an adapter of its own
};

class BlockWriter {
 public:
  BlockWriter(const Job& of_job, std::string_view name, RecomputeKind recompute);

  // Traffic is that of one fused kernel each way; the stack adds what it fails to fuse.
  void elementwise(std::string_view name, Bytes forward, Bytes backward, double launches = 1);
  void norm(double rows, double width);
  void residual();
  void linear(const Linear& linear);
  // An exchange, and its mirror image in the backward pass.
  void exchange(std::string_view name, const Exchange& forward);
  void add(const std::vector<Op>& forward, const std::vector<Op>& backward);

  void save(Bytes bytes);
  void needs_working(Bytes bytes) { block_.working = std::max(block_.working, bytes); }
  void add_parameters(double count);

  Block finish() &&;

  Bytes values(double count) const { return Bytes{count * bytes_per_value(precision)}; }

  const Job& job;
  const Precision precision;  // outside the narrow products
  const double tokens;        // of the microbatch, on this context-parallel rank
  const double own_tokens;    // of those, the ones that sequence parallelism leaves to this GPU
  const bool adapted;         // LoRA: the model is frozen, and adapters on its layers are trained

  // The state in which parts are written.
  bool selective = false;    // selective recomputation drops it
  bool per_op_kept = false;  // per-op recomputation keeps its output
  bool after_sync = false;

 private:
  void add_casts(const Linear& linear, std::vector<Op>& forward, std::vector<Op>& backward) const;
  void add_tensor_exchanges(const Linear& linear, std::vector<Op>& forward,
                            std::vector<Op>& backward, std::vector<Op>& weights) const;
  double launches_of(const Linear& linear) const;
  std::vector<Op> adapt(const Linear& linear, std::vector<Op>& forward, std::vector<Op>& backward);
  void redo(const std::vector<Op>& forward);
  bool dropped() const;

  RecomputeKind recompute_;
  Block block_;
  std::vector<Op> redone_;
  Bytes dropped_;
};

// The two halves of a layer.
void write_attention(BlockWriter& out, bool windowed);
void write_mlp(BlockWriter& out, double width);
void write_experts(BlockWriter& out);

}  // namespace rackcast
