// Text to tokens and back, exactly as the models were trained on it.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "vocabulary.hpp"

namespace common {

/// Byte-level byte-pair encoding.
class Tokeniser {
 public:
  /// Throws "bad-file" unless the merge rules and the tokens belong together.
  explicit Tokeniser(Vocabulary vocabulary);

  /// The tokens of `text`, which must be UTF-8. A special token's text in it is that token.
  [[nodiscard]] std::vector<Token> encode(std::string_view text) const;
  /// The bytes of one token. They may end in the middle of a character: see `TextStream`.
  [[nodiscard]] const std::string& bytes(Token token) const { return tokens_.at(token); }
  /// The special tokens, longest first.
  [[nodiscard]] const std::vector<Token>& specials() const { return specials_; }
  /// The number of tokens.
  [[nodiscard]] std::int64_t size() const { return std::ssize(tokens_); }

 private:
  struct Merge {
    std::size_t rank;
    Token result;
  };

  void encode_word(std::string_view word, std::vector<Token>& out) const;

  std::vector<std::string> tokens_;
  std::vector<Token> specials_;
  Splitting splitting_;
  std::array<std::optional<Token>, 256> token_of_byte_{};
  std::unordered_map<std::uint64_t, Merge> merges_;  // By both tokens' numbers.
  std::unordered_map<std::string, Token> whole_words_;
};

}  // namespace common
