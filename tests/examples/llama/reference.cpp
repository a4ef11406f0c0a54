// Llama in plain loops. Unlike the kernels, it neither quantises activations nor rounds its cache.
#include <cmath>
#include <numeric>

#include "tiny.hpp"

namespace {

using Vector = std::vector<double>;

class Reference {
 public:
  explicit Reference(const TinyLlama& tiny) : tiny_(tiny), config_(tiny.config) {}

  Vector feed(std::int32_t token) {
    const auto row = weights("token_embd").begin() + token * config_.width;
    Vector x(row, row + config_.width);
    for (int layer = 0; layer < config_.layers; ++layer) {
      const std::string name = "blk." + std::to_string(layer) + ".";
      Vector normed = norm(name + "attn_norm", x);
      keys_[layer].push_back(rotated(product(name + "attn_k", normed)));
      values_[layer].push_back(product(name + "attn_v", normed));
      const Vector queries = rotated(product(name + "attn_q", normed));
      add(x, product(name + "attn_output", attention(queries, keys_[layer], values_[layer])));

      normed = norm(name + "ffn_norm", x);
      const Vector gate = product(name + "ffn_gate", normed);
      Vector hidden = product(name + "ffn_up", normed);
      for (std::size_t i = 0; i < gate.size(); ++i) hidden[i] *= gate[i] / (1 + std::exp(-gate[i]));
      add(x, product(name + "ffn_down", hidden));
    }
    ++position_;
    return product(has("output") ? "output" : "token_embd", norm("output_norm", x));
  }

 private:
  [[nodiscard]] bool has(const std::string& name) const {
    return tiny_.parameters.contains(name + ".weight");
  }
  [[nodiscard]] const Vector& weights(const std::string& name) const {
    return tiny_.parameters.at(name + ".weight").values;
  }

  static double dot(const double* a, const double* b, std::int64_t count) {
    return std::inner_product(a, a + count, b, 0.0);
  }
  static void add(Vector& x, const Vector& more) {
    for (std::size_t i = 0; i < x.size(); ++i) x[i] += more[i];
  }

  [[nodiscard]] Vector product(const std::string& name, const Vector& x) const {
    const Vector& matrix = weights(name);
    Vector y(matrix.size() / x.size());
    for (std::size_t i = 0; i < y.size(); ++i) {
      y[i] = dot(&matrix[i * x.size()], x.data(), std::ssize(x));
    }
    return y;
  }

  [[nodiscard]] Vector norm(const std::string& name, Vector x) const {
    const double mean = dot(x.data(), x.data(), config_.width) / static_cast<double>(config_.width);
    const Vector& scale = weights(name);
    for (std::size_t i = 0; i < x.size(); ++i) x[i] *= scale[i] / std::sqrt(mean + config_.epsilon);
    return x;
  }

  [[nodiscard]] Vector rotated(Vector x) const {
    for (std::int64_t i = 0; i < std::ssize(x); i += 2) {
      const std::int64_t place = i % config_.head_size;
      const double share = static_cast<double>(place) / static_cast<double>(config_.head_size);
      double angle = position_ / std::pow(config_.rotary_base, share);
      if (has("rope_freqs")) angle /= weights("rope_freqs")[place / 2];
      const double first = x[i];
      x[i] = first * std::cos(angle) - x[i + 1] * std::sin(angle);
      x[i + 1] = first * std::sin(angle) + x[i + 1] * std::cos(angle);
    }
    return x;
  }

  [[nodiscard]] Vector attention(const Vector& queries, const std::vector<Vector>& keys,
                                 const std::vector<Vector>& values) const {
    const std::int64_t size = config_.head_size;
    Vector y(queries.size());
    for (std::int64_t head = 0; head < config_.heads; ++head) {
      const std::int64_t shared = head / (config_.heads / config_.groups) * size;
      double* out = &y[head * size];
      double total = 0;
      for (std::size_t t = 0; t < keys.size(); ++t) {
        const double weight =
            std::exp(dot(&queries[head * size], &keys[t][shared], size) / std::sqrt(size));
        const double* value = &values[t][shared];
        for (std::int64_t i = 0; i < size; ++i) out[i] += weight * value[i];
        total += weight;
      }
      for (std::int64_t i = 0; i < size; ++i) out[i] /= total;
    }
    return y;
  }

  const TinyLlama& tiny_;
  llama::Config config_;
  std::map<int, std::vector<Vector>> keys_, values_;  // By layer, then by token.
  int position_ = 0;
};

}  // namespace

std::vector<Vector> reference_logits(const TinyLlama& tiny,
                                     const std::vector<std::int32_t>& tokens) {
  Reference model(tiny);
  std::vector<Vector> logits;
  logits.reserve(tokens.size());
  for (const std::int32_t token : tokens) logits.push_back(model.feed(token));
  return logits;
}
