#include "config.hpp"

#include "files.hpp"

namespace gpt2 {
namespace {

using nlohmann::json;
using std::filesystem::path;

std::int64_t read_size(const path& file, const json& document, const std::string& key,
                       std::int64_t fallback) {
  constexpr std::int64_t largest = std::int64_t{1} << 24;
  const auto entry = document.find(key);
  if (entry == document.end() || entry->is_null()) return fallback;
  if (!entry->is_number_integer() || *entry < 1 || *entry > largest) {
    bad_file(file, key + " must be a whole number from 1 to " + std::to_string(largest));
  }
  return entry->get<std::int64_t>();
}

// Other values of these would load without complaint and give wrong logits.
void check_architecture(const path& file, const json& document) {
  const json supported = {{"model_type", "gpt2"},
                          {"activation_function", "gelu_new"},
                          {"scale_attn_weights", true},
                          {"scale_attn_by_inverse_layer_idx", false},
                          {"tie_word_embeddings", true}};
  for (const auto& [key, wanted] : supported.items()) {
    const auto found = document.find(key);
    if (found == document.end() || *found == wanted) continue;
    std::string problem = key + " is ";
    problem += found->is_structured() ? found->type_name() : found->dump();
    problem += ", but GPT-2 has " + wanted.dump();
    bad_file(file, problem);
  }
}

}  // namespace

Config read_config(const std::string& folder) {
  const path file = path(folder) / "config.json";
  return with_json(file, [&](const json& document) {
    check_architecture(file, document);
    Config config;
    config.vocabulary = read_size(file, document, "vocab_size", config.vocabulary);
    config.context = read_size(file, document, "n_positions", config.context);
    config.width = read_size(file, document, "n_embd", config.width);
    config.hidden = read_size(file, document, "n_inner", 4 * config.width);
    config.heads = read_size(file, document, "n_head", config.heads);
    config.layers = read_size(file, document, "n_layer", config.layers);
    config.epsilon = document.value("layer_norm_epsilon", config.epsilon);
    if (config.epsilon < 0) bad_file(file, "layer_norm_epsilon is negative");
    if (config.width % config.heads != 0) bad_file(file, "n_embd is not a multiple of n_head");
    return config;
  });
}

}  // namespace gpt2
