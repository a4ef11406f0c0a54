#include "weights.hpp"

#include <cmath>
#include <set>

#include <fmt/core.h>

namespace llama {
namespace {

class WeightReader {
 public:
  explicit WeightReader(const tw::GgufFile& file) : file_(file) {}

  [[nodiscard]] bool has(const std::string& name) const {
    return file_.tensors.contains(name + ".weight") ||
           file_.tensors.left_out().contains(name + ".weight");
  }

  /// As it lies in the file.
  Matrix matrix(const std::string& name, const tw::IntList& shape) {
    const std::string full = name + ".weight";
    const tw::Tensor bytes = file_.bytes(full);
    const std::optional<WeightType> type = WeightType::named(file_.types.at(full));
    if (!type) {
      refuse(file_, fmt::format("{} has the type {}, and the supported ones are {}", full,
                                file_.types.at(full), WeightType::names()));
    }
    tw::IntList found = bytes.shape();
    found[found.size() - 1] = type->weights_in(found.back());
    if (found != shape) {
      refuse(file_, fmt::format("{} is {}, but the metadata calls for {}", full, to_string(found),
                                to_string(shape)));
    }
    used_.insert(full);
    return {*type, bytes};
  }

  tw::Tensor vector(const std::string& name, std::int64_t size) {
    const Matrix stored = matrix(name, {size});
    if (stored.type.blocks == nullptr) return file_.tensors.at(name + ".weight").cast<float>();
    const tw::Tensor floats = tw::Tensor::empty<float>({size});
    const auto dequantise = tw::kernels::dequantise(*stored.type.blocks);
    dequantise(stored.bytes.expand_dims(0), floats.expand_dims(0));
    return floats;
  }

  /// To ignore a tensor, such as a bias, would give wrong text with no warning.
  void check_all_used() const {
    const auto check = [&](const std::string& name) {
      if (used_.contains(name)) return;
      refuse(file_, fmt::format("it has the tensor {}, which is no part of the Llama that its "
                                "metadata describes",
                                in_quotes(name)));
    };
    for (const auto& entry : file_.tensors) check(entry.first);
    for (const auto& entry : file_.tensors.left_out()) check(entry.first);
  }

 private:
  const tw::GgufFile& file_;
  std::set<std::string> used_;
};

Layer read_layer(WeightReader& reader, const Config& config, const std::string& name) {
  const std::int64_t width = config.width;
  const std::int64_t queries = config.heads * config.head_size;
  const std::int64_t keys = config.groups * config.head_size;
  return {.attention_norm = reader.vector(name + "attn_norm", width),
          .query = reader.matrix(name + "attn_q", {queries, width}),
          .key = reader.matrix(name + "attn_k", {keys, width}),
          .value = reader.matrix(name + "attn_v", {keys, width}),
          .attention_out = reader.matrix(name + "attn_output", {width, queries}),
          .perceptron_norm = reader.vector(name + "ffn_norm", width),
          .gate = reader.matrix(name + "ffn_gate", {config.hidden, width}),
          .up = reader.matrix(name + "ffn_up", {config.hidden, width}),
          .down = reader.matrix(name + "ffn_down", {width, config.hidden})};
}

tw::Tensor read_frequencies(WeightReader& reader, const Config& config) {
  const std::int64_t pairs = config.head_size / 2;
  // Llama 3.1 and later slow some of the pairs down, to reach a longer context.
  const std::vector<float> divisors = reader.has("rope_freqs")
                                          ? reader.vector("rope_freqs", pairs).to_vector<float>()
                                          : std::vector<float>(pairs, 1);
  std::vector<float> frequencies;
  for (std::int64_t pair = 0; pair < pairs; ++pair) {
    const double exponent = -static_cast<double>(pair) / static_cast<double>(pairs);
    const auto angle = static_cast<float>(std::pow(config.rotary_base, exponent) / divisors[pair]);
    frequencies.insert(frequencies.end(), {-angle, angle});
  }
  return tw::Tensor::from_vector(frequencies, {config.head_size});
}

/// Each matrix's pages of the file are let go once it is packed, so that memory never holds the
/// model twice.
void pack_matrices(const tw::GgufFile& file, Weights& weights) {
  const auto pack = [&](Matrix& matrix) {
    matrix.bytes = tw::pack(matrix.bytes, matrix.type.packing());
    file.release_pages();
  };
  pack(weights.output);  // It is the largest, so it goes while there is most room.
  for (Layer& layer : weights.layers) {
    for (Matrix* matrix : {&layer.query, &layer.key, &layer.value, &layer.attention_out,
                           &layer.gate, &layer.up, &layer.down}) {
      pack(*matrix);
    }
  }
}

}  // namespace

Weights read_weights(const tw::GgufFile& file, const Config& config) {
  WeightReader reader(file);
  Weights weights;
  const tw::IntList table = {config.vocabulary, config.width};
  const bool is_tied = !reader.has("output");
  weights.embedding = reader.matrix("token_embd", table);
  weights.output = is_tied ? weights.embedding : reader.matrix("output", table);
  weights.final_norm = reader.vector("output_norm", config.width);
  for (std::int64_t i = 0; i < config.layers; ++i) {
    weights.layers.push_back(read_layer(reader, config, fmt::format("blk.{}.", i)));
  }
  weights.frequencies = read_frequencies(reader, config);
  reader.check_all_used();

  pack_matrices(file, weights);
  if (is_tied) weights.embedding = weights.output;
  return weights;
}

}  // namespace llama
