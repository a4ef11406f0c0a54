// Capturing what a call prints.
#pragma once

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <functional>
#include <string>

#include <tilewright/error.hpp>

#include "tests/support/catch.hpp"

namespace tilewright::test {

/// What `action` writes to `stream`, followed by any Error that it throws.
inline std::string output_of(const std::function<void()>& action, std::FILE* stream = stdout) {
  std::fflush(stream);
  std::FILE* file = std::tmpfile();
  const int saved = dup(fileno(stream));
  REQUIRE((file != nullptr && saved >= 0));
  dup2(fileno(file), fileno(stream));
  const auto restore = [&] {
    std::fflush(stream);
    dup2(saved, fileno(stream));
    close(saved);
  };
  try {
    action();
  } catch (const Error& error) {
    std::fputs(error.what(), stream);
  }
  restore();
  std::string text(4096, '\0');
  text.resize(std::max<ssize_t>(pread(fileno(file), text.data(), text.size(), 0), 0));
  std::fclose(file);
  return text;
}

}  // namespace tilewright::test
