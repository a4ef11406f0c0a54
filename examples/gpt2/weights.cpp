#include "weights.hpp"

#include <utility>

#include <tilewright/files.hpp>

namespace gpt2 {
namespace {

class WeightFile {
 public:
  explicit WeightFile(std::string path)
      : path_(std::move(path)),
        tensors_(tw::load_safetensors(path_)),
        // A model saved with its language head has this prefix; a bare one has none.
        prefix_(lists("transformer.wte.weight") ? "transformer." : "") {}

  [[nodiscard]] bool has(const std::string& name) const { return lists(prefix_ + name); }

  [[nodiscard]] tw::Tensor tensor(const std::string& name, const tw::IntList& shape) const {
    if (!has(name)) refuse("the model has no tensor " + name + ", which config.json calls for");
    const tw::Tensor& found = tensors_.at(prefix_ + name);
    if (found.shape() != shape) {
      refuse(name + " is " + to_string(found.shape()) + ", but config.json calls for " +
             to_string(shape));
    }
    switch (found.dtype()) {
      case tw::DType::f32: return found;
      case tw::DType::f64:
      case tw::DType::f16:
      case tw::DType::bf16: return found.cast<float>();
      default: refuse(name + " holds " + std::string(name_of(found.dtype())) + ", not floats");
    }
  }

  [[nodiscard]] Affine affine(const std::string& name, const tw::IntList& shape) const {
    return {tensor(name + ".weight", shape), tensor(name + ".bias", {shape.back()})};
  }

  [[noreturn]] void refuse(const std::string& problem) const {
    throw tw::Error("bad-file", path_ + ": " + problem);
  }

 private:
  [[nodiscard]] bool lists(const std::string& name) const {
    return tensors_.contains(name) || tensors_.left_out().contains(name);
  }

  std::string path_;
  tw::TensorMap tensors_;
  std::string prefix_;
};

std::string layer_name(std::int64_t number) { return "h." + std::to_string(number) + "."; }

Layer read_layer(const WeightFile& file, const Config& config, const std::string& name) {
  const std::int64_t width = config.width;
  return {.attention_norm = file.affine(name + "ln_1", {width}),
          .qkv = file.affine(name + "attn.c_attn", {width, 3 * width}),
          .attention_out = file.affine(name + "attn.c_proj", {width, width}),
          .perceptron_norm = file.affine(name + "ln_2", {width}),
          .expand = file.affine(name + "mlp.c_fc", {width, config.hidden}),
          .contract = file.affine(name + "mlp.c_proj", {config.hidden, width})};
}

}  // namespace

Weights read_weights(const std::string& folder, const Config& config) {
  const WeightFile file(folder);
  Weights weights;
  weights.tokens = file.tensor("wte.weight", {config.vocabulary, config.width});
  weights.positions = file.tensor("wpe.weight", {config.context, config.width});
  for (std::int64_t i = 0; i < config.layers; ++i) {
    weights.layers.push_back(read_layer(file, config, layer_name(i)));
  }
  if (file.has(layer_name(config.layers) + "ln_1.weight")) {
    file.refuse("the model has more layers than the " + std::to_string(config.layers) +
                " of config.json");
  }
  weights.final_norm = file.affine("ln_f", {config.width});
  return weights;
}

}  // namespace gpt2
