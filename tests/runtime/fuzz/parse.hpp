// What each fuzz target demands of a parser.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <string_view>

#include "runtime/files/formats.hpp"

namespace tilewright::test {

/// `read` parses the file and copies out every element, where ASan sees any that lie outside it.
/// The only way that it may fail is one line of "bad-file".
template <class Read>
int fuzz_parser(const std::uint8_t* data, std::size_t size, const Read& read) {
  try {
    read(detail::FileBytes{{reinterpret_cast<const char*>(data), size}, nullptr, "input", {}});
  } catch (const Error& error) {
    const bool one_line = std::string_view(error.what()).find('\n') == std::string_view::npos;
    if (error.code() != "bad-file" || !one_line) std::abort();
  }
  return 0;
}

}  // namespace tilewright::test
