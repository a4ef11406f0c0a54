// A tiny random GPT-2, written to a folder as Hugging Face lays one out.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "examples/gpt2/config.hpp"
#include "examples/gpt2/vocabulary.hpp"

/// The folder is removed with the object. Token b is byte b; then come the results of `merges`, and
/// last "<|endoftext|>".
class TinyModel {
 public:
  /// A parameter. A vector has `rows` 0.
  struct Parameter {
    std::int64_t rows = 0;
    std::int64_t columns = 0;
    std::vector<float> values;
  };

  /// Each tensor's name in the file starts with `prefix`.
  explicit TinyModel(const std::string& prefix = "");
  TinyModel(const TinyModel&) = delete;
  TinyModel& operator=(const TinyModel&) = delete;
  ~TinyModel();

  [[nodiscard]] std::string read(const std::string& file) const;
  void write(const std::string& file, const std::string& contents) const;
  void replace(const std::string& file, const std::string& from, const std::string& to) const;
  /// Replaces model.safetensors with an index and two shards: "shard-0" has the biases and a
  /// complex tensor, and "shard-1" the rest.
  void split_into_shards() const;

  /// The logits after the last token, computed with Eigen in double precision.
  [[nodiscard]] std::vector<double> logits(const std::vector<gpt2::Token>& tokens) const;

  static constexpr gpt2::Config config = {
      .vocabulary = 263, .context = 150, .width = 18, .hidden = 72, .heads = 3, .layers = 2};
  std::filesystem::path folder;

 private:
  void write_weights(const std::string& prefix);
  void write_vocabulary() const;

  std::map<std::string, Parameter> parameters_;
};
