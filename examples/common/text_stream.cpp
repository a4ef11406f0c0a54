#include "text_stream.hpp"

#include <utility>

namespace common {
namespace {

constexpr const char* replacement = "\xEF\xBF\xBD";

// Bytes in the character that `lead` starts, or 0 if it can start none.
std::size_t length_from(unsigned char lead) {
  if (lead < 0x80) return 1;
  if (lead < 0xC2 || lead > 0xF4) return 0;
  if (lead < 0xE0) return 2;
  return lead < 0xF0 ? 3 : 4;
}

bool continues(std::string_view started, unsigned char byte) {
  if (byte < 0x80 || byte > 0xBF) return false;
  if (started.size() > 1) return true;
  // The second byte rules out overlong forms, surrogates and code points past U+10FFFF.
  switch (static_cast<unsigned char>(started[0])) {
    case 0xE0: return byte >= 0xA0;
    case 0xED: return byte < 0xA0;
    case 0xF0: return byte >= 0x90;
    case 0xF4: return byte < 0x90;
    default: return true;
  }
}

}  // namespace

std::string TextStream::push(std::string_view bytes) {
  std::string text;
  for (const char byte : bytes) {
    if (!pending_.empty() && !continues(pending_, byte)) text += finish();
    pending_ += byte;
    const std::size_t length = length_from(pending_[0]);
    if (length == 0) text += finish();
    if (length == pending_.size()) text += std::exchange(pending_, {});
  }
  return text;
}

std::string TextStream::finish() { return std::exchange(pending_, {}).empty() ? "" : replacement; }

}  // namespace common
