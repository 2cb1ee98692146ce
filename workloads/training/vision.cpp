// Training a ResNet or a ViT, which is data parallel.

#include "workloads/training/training.h"
#include "workloads/training/view.h"

namespace rackcast {

namespace {

// Estimated: ImageNet's 1.28 million JPEGs take about 140 GB, and a core decodes and augments about
// 300 a second. Recalled, not checked.
constexpr Bytes kImageFile{110e3};
constexpr Bandwidth kJpegRate{33e6};
constexpr int kUsualImageSize = 224;
constexpr int kUsualClasses = 1000;

void derive_vision(UnresolvedConfig& config) {
  Job& job = config.scenario.job;
  Model& model = job.model;
  Training& training = job.training;
  if (model.image_size == 0) model.image_size = kUsualImageSize;
  if (model.classes == 0) model.classes = kUsualClasses;
  if (!config.all.has("training.sample_size")) training.sample_size = kImageFile;
  if (!config.all.has("training.decode_rate")) training.decode_rate = kJpegRate;
  if (!config.user.has("software.channels_last") && bytes_per_value(training.precision) > 2)
    job.software.channels_last = false;
  if (config.user.has("training.tokens"))
    config.fail("training.tokens", "a vision model's run is counted in images",
                R"(write samples = "115M")");
  training.seq_len = 1;
  model.tower.images = 0;
  if (model.convolutional()) {
    training.lora_rank = 0;
    model.layers = Model{}.layers;
    if (is_low_precision(training.precision))
      config.fail("training.precision", "convolutions are not simulated in FP8 or FP4",
                  "use fp32, tf32, fp16 or bf16");
    return;
  }
  const int across = model.image_size / std::max(model.patch_size, 1);
  model.learned_positions = training.seq_len = across * across + 1;  // and the class token
  if (!config.all.has("model.bias")) model.bias = true;
}

void read_vision_row(const CsvTable& table, const CsvTable::Row& row, Document& cells,
                     MeasuredRun& run) {
  const Place place = table.place(row);
  const std::int64_t batch =
      count_in(cells, "cluster.gpus") * count_in(cells, "parallel.micro_batch");
  if (batch > 0) set_cell(cells, "training.global_batch", {batch}, place);
  // The table does not say where its images came from, so input is taken to cost nothing.
  set_cell(cells, "training.sample_size", {std::string("1 B")}, place);
  set_cell(cells, "parallel.zero", {std::int64_t{0}}, place);
  if (count_in(cells, "cluster.gpus") == 1) cells.entries.erase("node.scale_up");
  const std::optional<double> rate = measured_in(table, row, "images_per_s");
  if (rate && batch > 0) run.step_time = Seconds{static_cast<double>(batch) / *rate};
}

std::optional<double> images_error(const MeasuredRun& run, const Prediction& prediction) {
  if (!run.step_time) return {};
  const double time_error = prediction.time / *run.step_time - 1;
  return 1 / (1 + time_error) - 1;
}

class VisionTraining : public TrainingWorkload {
  const WorkloadInfo& info() const override {
    static const WorkloadInfo kInfo{
        .name = "vision",
        .activity = "this vision model",
        .unit = "image",
        .usual_stack = "ddp",
        .own_keys = {"model.image_size", "model.classes", "model.patch_size", "model.stage_blocks",
                     "model.stage_widths", "software.channels_last"},
        .replaces = "",
        .uses_engines = true,
        .has_timeline = true};
    return kInfo;
  }

  bool is_described_by(const UnresolvedConfig& config) const override {
    return config.all.has("model.stage_blocks") || config.all.has("model.patch_size");
  }

  bool applies(std::string_view key, const Job& job) const override {
    const bool resnet = job.model.convolutional();
    if (among(key, {"software.channels_last", "model.stage_blocks", "model.stage_widths"}))
      return resnet;
    if (among(key, {"model.preset", "model.name", "model.image_size", "model.classes",
                    "model.patch_size"}))
      return true;
    if (among(key, {"training.seq_len", "model.vocab", "training.images", "training.document_mask",
                    "training.document_len"}))
      return false;
    return TrainingWorkload::applies(key, job) &&
           !(resnet && among(key, {"model.", "training.lora_rank"}));
  }

  void require_keys(UnresolvedConfig& config) const override {
    require(config,
            config.all.has("model.stage_blocks")
                ? std::vector<std::string>{"model.stage_widths"}
                : std::vector<std::string>{"model.layers", "model.hidden", "model.heads"},
            R"(add preset = "resnet-50" or "vit-b-16" under [model], or give the shape)");
    if (!config.all.has("training.accumulation"))
      require(config, {"training.global_batch"},
              "add global_batch = 2048, in images a step, under [training]");
  }

  void resolve(UnresolvedConfig& config) const override {
    derive_vision(config);
    TrainingWorkload::resolve(config);
  }

  BandKind band_kind(const Scenario& scenario, const Coverage& coverage) const override {
    return scenario.job.model.convolutional() ? BandKind::kVision
                                              : WorkloadModel::band_kind(scenario, coverage);
  }

  std::vector<std::string> unvalidated(const Scenario& scenario,
                                       const Coverage& coverage) const override {
    if (scenario.job.model.patch_size > 0)
      return {"no measured run trained a ViT, which takes the constants of language models"};
    return WorkloadModel::unvalidated(scenario, coverage);
  }

  Evidence step_evidence(const Job& job) const override {
    return job.model.convolutional() ? Evidence::kVision : Evidence::kStepTimes;
  }

  const RunTable* run_table() const override {
    static const RunTable kTable{
        .markers = {"batch_per_gpu"},
        .columns = {{"gpu", "gpu.preset"},
                    {"gpus", "cluster.gpus"},
                    {"model", "model.preset"},
                    {"framework", "software.preset"},
                    {"software_date", "software.date"},
                    {"gpus_per_node", "node.gpus"},
                    {"interconnect", "node.scale_up"},
                    {"batch_per_gpu", "parallel.micro_batch"},
                    {"precision", "training.precision"},
                    {"channels_last", "software.channels_last"}},
        .measured_columns = {"images_per_s"},
        .read_row = read_vision_row,
        .adjust_base = [](Document& base, const Place& /*row*/) { base.erase_table("training"); },
        .figures = {{"images_per_s", "Images a second", images_error}}};
    return &kTable;
  }

  const WorkloadView& view() const override {
    static const TrainingView kView("image", "image");
    return kView;
  }
};

}  // namespace

const WorkloadModel& vision_training() {
  static const VisionTraining kWorkload;
  return kWorkload;
}

}  // namespace rackcast
