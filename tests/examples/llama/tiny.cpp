#include "tiny.hpp"

#include <cmath>
#include <fstream>

namespace {

namespace tw = tilewright;

template <class T>
std::string encoded(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof(T)};
}
std::string encoded(const std::string& text) { return encoded(text.size()) + text; }

template <class T>
std::string encoded(const std::vector<T>& values) {
  std::string bytes = encoded(std::is_same_v<T, std::string> ? 8 : 5) + encoded(values.size());
  for (const T& value : values) bytes += encoded(value);
  return bytes;
}

void align(std::string& bytes) { bytes.resize((bytes.size() + 31) / 32 * 32); }

// How a file spells a byte, in UTF-8.
std::string spelling(int byte) {
  int code = byte;
  if (byte <= 0x20) code = 0x100 + byte;
  if (byte >= 0x7F && byte <= 0xA0) code = 0x121 + byte - 0x7F;
  if (byte == 0xAD) code = 0x143;
  if (code < 0x80) return {static_cast<char>(code)};
  return {static_cast<char>(0xC0 | code >> 6), static_cast<char>(0x80 | (code & 0x3F))};
}

template <class T>
void append_float(TinyLlama::Parameter& parameter, double value) {
  const auto rounded = static_cast<T>(value);
  parameter.bytes += encoded(rounded);
  parameter.values.push_back(static_cast<float>(rounded));
}

}  // namespace

TinyLlama TinyLlama::of_floats() {
  TinyLlama tiny({.vocabulary = 262,
                  .context = 600,
                  .width = 21,
                  .hidden = 101,
                  .layers = 2,
                  .heads = 6,
                  .groups = 2,
                  .head_size = 10,
                  .epsilon = 0.01F,
                  .rotary_base = 500},
                 std::vector<std::string>(15, "F32"));
  tiny.add("rope_freqs", "F32", {5});
  return tiny;
}

