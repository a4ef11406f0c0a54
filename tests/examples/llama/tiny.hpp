// A tiny random Llama, which can be changed and then written as a GGUF file.
#pragma once

#include <cstdint>
#include <map>
#include <random>
#include <string>
#include <variant>
#include <vector>

#include "examples/llama/config.hpp"
#include "tests/support/folder.hpp"

/// Token b is byte b, but token 1 is "<s>" and token 2 is "</s>". Then come "bc", "ab", "12",
/// "123" and " a", which rules merge, and "xyz", which none does.
class TinyLlama {
 public:
  struct Parameter {
    std::uint32_t type = 0;           ///< Its number in GGUF.
    std::vector<std::int64_t> shape;  ///< [rows, columns], or [columns].
    std::string bytes;
    std::vector<double> values;  ///< What the bytes stand for.
  };
  using Value = std::variant<bool, std::int32_t, float, std::string, std::vector<std::int32_t>,
                             std::vector<std::string>>;

  /// Of odd sizes, in f32, with the embedding as its output and with slowed rotations.
  static TinyLlama of_floats();
  /// With matrices in all eight block formats, and in f32, f16 and bf16.
  static TinyLlama of_every_type();

  /// Adds or replaces the tensor NAME.weight.
  void add(const std::string& name, const std::string& type, std::vector<std::int64_t> shape);
  /// Writes "tiny.gguf" in the folder, and gives its path.
  std::string write(const tilewright::test::Folder& folder) const;

  llama::Config config;
  std::map<std::string, Value> metadata;
  std::map<std::string, Parameter> parameters;

 private:
  /// `types` are those of the embedding, then of each layer's seven matrices.
  TinyLlama(const llama::Config& sizes, const std::vector<std::string>& types);
  void add_vocabulary();

  std::mt19937 random_{1};  // NOLINT(*-msc32-c, *-msc51-cpp, *-random-generator-seed)
};

/// The model in plain loops and double precision: the logits after each of the tokens.
std::vector<std::vector<double>> reference_logits(const TinyLlama& tiny,
                                                  const std::vector<std::int32_t>& tokens);
