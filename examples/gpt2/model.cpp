#include "model.hpp"

#include <array>
#include <vector>

#include "kernels.hpp"

namespace gpt2 {

using tw::Tensor;

namespace {

// Some of a linear layer's outputs, laid out for the products.
Affine packed(const Affine& linear, std::int64_t first, std::int64_t count) {
  return {tw::pack(linear.weight.slice(1, first, count)), linear.bias.slice(0, first, count)};
}

Affine packed(const Affine& linear) { return packed(linear, 0, linear.bias.shape(0)); }

}  // namespace

// A layer ready to run. Keys and values have their own product, which writes straight to the cache.
struct Block {
  Block(const Layer& layer, std::int64_t width)
      : attention_norm(layer.attention_norm),
        query(packed(layer.qkv, 0, width)),
        key_value(packed(layer.qkv, width, 2 * width)),
        attention_out(packed(layer.attention_out)),
        perceptron_norm(layer.perceptron_norm),
        expand(packed(layer.expand)),
        contract(packed(layer.contract)),
        cache(Tensor::growing<float>({0, 2 * width})) {}

  Affine attention_norm, query, key_value, attention_out, perceptron_norm, expand, contract;
  Tensor cache;  // One row for each token: its keys, then its values.
};

// One row for each token being fed.
struct Activations {
  Tensor residual, normed, queries, attended, hidden;

  static Activations allocate(const Config& config) {
    const auto rows_of = [&](std::int64_t width) {
      return Tensor::empty<float>({config.context, width});
    };
    return {rows_of(config.width), rows_of(config.width), rows_of(config.width),
            rows_of(config.width), rows_of(config.hidden)};
  }

  [[nodiscard]] Activations rows(std::int64_t first, std::int64_t count) const {
    const auto cut = [&](const Tensor& whole) { return whole.slice(0, first, count); };
    return {cut(residual), cut(normed), cut(queries), cut(attended), cut(hidden)};
  }
};

struct Model::State {
  State(const Config& sizes, const Weights& weights, const tw::Options& options)
      : config(sizes),
        table(weights.tokens),
        positions(weights.positions),
        final_norm(weights.final_norm),
        unembed{tw::pack(table.permute({1, 0})), Tensor::zeros<float>({config.vocabulary})},
        for_many(config, 128, options),
        for_one(config, 1, options),
        pick(tw::kernels::top_k(options)),
        activations(Activations::allocate(config)),
        logits(Tensor::zeros<float>({1, config.vocabulary})) {
    for (const Layer& layer : weights.layers) blocks.emplace_back(layer, config.width);
  }

  // The first part of a block: adds the tokens' keys and values to its cache.
  void remember(const Kernels& run, Block& block, const Activations& a) const {
    const std::int64_t count = a.residual.shape(0);
    if (block.cache.shape(0) < length + count) block.cache.grow_to(length + count);
    run.norm(a.residual, block.attention_norm.weight, block.attention_norm.bias, a.normed);
    run.linear(a.normed, block.key_value.weight, block.key_value.bias,
               block.cache.slice(0, length, count));
  }

  // The rest of it, for the last tokens of `total`: updates their residual stream.
  void update(const Kernels& run, const Block& block, const Activations& a,
              std::int64_t total) const {
    const std::int64_t count = a.residual.shape(0);
    const std::int64_t size = config.width / config.heads;
    run.linear(a.normed, block.query.weight, block.query.bias, a.queries);
    run.attention(a.queries.reshape({count, config.heads, size}),
                  block.cache.slice(0, 0, total).reshape({total, 2, config.heads, size}),
                  a.attended.reshape({count, config.heads, size}));
    run.linear_residual(a.attended, block.attention_out.weight, block.attention_out.bias,
                        a.residual);

    run.norm(a.residual, block.perceptron_norm.weight, block.perceptron_norm.bias, a.normed);
    run.linear_gelu(a.normed, block.expand.weight, block.expand.bias, a.hidden);
    run.linear_residual(a.hidden, block.contract.weight, block.contract.bias, a.residual);
  }

  // The tokens go at position `length`, which this leaves as it is.
  Token forward(const Kernels& run, std::span<const Token> tokens) {
    const std::int64_t count = std::ssize(tokens);
    const Activations all = activations.rows(0, count);
    const Activations last = activations.rows(count - 1, 1);
    run.embed(tw::borrow(tokens), table, positions.slice(0, length, count), all.residual);
    for (Block& block : blocks) {
      remember(run, block, all);
      // Only the last token's logits are wanted, so nothing reads the others after the last block.
      const bool is_last = &block == &blocks.back();
      update(is_last ? for_one : run, block, is_last ? last : all, length + count);
    }

    for_one.norm(last.residual, final_norm.weight, final_norm.bias, last.normed);
    for_one.linear(last.normed, unembed.weight, unembed.bias, logits);
    pick(logits, best_logit, best_token);
    return static_cast<Token>(best_token.to_vector<std::int64_t>()[0]);
  }

  Config config;
  Tensor table, positions;
  std::vector<Block> blocks;
  Affine final_norm, unembed;

  Kernels for_many, for_one;
  decltype(tw::kernels::top_k()) pick;

  Activations activations;
  Tensor logits;
  Tensor best_logit = Tensor::empty<float>({1, 1});
  Tensor best_token = Tensor::empty<std::int64_t>({1, 1});
  std::int64_t length = 0;
};

Model::Model(const Config& config, const Weights& weights, const tw::Options& options)
    : state_(std::make_unique<State>(config, weights, options)) {
  // No signature depends on the number of tokens, so one token through each set compiles them all.
  const std::array<Token, 1> any = {0};
  state_->forward(state_->for_many, any);
  state_->forward(state_->for_one, any);
}

Model Model::load(const std::string& folder, const tw::Options& options) {
  const Config config = read_config(folder);
  return {config, read_weights(folder, config), options};
}

Model::Model(Model&&) noexcept = default;
Model& Model::operator=(Model&&) noexcept = default;
Model::~Model() = default;

Token Model::feed(std::span<const Token> tokens) {
  if (tokens.empty()) throw tw::Error("bad-argument", "there is no token to feed");
  const std::int64_t total = length() + std::ssize(tokens);
  if (total > config().context) {
    throw tw::Error("limit-exceeded", std::to_string(total) +
                                          " tokens go past the model's context length of " +
                                          std::to_string(config().context));
  }
  const Token next =
      state_->forward(tokens.size() == 1 ? state_->for_one : state_->for_many, tokens);
  state_->length = total;
  return next;
}

Tensor Model::logits() const { return state_->logits.select(0, 0); }
std::int64_t Model::length() const { return state_->length; }
void Model::reset() { state_->length = 0; }
const Config& Model::config() const { return state_->config; }

}  // namespace gpt2
