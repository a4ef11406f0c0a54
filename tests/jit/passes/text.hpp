// Comparing a printed program with the text that a test expects.
#pragma once

#include <algorithm>
#include <array>
#include <cstdio>
#include <sstream>
#include <string>

#include <tilewright/error.hpp>

#include "tests/support/catch.hpp"

namespace tilewright::test {

/// The statements of a dump, moved to the left margin. Its heading, parameters, positions and
/// quoted source lines are no pass's work, so they are left out.
inline std::string statements_of(const std::string& dump) {
  std::istringstream lines(dump);
  std::string text;
  std::size_t margin = std::string::npos;
  for (std::string line; std::getline(lines, line);) {
    line.erase(std::min(line.find("  ; "), line.size()));
    const std::size_t start = line.find_first_not_of(' ');
    if (start == std::string::npos) continue;
    const auto starts = [&](const char* word) { return line.find(word, start) == start; };
    constexpr std::array others = {"kernel ", "in ", "out ", "in_out ", ";"};
    if (std::ranges::any_of(others, starts)) continue;
    margin = std::min(margin, start);
    text += line.substr(margin) + '\n';
  }
  return text;
}

inline void check_text(const std::string& dump, const std::string& expected,
                       detail::Location caller = std::source_location::current()) {
  if (statements_of(dump) == statements_of(expected)) {
    SUCCEED();
    return;
  }
  // Catch2 would wrap the lines of a comparison, and they could not be pasted.
  std::printf("%s:%d: the text is\n%s", caller.file, caller.line, statements_of(dump).c_str());
  FAIL_CHECK("the text at " << caller.file << ":" << caller.line << " differs");
}

}  // namespace tilewright::test
