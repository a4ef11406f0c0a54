#include "vocabulary.hpp"

#include <array>

namespace common {
namespace {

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

}  // namespace

std::optional<std::string> bytes_of(std::string_view spelling) {
  std::string bytes;
  for (std::size_t i = 0; i < spelling.size(); ++i) {
    unsigned code = static_cast<unsigned char>(spelling[i]);
    if (code >= 0x80) {
      const bool two_bytes = (code & 0xE0) == 0xC0 && i + 1 < spelling.size();
      code = two_bytes ? (code & 0x1F) << 6 | (spelling[++i] & 0x3F) : ~0U;
    }
    if (code >= byte_of_code_point.size() || byte_of_code_point[code] < 0) return {};
    bytes += static_cast<char>(byte_of_code_point[code]);
  }
  return bytes;
}

std::optional<MergeRule> merge_rule_of(std::string_view line) {
  const std::size_t space = line.find(' ');
  if (space == std::string_view::npos) return {};
  std::optional<std::string> left = bytes_of(line.substr(0, space));
  std::optional<std::string> right = bytes_of(line.substr(space + 1));
  if (!left || !right) return {};
  return MergeRule(std::move(*left), std::move(*right));
}

}  // namespace common
