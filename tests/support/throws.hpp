// Asserting that a mistake is reported, and reported well.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

#include <tilewright/error.hpp>

#include "tests/support/catch.hpp"

namespace tilewright::test {

/// Checks that `action` throws an Error with this code, at `line` of the calling file, whose
/// message holds each of `parts`. `line` is read afterwards, so a kernel's lambda may set it.
template <class Action>
void check_throws(const Action& action, std::string_view code, const int& line,
                  std::initializer_list<std::string_view> parts = {},
                  detail::Location caller = std::source_location::current()) {
  INFO("checked at " << caller.file << ":" << caller.line);
  try {
    action();
  } catch (const Error& error) {
    const std::string message = error.what();
    INFO(message);
    CHECK(error.code() == code);
    CHECK(error.file() == caller.file);
    CHECK(error.line() == line);
    for (const std::string_view part : parts) {
      INFO("looking for: " << part);
      CHECK(message.find(part) != std::string::npos);
    }
    return;
  }
  FAIL_CHECK("nothing was thrown; expected " << code);
}

}  // namespace tilewright::test
