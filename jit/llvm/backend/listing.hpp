// Makes LLVM's assembly fit to read.
#pragma once

#include <string>
#include <string_view>

namespace tilewright::detail {

/// Turns line directives into a "; file:line" on each instruction, drops the other debugging data,
/// and puts the constants last. `comment` starts a comment for the assembler, which still accepts
/// the result.
std::string tidy_listing(std::string_view assembly, std::string_view comment);

}  // namespace tilewright::detail
