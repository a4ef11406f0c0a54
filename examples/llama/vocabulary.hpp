// The tokeniser that a GGUF file describes.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "common/tokeniser.hpp"
#include "config.hpp"

namespace llama {

using common::Token;

/// The encoding, and the tokens that begin and end a text.
class Tokeniser : public common::Tokeniser {
 public:
  /// Throws "bad-file" if the file's tokeniser is damaged, or of a kind that this program lacks.
  explicit Tokeniser(const tw::GgufFile& file);

  /// The tokens of `text`, after the token that begins a text if the model expects that or if there
  /// is no other.
  [[nodiscard]] std::vector<Token> encode_prompt(std::string_view text) const;
  /// Whether the model says with this token that it has finished.
  [[nodiscard]] bool is_end(Token token) const;

 private:
  std::optional<Token> begin_;
  bool always_begins_ = false;
  std::vector<Token> ends_;
};

}  // namespace llama
