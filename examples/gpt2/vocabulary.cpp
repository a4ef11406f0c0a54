#include "vocabulary.hpp"

#include <array>
#include <sstream>

#include "files.hpp"

namespace gpt2 {
namespace {

using nlohmann::json;
using std::filesystem::path;

// The files spell each byte as one visible character: itself where Latin-1 shows it, and otherwise
// the next unused code point from U+0100. This maps those code points back; others give -1.
constexpr auto byte_of_code_point = [] {
  std::array<int, 0x144> table{};
  table.fill(-1);
  int spare = 0x100;
  for (int byte = 0; byte < 0x100; ++byte) {
    const bool visible = (byte > 0x20 && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD);
    table[visible ? byte : spare++] = byte;
  }
  return table;
}();

std::string to_bytes(const path& file, std::string_view spelling) {
  std::string bytes;
  for (std::size_t i = 0; i < spelling.size(); ++i) {
    unsigned code = static_cast<unsigned char>(spelling[i]);
    if (code >= 0x80) {
      const bool two_bytes = (code & 0xE0) == 0xC0 && i + 1 < spelling.size();
      code = two_bytes ? (code & 0x1F) << 6 | (spelling[++i] & 0x3F) : ~0U;
    }
    if (code >= byte_of_code_point.size() || byte_of_code_point[code] < 0) {
      bad_file(file, "it has a token that is not in GPT-2's byte-level alphabet");
    }
    bytes += static_cast<char>(byte_of_code_point[code]);
  }
  return bytes;
}

std::vector<std::string> read_tokens(const path& file, const json& ids) {
  std::vector<std::string> tokens(ids.size());
  for (const auto& [spelling, id] : ids.items()) {
    if (!id.is_number_unsigned() || id >= tokens.size() || !tokens[id.get<std::size_t>()].empty()) {
      bad_file(file, "its token ids are not the numbers from 0, each used once");
    }
    tokens[id.get<std::size_t>()] = to_bytes(file, spelling);
  }
  return tokens;
}

std::pair<std::string, std::string> read_merge(const path& file, std::string_view line) {
  const std::size_t space = line.find(' ');
  if (space == std::string_view::npos) bad_file(file, "it has a merge rule that is not two tokens");
  return {to_bytes(file, line.substr(0, space)), to_bytes(file, line.substr(space + 1))};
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
  if (!exists(root / "vocab.json", ignored) && exists(root / "tokenizer.json", ignored)) {
    return read_one_file(root / "tokenizer.json");
  }
  return read_two_files(root / "vocab.json", root / "merges.txt");
}

}  // namespace gpt2
