#include "vocabulary.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace llama {
namespace {

using common::Splitting;

Splitting read_splitting(const tw::GgufFile& file) {
  if (const auto kind = file.get<std::string>("tokenizer.ggml.model"); kind != "gpt2") {
    refuse(file, fmt::format("its tokeniser is {}{}, and only 'gpt2' (byte-level BPE) is supported",
                             in_quotes(kind), kind == "llama" ? " (SentencePiece)" : ""));
  }
  const auto name = file.get<std::string>("tokenizer.ggml.pre", "default");
  if (name == "gpt-2") return Splitting::gpt2;
  if (name == "smollm") return Splitting::smollm;
  if (name == "llama-bpe" || name == "llama-v3" || name == "llama3") return Splitting::llama3;
  refuse(file, fmt::format("its pre-tokeniser is {}, and only 'gpt-2', 'smollm' and 'llama-bpe' "
                           "are supported",
                           in_quotes(name)));
}

common::Vocabulary read_vocabulary(const tw::GgufFile& file) {
  constexpr std::int64_t normal = 1;
  constexpr std::int64_t control = 3;
  constexpr std::int64_t user_defined = 4;

  common::Vocabulary result;
  result.splitting = read_splitting(file);
  result.tokens = file.list<std::string>("tokenizer.ggml.tokens");
  const auto kinds = file.list<std::int64_t>("tokenizer.ggml.token_type");
  if (kinds.size() != result.tokens.size()) {
    refuse(file, fmt::format("it has {} tokens, but the kinds of {}", result.tokens.size(),
                             kinds.size()));
  }
  for (Token token = 0; token < std::ssize(kinds); ++token) {
    if (kinds[token] == control || kinds[token] == user_defined) result.specials.push_back(token);
    if (kinds[token] != normal) continue;  // The others are stored as plain text.
    std::optional<std::string> bytes = common::bytes_of(result.tokens[token]);
    if (!bytes) refuse(file, fmt::format("token {} is not in the byte-level alphabet", token));
    result.tokens[token] = std::move(*bytes);
  }
  for (const std::string& line : file.list<std::string>("tokenizer.ggml.merges")) {
    std::optional<common::MergeRule> rule = common::merge_rule_of(line);
    if (!rule) refuse(file, fmt::format("the merge rule {} is not two tokens", in_quotes(line)));
    result.merges.push_back(std::move(*rule));
  }
  return result;
}

std::optional<Token> token_at(const tw::GgufFile& file, const char* name, std::int64_t tokens) {
  const std::string key = fmt::format("tokenizer.ggml.{}_token_id", name);
  if (!file.metadata.contains(key)) return {};
  const auto token = file.get<std::int64_t>(key);
  if (token < 0 || token >= tokens) {
    refuse(file, fmt::format("{} is {}, but there are {} tokens", key, token, tokens));
  }
  return static_cast<Token>(token);
}

}  // namespace

Tokeniser::Tokeniser(const tw::GgufFile& file)
    : common::Tokeniser(read_vocabulary(file)),
      begin_(token_at(file, "bos", size())),
      always_begins_(
          file.get("tokenizer.ggml.add_bos_token", read_splitting(file) == Splitting::llama3)) {
  // Of a text, a turn and a message.
  for (const char* name : {"eos", "eot", "eom"}) {
    if (const std::optional<Token> token = token_at(file, name, size())) ends_.push_back(*token);
  }
}

std::vector<Token> Tokeniser::encode_prompt(std::string_view text) const {
  std::vector<Token> tokens = encode(text);
  if (begin_ && (tokens.empty() || (always_begins_ && tokens.front() != *begin_))) {
    tokens.insert(tokens.begin(), *begin_);
  }
  if (tokens.empty()) {
    throw tw::Error("bad-argument",
                    "the prompt is empty, and the model has no token to begin with");
  }
  return tokens;
}

bool Tokeniser::is_end(Token token) const { return std::ranges::count(ends_, token) > 0; }

}  // namespace llama
