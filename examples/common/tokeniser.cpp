#include "tokeniser.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include <fmt/core.h>

#include <tilewright/error.hpp>

#include "words.hpp"

namespace common {
namespace {

std::uint64_t key_of(Token left, Token right) {
  return static_cast<std::uint64_t>(left) << 32 | static_cast<std::uint64_t>(right);
}

}  // namespace

Tokeniser::Tokeniser(Vocabulary vocabulary)
    : tokens_(std::move(vocabulary.tokens)),
      specials_(std::move(vocabulary.specials)),
      splitting_(vocabulary.splitting) {
  std::erase_if(specials_, [&](Token token) { return bytes(token).empty(); });
  std::ranges::sort(specials_, std::greater(), [&](Token token) { return bytes(token).size(); });

  std::unordered_map<std::string_view, Token> ids(tokens_.size());
  for (Token token = 0; token < size(); ++token) {
    if (!ids.emplace(tokens_[token], token).second) continue;
    if (tokens_[token].size() == 1) {
      token_of_byte_[static_cast<unsigned char>(tokens_[token][0])] = token;
    }
  }
  if (splitting_ == Splitting::llama3) whole_words_ = {ids.begin(), ids.end()};

  const auto find = [&](std::string_view text) {
    const auto found = ids.find(text);
    if (found != ids.end()) return found->second;
    throw tilewright::Error(
        "bad-file",
        "the vocabulary lacks a token that its merge rules use: are they from one model?");
  };
  merges_.reserve(vocabulary.merges.size());
  for (const auto& [left, right] : vocabulary.merges) {
    merges_.emplace(key_of(find(left), find(right)), Merge{merges_.size(), find(left + right)});
  }
}

std::vector<Token> Tokeniser::encode(std::string_view text) const {
  std::vector<Token> tokens;
  const WordSplitter splitter(splitting_);
  const auto add_plain = [&](std::string_view plain) {
    for (const std::string_view word : splitter.split(plain)) encode_word(word, tokens);
  };
  for (std::size_t at = 0; at < text.size();) {
    const auto special = std::ranges::find_if(
        specials_, [&](Token token) { return text.substr(at).starts_with(bytes(token)); });
    if (special == specials_.end()) {
      ++at;
      continue;
    }
    add_plain(text.substr(0, at));
    tokens.push_back(*special);
    text.remove_prefix(std::exchange(at, 0) + bytes(*special).size());
  }
  add_plain(text);
  return tokens;
}

// Starts from single bytes, and joins the neighbours with the earliest rule until none has one.
void Tokeniser::encode_word(std::string_view word, std::vector<Token>& out) const {
  if (const auto whole = whole_words_.find(std::string(word)); whole != whole_words_.end()) {
    out.push_back(whole->second);
    return;
  }
  std::map<std::size_t, Token> parts;                     // by first byte
  std::set<std::pair<std::size_t, std::size_t>> to_join;  // the rule's rank, the left part
  const auto rule_at = [&](auto left) -> const Merge* {
    if (left == parts.end() || std::next(left) == parts.end()) return nullptr;
    const auto rule = merges_.find(key_of(left->second, std::next(left)->second));
    return rule == merges_.end() ? nullptr : &rule->second;
  };
  const auto consider = [&](auto left) {
    if (const Merge* rule = rule_at(left)) to_join.emplace(rule->rank, left->first);
  };

  for (std::size_t i = 0; i < word.size(); ++i) {
    const auto byte = static_cast<unsigned char>(word[i]);
    const std::optional<Token> token = token_of_byte_[byte];
    if (!token) {
      throw tilewright::Error(
          "bad-argument",
          fmt::format("the text has the byte 0x{:02X}, for which the model has no token", byte));
    }
    parts[i] = *token;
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

}  // namespace common
