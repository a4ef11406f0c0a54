// The tokens and merge rules of a byte-level byte-pair encoding.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace common {

/// A token's number.
using Token = std::int32_t;
/// Two neighbours that become one token.
using MergeRule = std::pair<std::string, std::string>;

/// How text is cut into words, which no token spans.
enum class Splitting : std::uint8_t {
  gpt2,
  smollm,  ///< As GPT-2, after setting each digit apart.
  llama3,  ///< A pattern of its own. A word that is a token is taken whole, with no merging.
};

/// Every string here is raw bytes, and need not be whole UTF-8.
struct Vocabulary {
  std::vector<std::string> tokens;  ///< Indexed by `Token`.
  std::vector<MergeRule> merges;    ///< Earlier ones apply first.
  std::vector<Token> specials;      ///< Such as "<|endoftext|>": found in text before it is cut.
  Splitting splitting = Splitting::gpt2;
};

/// The bytes of a token as files spell it, with one visible character for each. Nothing if it has
/// a character outside that alphabet.
std::optional<std::string> bytes_of(std::string_view spelling);
/// The rule that two such tokens with a space between them give, if that is what `line` is.
std::optional<MergeRule> merge_rule_of(std::string_view line);

}  // namespace common
