// Text to tokens and back, exactly as GPT-2 does it.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "vocabulary.hpp"

namespace gpt2 {

/// GPT-2's byte-level byte-pair encoding.
class Tokeniser {
 public:
  /// Throws "bad-file" unless the merge rules and the tokens belong together.
  explicit Tokeniser(Vocabulary vocabulary);

  /// The tokens of `text`, which must be UTF-8. "<|endoftext|>" in it is that one token.
  [[nodiscard]] std::vector<Token> encode(std::string_view text) const;
  /// The bytes of one token. They may end in the middle of a character: see `TextStream`.
  [[nodiscard]] const std::string& bytes(Token token) const { return tokens_.at(token); }
  /// The token that separates documents.
  [[nodiscard]] Token end_of_text() const { return end_of_text_; }
  /// The number of tokens.
  [[nodiscard]] std::int64_t size() const { return std::ssize(tokens_); }

 private:
  struct Merge {
    std::size_t rank;
    Token result;
  };

  void encode_word(std::string_view word, std::vector<Token>& out) const;

  std::vector<std::string> tokens_;
  std::array<Token, 256> token_of_byte_{};
  std::map<std::pair<Token, Token>, Merge> merges_;
  Token end_of_text_ = 0;
};

}  // namespace gpt2
