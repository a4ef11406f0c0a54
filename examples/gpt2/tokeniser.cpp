#include "tokeniser.hpp"

#include <memory>
#include <new>
#include <set>
#include <unordered_map>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <tilewright/error.hpp>

namespace gpt2 {
namespace {

using tilewright::Error;

constexpr std::string_view end_of_text_spelling = "<|endoftext|>";

// White space is written out because PCRE2's \s also takes U+180E, which GPT-2's does not.
constexpr std::string_view word_pattern =
    R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\t-\r\x{85}\p{Z}\p{L}\p{N}]+)"
    R"(|[\t-\r\x{85}\p{Z}]+(?![^\t-\r\x{85}\p{Z}])|[\t-\r\x{85}\p{Z}]+)";

PCRE2_SPTR code_units(std::string_view text) { return reinterpret_cast<PCRE2_SPTR>(text.data()); }

// No token spans two of these pieces.
std::vector<std::string_view> split_words(std::string_view text) {
  int status = 0;
  PCRE2_SIZE where = 0;
  const std::unique_ptr<pcre2_code, decltype(&pcre2_code_free)> pattern(
      pcre2_compile(code_units(word_pattern), word_pattern.size(), PCRE2_UTF | PCRE2_ANCHORED,
                    &status, &where, nullptr),
      pcre2_code_free);
  if (!pattern) throw Error("bad-argument", "this build of PCRE2 has no Unicode support");
  const std::unique_ptr<pcre2_match_data, decltype(&pcre2_match_data_free)> match(
      pcre2_match_data_create(1, nullptr), pcre2_match_data_free);
  if (!match) throw std::bad_alloc();

  std::vector<std::string_view> words;
  for (std::size_t start = 0; start < text.size(); start += words.back().size()) {
    // The first match checks the whole text's encoding; checking each time would be quadratic.
    status = pcre2_match(pattern.get(), code_units(text), text.size(), start,
                         start == 0 ? 0 : PCRE2_NO_UTF_CHECK, match.get(), nullptr);
    if (status < 0) {
      std::array<PCRE2_UCHAR, 256> reason{};
      pcre2_get_error_message(status, reason.data(), reason.size());
      throw Error("bad-argument", std::string("the text cannot be tokenised: ") +
                                      reinterpret_cast<const char*>(reason.data()));
    }
    words.push_back(text.substr(start, pcre2_get_ovector_pointer(match.get())[1] - start));
  }
  return words;
}

}  // namespace

Tokeniser::Tokeniser(Vocabulary vocabulary) : tokens_(std::move(vocabulary.tokens)) {
  std::unordered_map<std::string_view, Token> ids;
  for (Token token = 0; token < size(); ++token) ids.emplace(tokens_[token], token);
  const auto find = [&](std::string_view bytes, const char* what) {
    const auto found = ids.find(bytes);
    if (found == ids.end()) throw Error("bad-file", std::string("the vocabulary lacks ") + what);
    return found->second;
  };

  end_of_text_ = find(end_of_text_spelling, "<|endoftext|>");
  for (int byte = 0; byte < 256; ++byte) {
    token_of_byte_[byte] = find(std::string(1, static_cast<char>(byte)), "one of the 256 bytes");
  }
  const char* const merged = "a token that its merge rules use: are the files from one model?";
  for (const auto& [left, right] : vocabulary.merges) {
    merges_.emplace(std::pair(find(left, merged), find(right, merged)),
                    Merge{merges_.size(), find(left + right, merged)});
  }
  if (std::ssize(merges_) + 257 < size()) {
    throw Error("bad-file",
                "the vocabulary has tokens that no merge rule makes: is a file cut short?");
  }
}

std::vector<Token> Tokeniser::encode(std::string_view text) const {
  std::vector<Token> tokens;
  while (true) {
    const std::size_t end = text.find(end_of_text_spelling);
    for (std::string_view word : split_words(text.substr(0, end))) encode_word(word, tokens);
    if (end == std::string_view::npos) return tokens;
    tokens.push_back(end_of_text_);
    text.remove_prefix(end + end_of_text_spelling.size());
  }
}

// Starts from single bytes, and joins the neighbours with the earliest rule until none has one.
void Tokeniser::encode_word(std::string_view word, std::vector<Token>& out) const {
  std::map<std::size_t, Token> parts;                     // by first byte
  std::set<std::pair<std::size_t, std::size_t>> to_join;  // the rule's rank, the left part
  const auto rule_at = [&](auto left) -> const Merge* {
    if (left == parts.end() || std::next(left) == parts.end()) return nullptr;
    const auto rule = merges_.find({left->second, std::next(left)->second});
    return rule == merges_.end() ? nullptr : &rule->second;
  };
  const auto consider = [&](auto left) {
    if (const Merge* rule = rule_at(left)) to_join.emplace(rule->rank, left->first);
  };

  for (std::size_t i = 0; i < word.size(); ++i) {
    parts[i] = token_of_byte_[static_cast<unsigned char>(word[i])];
  }
  for (auto part = parts.begin(); part != parts.end(); ++part) consider(part);
  while (!to_join.empty()) {
    const auto [rank, position] = *to_join.begin();
    to_join.erase(to_join.begin());
    const auto left = parts.find(position);
    const Merge* rule = rule_at(left);
    if (rule == nullptr || rule->rank != rank) continue;  // one of the two has been joined since
    left->second = rule->result;
    parts.erase(std::next(left));
    consider(left);
    if (left != parts.begin()) consider(std::prev(left));
  }
  for (const auto& part : parts) out.push_back(part.second);
}

}  // namespace gpt2
