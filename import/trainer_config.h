// What the importers of trainers' configs share.
#pragma once

#include <set>

#include "import/importers.h"

namespace rackcast::importers {

// Another tool's keys. Each getter takes the key's spellings, between spaces, and treats "auto" as
// absent. They throw InputError for a value of the wrong type.
class TrainerConfig {
 public:
  explicit TrainerConfig(Document document) : document_(std::move(document)) {}

  const Entry* find(std::string_view keys);
  std::optional<int> count(std::string_view keys, int least = 1);
  std::optional<bool> flag(std::string_view keys);
  bool is_on(std::string_view keys) { return flag(keys).value_or(false); }
  // In lower case; empty if it is absent.
  std::string word(std::string_view keys);
  const Document& document() const { return document_; }

  // Warns of those of these keys that are set, which change the speed or the memory.
  void warn_of(std::string_view keys, Imported& out);
  void note_unread(Imported& out) const;

 private:
  Document document_;
  std::set<std::string, std::less<>> read_;
};

// A tool's default, which another file may override in silence.
void set_default(Imported& out, const std::string& key, Value value);
// As the file gives it, or else as that default.
void set_count_or(Imported& out, const std::string& key, std::optional<int> given, int otherwise);

// "meta-llama/Meta-Llama-3-8B-Instruct" as model.preset.
void set_hub_model(Imported& out, std::string_view path);

// DeepSpeed's settings, whose keys start with `prefix`.
void read_deepspeed(TrainerConfig& config, const std::string& prefix, Imported& out);
// accelerate's `fsdp_config`, which Axolotl has too.
void read_fsdp(TrainerConfig& config, Imported& out);
void set_offloaded(Imported& out, bool optimizer, bool weights);

bool is_torchtitan(std::string_view text);
Imported torchtitan(const File& file);

bool is_deepspeed(std::string_view text);
Imported deepspeed(const File& file);

bool is_accelerate(std::string_view text);
Imported accelerate(const File& file);

bool is_llama_factory(std::string_view text);
Imported llama_factory(const File& file);

bool is_axolotl(std::string_view text);
Imported axolotl(const File& file);

}  // namespace rackcast::importers
