// A Llama's sizes, from the metadata of its GGUF file.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <tilewright/gguf.hpp>

namespace llama {

namespace tw = tilewright;

struct Config {
  std::int64_t vocabulary = 0;
  std::int64_t context = 0;  ///< The most tokens that it was trained on at once.
  std::int64_t width = 0;
  std::int64_t hidden = 0;  ///< The width inside the perceptron.
  std::int64_t layers = 0;
  std::int64_t heads = 0;   ///< Of queries.
  std::int64_t groups = 0;  ///< Heads of keys and values, each shared by some heads of queries.
  std::int64_t head_size = 0;
  float epsilon = 0;
  double rotary_base = 0;
};

/// Throws "bad-file" if the file is not a Llama, or is one of a kind that this program lacks.
Config read_config(const tw::GgufFile& file);

/// Throws "bad-file", giving the path and then `problem`.
[[noreturn]] void refuse(const tw::GgufFile& file, const std::string& problem);
/// Text from a file, for a message: in quotes, on one line, and cut short if it is long.
std::string in_quotes(std::string_view text);

}  // namespace llama
