// Reading a small file whole.
#pragma once

#include <array>
#include <cerrno>
#include <cstdio>
#include <string>
#include <system_error>

namespace tilewright::detail {

struct TextFile {
  std::string text;
  std::error_code error;  ///< Set if the text is not all there.
};

/// A file of more than `limit` bytes is an error.
inline TextFile read_text_file(const std::string& path, std::size_t limit = 16 << 20) {
  std::FILE* stream = std::fopen(path.c_str(), "rbe");
  if (stream == nullptr) return {"", {errno, std::generic_category()}};
  TextFile file;
  std::array<char, 4096> buffer{};
  while (!file.error && std::feof(stream) == 0) {
    const std::size_t count = std::fread(buffer.data(), 1, buffer.size(), stream);
    if (std::ferror(stream) != 0) file.error = {errno, std::generic_category()};
    file.text.append(buffer.data(), count);
    if (file.text.size() > limit) file.error = std::make_error_code(std::errc::file_too_large);
  }
  std::fclose(stream);
  return file;
}

}  // namespace tilewright::detail
