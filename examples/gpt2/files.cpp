#include "files.hpp"

#include <fstream>

namespace gpt2 {

void bad_file(const std::filesystem::path& path, std::string_view problem) {
  throw tilewright::Error("bad-file", path.string() + ": " + std::string(problem));
}

std::string read_text(const std::filesystem::path& path) {
  constexpr std::uintmax_t largest = 100'000'000;
  std::error_code failure;
  const std::uintmax_t size = std::filesystem::file_size(path, failure);
  if (failure) bad_file(path, failure.message());
  if (size > largest) bad_file(path, "it is over 100 MB, too large to be part of a GPT-2 folder");

  std::string text(size, '\0');
  std::ifstream file(path, std::ios::binary);
  if (!file.read(text.data(), static_cast<std::streamsize>(size))) {
    bad_file(path, "it cannot be read");
  }
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  return text;
}

}  // namespace gpt2
