// Printing tokens as they come, when a character can span several.
#pragma once

#include <string>
#include <string_view>

namespace common {

/// Turns any bytes into valid UTF-8, a piece at a time. What is not UTF-8 becomes U+FFFD.
class TextStream {
 public:
  /// The characters that `bytes` completes. An unfinished one waits for the next call.
  std::string push(std::string_view bytes);
  /// U+FFFD if a character is still unfinished, and otherwise nothing.
  std::string finish();

 private:
  std::string pending_;
};

}  // namespace common
