#include "model.hpp"

#include <array>
#include <map>
#include <vector>

#include <fmt/core.h>

#include "kernels.hpp"
#include "weights.hpp"

namespace llama {

using common::Token;
using tw::Tensor;

namespace {

/// A longer prompt goes through the model in pieces, which bounds the activations' memory.
constexpr std::int64_t tokens_in_pass = 512;

tw::Options on_cpu(tw::Options options) {
  options.target = tw::Target::cpu();
  return options;
}

}  // namespace

/// One layer's kernels, for its types of weights.
struct LayerKernels {
  Project project;
  Attend attend;
  AddProduct attention_out;
  Expand expand;
  AddProduct down;
};

/// Layers whose weights have the same types share their kernels, which are then traced only once.
std::vector<LayerKernels> kernels_of(const Weights& weights, const KernelSettings& settings) {
  std::map<std::string, Project> projects;
  std::map<std::string, AddProduct> products;
  std::map<std::string, Expand> expands;
  const auto shared = [&](auto& made, const auto& make, const auto&... matrices) {
    const std::string key = (... + (matrices.type.name + " "));
    if (!made.contains(key)) made.emplace(key, make(settings, matrices.type...));
    return made.at(key);
  };
  const Attend attend = make_attend(settings);
  std::vector<LayerKernels> kernels;
  kernels.reserve(weights.layers.size());
  for (const Layer& layer : weights.layers) {
    kernels.push_back({shared(projects, make_project, layer.query, layer.key, layer.value), attend,
                       shared(products, make_add_product, layer.attention_out),
                       shared(expands, make_expand, layer.gate, layer.up),
                       shared(products, make_add_product, layer.down)});
  }
  return kernels;
}

/// One layer's keys and values. Keys are stored transposed, as their product wants them.
struct Cache {
  Cache(const Config& config, std::int64_t capacity)
      // An odd number of cache lines to a row keeps the rows out of each other's sets.
      : keys(Tensor::zeros<tw::f16>(
            {config.groups, config.head_size, (((capacity + 31) / 32) | 1) * 32})),
        values(Tensor::zeros<tw::f16>({config.groups, capacity, config.head_size})) {}

  Tensor keys, values;
};

/// One row for each token being fed.
struct Activations {
  Tensor residual, turns, queries, attended, hidden;

  static Activations allocate(const Config& config, std::int64_t rows) {
    const std::int64_t queries = config.heads * config.head_size;
    return {Tensor::empty<float>({rows, config.width}),
            Tensor::empty<float>({rows, 2, config.head_size}),
            Tensor::empty<float>({rows, queries}), Tensor::empty<float>({rows, queries}),
            Tensor::empty<float>({rows, config.hidden})};
  }

  [[nodiscard]] Activations rows(std::int64_t first, std::int64_t count) const {
    const auto cut = [&](const Tensor& whole) { return whole.slice(0, first, count); };
    return {cut(residual), cut(turns), cut(queries), cut(attended), cut(hidden)};
  }
};

struct Model::State {
  State(const tw::GgufFile& file, std::int64_t room, const tw::Options& options)
      : config(read_config(file)),
        capacity(room),
        weights(read_weights(file, config)),
        for_one(kernels_of(weights, {config, 1, options})),
        for_many(kernels_of(weights, {config, tokens_in_pass, options})),
        embed(make_embed({config, 1, options}, weights.embedding.type)),
        unembed(make_unembed({config, 1, options}, weights.output.type)),
        activations(Activations::allocate(config, tokens_in_pass)),
        logits(Tensor::empty<float>({1, config.vocabulary})) {
    for (std::int64_t i = 0; i < config.layers; ++i) caches.emplace_back(config, capacity);
  }

  /// The first part of a layer: makes the tokens' queries, and caches their keys and values.
  void remember(const LayerKernels& run, std::size_t i, const Activations& a,
                std::int64_t first) const {
    const Layer& layer = weights.layers[i];
    run.project(a.residual, layer.attention_norm, layer.query.bytes, layer.key.bytes,
                layer.value.bytes, a.turns, first, a.queries, caches[i].keys, caches[i].values);
  }

  /// The rest of it, which updates the residual stream.
  void update(const LayerKernels& run, std::size_t i, const Activations& a,
              std::int64_t first) const {
    const Layer& layer = weights.layers[i];
    run.attend(a.queries, caches[i].keys, caches[i].values, first, a.attended);
    run.attention_out(a.attended, layer.attention_out.bytes, a.residual);
    run.expand(a.residual, layer.perceptron_norm, layer.gate.bytes, layer.up.bytes, a.hidden);
    run.down(a.hidden, layer.down.bytes, a.residual);
  }

  /// Takes some tokens from position `first` through the layers, as far as the last one's cache.
  void pass(const std::vector<LayerKernels>& run, std::span<const Token> tokens,
            std::int64_t first) const {
    const Activations a = activations.rows(0, std::ssize(tokens));
    embed(tw::borrow(tokens), weights.embedding.bytes, weights.frequencies, first, a.residual,
          a.turns);
    for (std::size_t i = 0; i < run.size(); ++i) {
      remember(run[i], i, a, first);
      if (i + 1 < run.size()) update(run[i], i, a, first);
    }
  }

  /// Takes one row of the latest pass on from there. No other token's logits are wanted.
  void predict(std::int64_t row, std::int64_t position) const {
    const Activations a = activations.rows(row, 1);
    update(for_one.back(), for_one.size() - 1, a, position);
    unembed(a.residual, weights.final_norm, weights.output.bytes, logits);
  }

  Config config;
  std::int64_t capacity;
  Weights weights;
  std::vector<LayerKernels> for_one, for_many;
  Embed embed;
  Unembed unembed;
  std::vector<Cache> caches;
  Activations activations;
  Tensor logits;
  std::int64_t length = 0;
};

Model::Model(const tw::GgufFile& file, std::int64_t capacity, const tw::Options& options) {
  if (capacity < 1) throw tw::Error("bad-argument", "a model needs room for at least one token");
  state_ = std::make_unique<State>(file, capacity, on_cpu(options));
  // No signature depends on the number of tokens, so one token through each set compiles them all.
  const std::array<Token, 1> any = {0};
  state_->pass(state_->for_many, any, 0);
  state_->pass(state_->for_one, any, 0);
  state_->predict(0, 0);
}

Model::Model(Model&&) noexcept = default;
Model& Model::operator=(Model&&) noexcept = default;
Model::~Model() = default;

Tensor Model::feed(std::span<const Token> tokens) {
  if (tokens.empty()) throw tw::Error("bad-argument", "there is no token to feed");
  State& state = *state_;
  const std::int64_t count = std::ssize(tokens);
  if (state.length + count > state.capacity) {
    throw tw::Error("limit-exceeded", fmt::format("{} tokens go past the model's room for {}",
                                                  state.length + count, state.capacity));
  }
  for (std::int64_t done = 0; done < count; done += tokens_in_pass) {
    const auto some = tokens.subspan(done, std::min(count - done, tokens_in_pass));
    state.pass(some.size() == 1 ? state.for_one : state.for_many, some, state.length + done);
  }
  state.predict((count - 1) % tokens_in_pass, state.length + count - 1);
  state.length += count;
  return state.logits.select(0, 0);
}

std::int64_t Model::length() const { return state_->length; }
void Model::reset() { state_->length = 0; }

}  // namespace llama
