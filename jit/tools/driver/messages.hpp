// What the program says on standard error: always one line at a time.
#pragma once

#include <exception>
#include <string>
#include <string_view>

namespace tilewright::detail {

/// Writes "kind: text" as one line, whatever `text` holds.
void say(std::string_view kind, std::string_view text);
/// The exception's message. It starts with a position only if that is in the user's code.
std::string describe(const std::exception& failure);
/// Throws "bad-argument".
[[noreturn]] void refuse(std::string_view message);

}  // namespace tilewright::detail