TinyLlama TinyLlama::of_every_type() {
  TinyLlama tiny({.vocabulary = 262,
                  .context = 64,
                  .width = 256,
                  .hidden = 160,
                  .layers = 2,
                  .heads = 3,
                  .groups = 1,
                  .head_size = 32,
                  .epsilon = 1e-5F,
                  .rotary_base = 10'000},
                 {"Q5_K", "Q4_K", "F16", "Q6_K", "Q8_0", "Q5_K", "BF16", "Q4_0",  //
                  "IQ4_NL", "Q5_0", "F32", "F16", "MXFP4", "Q4_K", "Q5_0"});
  tiny.add("output", "Q6_K", {262, 256});
  tiny.add("output_norm", "F16", {256});
  return tiny;
}

TinyLlama::TinyLlama(const llama::Config& sizes, const std::vector<std::string>& types)
    : config(sizes) {
  const std::map<std::string, std::int64_t> numbers = {
      {"context_length", config.context},        {"embedding_length", config.width},
      {"feed_forward_length", config.hidden},    {"block_count", config.layers},
      {"attention.head_count", config.heads},    {"attention.head_count_kv", config.groups},
      {"attention.key_length", config.head_size}};
  for (const auto& [key, size] : numbers) metadata["llama." + key] = static_cast<int>(size);
  metadata["general.architecture"] = std::string("llama");
  metadata["llama.attention.layer_norm_rms_epsilon"] = config.epsilon;
  metadata["llama.rope.freq_base"] = static_cast<float>(config.rotary_base);
  add_vocabulary();

  auto type = types.begin();
  const std::int64_t width = config.width;
  add("token_embd", *type++, {config.vocabulary, width});
  add("output_norm", "F32", {width});
  for (int layer = 0; layer < config.layers; ++layer) {
    const std::string name = "blk." + std::to_string(layer) + ".";
    add(name + "attn_norm", "F32", {width});
    add(name + "attn_q", *type++, {config.heads * config.head_size, width});
    add(name + "attn_k", *type++, {config.groups * config.head_size, width});
    add(name + "attn_v", *type++, {config.groups * config.head_size, width});
    add(name + "attn_output", *type++, {width, config.heads * config.head_size});
    add(name + "ffn_norm", "F32", {width});
    add(name + "ffn_gate", *type++, {config.hidden, width});
    add(name + "ffn_up", *type++, {config.hidden, width});
    add(name + "ffn_down", *type++, {width, config.hidden});
  }
}

void TinyLlama::add_vocabulary() {
  std::vector<std::string> tokens(256);
  for (int byte = 0; byte < 256; ++byte) tokens[byte] = spelling(byte);
  tokens.insert(tokens.end(), {"bc", "ab", "12", "123", "Ġa", "xyz"});
  std::vector<std::int32_t> kinds(tokens.size(), 1);
  tokens[1] = "<s>";
  tokens[2] = "</s>";
  kinds[1] = kinds[2] = 3;
  metadata["tokenizer.ggml.model"] = std::string("gpt2");
  metadata["tokenizer.ggml.pre"] = std::string("smollm");
  metadata["tokenizer.ggml.tokens"] = tokens;
  metadata["tokenizer.ggml.token_type"] = kinds;
  metadata["tokenizer.ggml.merges"] = std::vector<std::string>{"b c", "a b", "1 2", "12 3", "Ġ a"};
  metadata["tokenizer.ggml.bos_token_id"] = 1;
  metadata["tokenizer.ggml.eos_token_id"] = 2;
}

void TinyLlama::add(const std::string& name, const std::string& type,
                    std::vector<std::int64_t> shape) {
  const std::map<std::string, std::uint32_t> numbers = {
      {"F32", 0},   {"F16", 1},   {"Q4_0", 2},    {"Q5_0", 6},  {"Q8_0", 8},  {"Q4_K", 12},
      {"Q5_K", 13}, {"Q6_K", 14}, {"IQ4_NL", 20}, {"BF16", 30}, {"MXFP4", 39}};
  const bool is_vector = shape.size() == 1;
  const std::int64_t count = shape[0] * (is_vector ? 1 : shape[1]);
  const double spread = std::sqrt(3.0 / static_cast<double>(shape.back()));
  Parameter& made = parameters[name + ".weight"] = {numbers.at(type), std::move(shape), {}, {}};

  if (type == "F32" || type.ends_with("F16")) {
    auto* append = append_float<float>;
    if (type != "F32") append = type == "F16" ? append_float<tw::f16> : append_float<tw::bf16>;
    while (std::ssize(made.values) < count) {
      const double unit = static_cast<double>(random_()) / 0x1p31 - 1;
      append(made, is_vector ? 1 + unit / 2 : unit * spread);
    }
    return;
  }
  // Stored blocks in random order, so that the gguf package says what they stand for.
  const tw::GgufFile stored = tw::load_gguf(GGUF_BLOCKS);
  const tw::Tensor blocks = stored.tensors.at(type + ".usual");
  while (std::ssize(made.values) < count) {
    const auto row = static_cast<std::int64_t>(random_()) % blocks.shape(0);
    const auto bytes = blocks.select(0, row).to_vector<std::uint8_t>();
    const auto values = stored.tensors.at(type + ".usual.values").select(0, row).to_vector<float>();
    made.bytes.append(bytes.begin(), bytes.end());
    made.values.insert(made.values.end(), values.begin(), values.end());
  }
}

std::string TinyLlama::write(const tw::test::Folder& folder) const {
  const std::vector<std::int32_t> value_types = {7, 5, 6, 8, 9, 9};  // In the order of `Value`.
  std::string header = "GGUF" + encoded(3) + encoded(parameters.size()) + encoded(metadata.size());
  for (const auto& [key, value] : metadata) {
    header += encoded(key) + encoded(value_types[value.index()]);
    header += std::visit([](const auto& held) { return encoded(held); }, value);
  }
  std::string data;
  for (const auto& [name, parameter] : parameters) {
    header += encoded(name) + encoded(static_cast<std::uint32_t>(parameter.shape.size()));
    for (std::size_t d = parameter.shape.size(); d-- > 0;) header += encoded(parameter.shape[d]);
    header += encoded(parameter.type) + encoded(data.size());
    data += parameter.bytes;
    align(data);
  }
  align(header);
  std::ofstream(folder.path("tiny.gguf"), std::ios::binary) << header << data;
  return folder.path("tiny.gguf");
}
