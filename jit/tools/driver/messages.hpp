// What the program says on standard error: always one line at a time.
#pragma once

#include <exception>
#include <string_view>

namespace tilewright::detail {

/// Writes "kind: text" as one line, whatever `text` holds.
void say(std::string_view kind, std::string_view text);
/// Says it as an error. Only the C++ compiler's output follows on lines of its own.
void say_failure(const std::exception& failure);
/// Throws "bad-argument".
[[noreturn]] void refuse(std::string_view message);

}  // namespace tilewright::detail
