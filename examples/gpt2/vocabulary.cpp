#include "vocabulary.hpp"

#include <algorithm>
#include <sstream>

#include "files.hpp"

namespace gpt2 {
namespace {

using nlohmann::json;
using std::filesystem::path;

std::vector<std::string> read_tokens(const path& file, const json& ids) {
  std::vector<std::string> tokens(ids.size());
  for (const auto& [spelling, id] : ids.items()) {
    if (!id.is_number_unsigned() || id >= tokens.size() || !tokens[id.get<std::size_t>()].empty()) {
      bad_file(file, "its token ids are not the numbers from 0, each used once");
    }
    std::optional<std::string> bytes = common::bytes_of(spelling);
    if (!bytes) bad_file(file, "it has a token that is not in GPT-2's byte-level alphabet");
    tokens[id.get<std::size_t>()] = std::move(*bytes);
  }
  return tokens;
}

common::MergeRule read_merge(const path& file, std::string_view line) {
  std::optional<common::MergeRule> rule = common::merge_rule_of(line);
  if (!rule) bad_file(file, "it has a merge rule that is not two tokens");
  return std::move(*rule);
}

Vocabulary read_two_files(const path& ids, const path& merges) {
  Vocabulary result;
  result.tokens = with_json(ids, [&](const json& document) { return read_tokens(ids, document); });
  std::istringstream lines(read_text(merges));
  for (std::string line; std::getline(lines, line);) {
    if (line.ends_with('\r')) line.pop_back();
    if (line.empty() || line.starts_with("#version")) continue;
    result.merges.push_back(read_merge(merges, line));
  }
  return result;
}

Vocabulary read_one_file(const path& file) {
  return with_json(file, [&](const json& document) {
    Vocabulary result;
    result.tokens = read_tokens(file, document.at("model").at("vocab"));
    for (const json& rule : document.at("model").at("merges")) {
      const std::string line =
          rule.is_array() ? rule.at(0).get<std::string>() + " " + rule.at(1).get<std::string>()
                          : rule.get<std::string>();
      result.merges.push_back(read_merge(file, line));
    }
    return result;
  });
}

}  // namespace

Vocabulary read_vocabulary(const std::string& folder) {
  const path root(folder);
  std::error_code ignored;
  const bool is_one_file =
      !exists(root / "vocab.json", ignored) && exists(root / "tokenizer.json", ignored);
  Vocabulary result = is_one_file ? read_one_file(root / "tokenizer.json")
                                  : read_two_files(root / "vocab.json", root / "merges.txt");

  const auto end_of_text = std::ranges::find(result.tokens, "<|endoftext|>");
  if (end_of_text == result.tokens.end()) bad_file(root, "the vocabulary lacks <|endoftext|>");
  result.specials = {static_cast<Token>(end_of_text - result.tokens.begin())};
  if (std::ranges::count(result.tokens, 1, &std::string::size) < 256) {
    bad_file(root, "the vocabulary lacks one of the 256 bytes");
  }
  if (result.merges.size() + 257 < result.tokens.size()) {
    bad_file(root, "the vocabulary has tokens that no merge rule makes: is a file cut short?");
  }
  return result;
}

}  // namespace gpt2
