// Reading the text files of a model folder, with errors that name the file.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include <nlohmann/json.hpp>

#include <tilewright/error.hpp>

namespace gpt2 {

/// Throws "bad-file", giving the path and then `problem`.
[[noreturn]] void bad_file(const std::filesystem::path& path, std::string_view problem);

/// The whole of a text file, less any byte-order mark.
std::string read_text(const std::filesystem::path& path);

/// Gives the file's JSON object to `use`. JSON errors, those from `use` too, become "bad-file".
template <class Use>
auto with_json(const std::filesystem::path& path, const Use& use) {
  try {
    const nlohmann::json document = nlohmann::json::parse(read_text(path));
    if (!document.is_object()) bad_file(path, "it does not hold a JSON object");
    return use(document);
  } catch (const nlohmann::json::exception& error) {
    bad_file(path, error.what());
  }
}

}  // namespace gpt2
