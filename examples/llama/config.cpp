#include "config.hpp"

#include <cmath>
#include <optional>

#include <fmt/core.h>

namespace llama {
namespace {

std::int64_t size_at(const tw::GgufFile& file, const std::string& name,
                     std::optional<std::int64_t> fallback = {}) {
  constexpr std::int64_t largest = 1 << 24;
  const std::string key = "llama." + name;
  const std::int64_t size = fallback ? file.get(key, *fallback) : file.get<std::int64_t>(key);
  if (size < 1 || size > largest) {
    refuse(file, fmt::format("{} is {}, and must be from 1 to {}", key, size, largest));
  }
  return size;
}

void check_kind(const tw::GgufFile& file) {
  if (const auto parts = file.get<std::int64_t>("split.count", 1); parts > 1) {
    refuse(file, fmt::format("it is one of {} parts; join them with llama-gguf-split", parts));
  }
  if (const auto name = file.get<std::string>("general.architecture"); name != "llama") {
    refuse(file,
           fmt::format("its architecture is {}, and only 'llama' is supported", in_quotes(name)));
  }
  if (file.get<std::int64_t>("llama.expert_count", 0) > 0) {
    refuse(file, "it is a mixture of experts, which is not supported");
  }
  // Older files give a factor and no kind, which means linear scaling.
  const double factor =
      file.get("llama.rope.scaling.factor", file.get("llama.rope.scale_linear", 1.0));
  const std::string implied = factor == 0 || factor == 1 ? "none" : "linear";
  if (const std::string kind = file.get("llama.rope.scaling.type", implied); kind != "none") {
    refuse(file, fmt::format("its rotary scaling is {}, which is not supported", in_quotes(kind)));
  }
}

}  // namespace

Config read_config(const tw::GgufFile& file) {
  check_kind(file);
  Config config = {
      .vocabulary = std::ssize(file.list<std::int64_t>("tokenizer.ggml.token_type")),
      .context = size_at(file, "context_length"),
      .width = size_at(file, "embedding_length"),
      .hidden = size_at(file, "feed_forward_length"),
      .layers = size_at(file, "block_count"),
      .heads = size_at(file, "attention.head_count"),
      .epsilon = static_cast<float>(file.get<double>("llama.attention.layer_norm_rms_epsilon")),
      .rotary_base = file.get("llama.rope.freq_base", 10'000.0)};
  config.groups = size_at(file, "attention.head_count_kv", config.heads);
  config.head_size = size_at(file, "attention.key_length", config.width / config.heads);

  if (config.heads % config.groups != 0) {
    refuse(file, fmt::format("its {} heads of queries are not a multiple of its {} heads of keys",
                             config.heads, config.groups));
  }
  for (const char* name : {"attention.value_length", "rope.dimension_count"}) {
    if (const auto size = size_at(file, name, config.head_size); size != config.head_size) {
      refuse(file, fmt::format("llama.{} is {}, and only the size of a head, {}, is supported",
                               name, size, config.head_size));
    }
  }
  if (config.head_size % 2 != 0) {
    refuse(file, fmt::format("its heads have the odd size {}, so they cannot be rotated in pairs",
                             config.head_size));
  }
  if (!std::isfinite(config.epsilon) || config.epsilon < 0 || !std::isfinite(config.rotary_base) ||
      config.rotary_base <= 0) {
    refuse(file, fmt::format("its norms' epsilon, {}, or its rotary base, {}, is out of range",
                             config.epsilon, config.rotary_base));
  }
  return config;
}

void refuse(const tw::GgufFile& file, const std::string& problem) {
  throw tw::Error("bad-file", fmt::format("'{}': {}", file.path(), problem));
}

std::string in_quotes(std::string_view text) {
  constexpr std::size_t most = 80;
  std::string shown(text.substr(0, most));
  for (char& letter : shown) letter = letter < ' ' || letter > '~' ? '?' : letter;
  return "'" + shown + (text.size() > most ? "...'" : "'");
}

}  // namespace llama
