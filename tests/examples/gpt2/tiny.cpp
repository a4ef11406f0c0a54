#include "tiny.hpp"

#include <array>
#include <cstdlib>
#include <fstream>
#include <random>
#include <sstream>
#include <stdexcept>

#include <fmt/core.h>

#include <tilewright/files.hpp>

namespace {

// How vocab.json spells a byte, as a JSON escape.
std::string spelling(int byte) {
  int code = byte;
  if (byte <= 0x20) code = 0x100 + byte;
  if (byte >= 0x7F && byte <= 0xA0) code = 0x121 + byte - 0x7F;
  if (byte == 0xAD) code = 0x143;
  return fmt::format("\\u{:04x}", code);
}

std::string safetensors(const std::string& header, const std::string& data) {
  std::string length;
  for (int byte = 0; byte < 8; ++byte) length += static_cast<char>(header.size() >> (8 * byte));
  return length + header + data;
}

}  // namespace

TinyModel::TinyModel(const std::string& prefix) {
  std::string name = std::filesystem::temp_directory_path() / "tiny-gpt2-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw std::runtime_error("cannot make " + name);
  folder = name;
  write("config.json",
        fmt::format(R"({{"model_type": "gpt2", "vocab_size": {}, "n_positions": {}, "n_embd": {},)"
                    R"( "n_head": {}, "n_layer": {}, "n_inner": null}})",
                    config.vocabulary, config.context, config.width, config.heads, config.layers));
  write_weights(prefix);
  write_vocabulary();
}

TinyModel::~TinyModel() {
  std::error_code ignored;
  std::filesystem::remove_all(folder, ignored);
}

std::string TinyModel::read(const std::string& file) const {
  std::ostringstream contents;
  contents << std::ifstream(folder / file, std::ios::binary).rdbuf();
  return contents.str();
}

void TinyModel::write(const std::string& file, const std::string& contents) const {
  std::ofstream(folder / file, std::ios::binary) << contents;
}

void TinyModel::replace(const std::string& file, const std::string& from,
                        const std::string& to) const {
  std::string contents = read(file);
  write(file, contents.replace(contents.find(from), from.size(), to));
}

void TinyModel::write_weights(const std::string& prefix) {
  std::mt19937 bits(2);
  std::normal_distribution<float> normal(0, 0.5);
  std::string header;
  std::string data;
  const auto add = [&](const std::string& name, std::int64_t rows, std::int64_t columns) {
    std::vector<float> values(std::max<std::int64_t>(rows, 1) * columns);
    for (float& value : values) value = normal(bits);
    const std::size_t start = data.size();
    data.append(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float));
    header += fmt::format(R"({}"{}{}":{{"dtype":"F32","shape":[{}{}],"data_offsets":[{},{}]}})",
                          header.empty() ? "{" : ",", prefix, name,
                          rows == 0 ? "" : fmt::format("{},", rows), columns, start, data.size());
    parameters_[name] = {rows, columns, values};
  };
  const auto affine = [&](const std::string& name, std::int64_t rows, std::int64_t columns) {
    add(name + ".weight", rows, columns);
    add(name + ".bias", 0, columns);
  };

  add("wte.weight", config.vocabulary, config.width);
  add("wpe.weight", config.context, config.width);
  for (int i = 0; i < config.layers; ++i) {
    const std::string layer = fmt::format("h.{}.", i);
    affine(layer + "ln_1", 0, config.width);
    affine(layer + "attn.c_attn", config.width, 3 * config.width);
    affine(layer + "attn.c_proj", config.width, config.width);
    affine(layer + "ln_2", 0, config.width);
    affine(layer + "mlp.c_fc", config.width, config.hidden);
    affine(layer + "mlp.c_proj", config.hidden, config.width);
  }
  affine("ln_f", 0, config.width);
  write("model.safetensors", safetensors(header + "}", data));
}

void TinyModel::split_into_shards() const {
  std::array<std::string, 2> headers = {
      R"({"angles":{"dtype":"C64","shape":[1],"data_offsets":[0,8]})", "{"};
  std::array<std::string, 2> data = {std::string(8, 0), ""};
  std::string index = R"({"weight_map":{"angles":"shard-0")";
  for (const auto& [name, tensor] : tilewright::load_safetensors(folder / "model.safetensors")) {
    const std::size_t shard = name.ends_with(".bias") ? 0 : 1;
    const std::vector<float> values = tensor.to_vector<float>();
    const std::size_t start = data[shard].size();
    data[shard].append(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float));
    headers[shard] += fmt::format(R"({}"{}":{{"dtype":"F32","shape":{},"data_offsets":[{},{}]}})",
                                  start == 0 ? "" : ",", name, to_string(tensor.shape()), start,
                                  data[shard].size());
    index += fmt::format(R"(,"{}":"shard-{}")", name, shard);
  }
  for (const int shard : {0, 1})
    write(fmt::format("shard-{}", shard), safetensors(headers[shard] + "}", data[shard]));
  write("model.safetensors.index.json", index + "}}");
  std::filesystem::remove(folder / "model.safetensors");
}

void TinyModel::write_vocabulary() const {
  std::string ids = "{";
  for (int byte = 0; byte < 256; ++byte) ids += fmt::format(R"("{}":{},)", spelling(byte), byte);
  ids += R"("bc":256,"ab":257,"aa":258,"Ġa":259,"'s":260,"ĠĠ":261,"<|endoftext|>":262})";
  write("vocab.json", ids);
  write("merges.txt", "#version: 0.2\nb c\na b\na a\nĠ a\n' s\nĠ Ġ\n");
}
