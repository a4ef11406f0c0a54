#include "jit/tools/module/diagnostics.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <optional>

#include "jit/kernel/debug/source.hpp"

namespace tilewright::detail {
namespace {

constexpr std::size_t most_lines = 60;

/// A line of the form "file:line:column: text".
struct Diagnostic {
  std::string file;
  int line = 0;
  std::string_view text;
};

std::optional<Diagnostic> parse(std::string_view line) {
  // Quoted source is indented, and an include stack starts in words.
  if (line.starts_with(' ') || line.starts_with("In file included from ")) return std::nullopt;
  const char* end = line.data() + line.size();
  // A path may have colons of its own.
  for (auto colon = line.find(':'); colon != line.npos; colon = line.find(':', colon + 1)) {
    int number = 0;
    const auto [after, error] = std::from_chars(line.data() + colon + 1, end, number);
    std::string_view rest(after, end);
    if (error != std::errc() || !rest.starts_with(':')) continue;
    rest.remove_prefix(std::min(rest.find_first_not_of(":0123456789"), rest.size()));
    if (!rest.starts_with(' ')) continue;
    rest.remove_prefix(std::min(rest.find_first_not_of(' '), rest.size()));
    return Diagnostic{std::string(line.substr(0, colon)), number, rest};
  }
  return std::nullopt;
}

bool is_error(const Diagnostic& diagnostic) {
  return diagnostic.text.starts_with("error: ") || diagnostic.text.starts_with("fatal error: ");
}

/// GCC lists what led to an error before it, and Clang in the notes after it.
const Diagnostic* first_of_users(const std::vector<Diagnostic>& all, std::size_t error,
                                 const auto& is_users) {
  if (is_users(all[error])) return &all[error];
  std::size_t first = error;
  while (first > 0 && !all[first - 1].text.starts_with("warning: ") &&
         !all[first - 1].text.starts_with("note: ")) {
    --first;
  }
  const auto found = std::find_if(all.begin() + first, all.end(), is_users);
  return found == all.end() ? nullptr : &*found;
}

std::string shortened(const std::vector<std::string_view>& lines) {
  std::string text;
  for (std::size_t i = 0; i < std::min(lines.size(), most_lines); ++i)
    text.append("\n").append(lines[i]);
  if (lines.size() > most_lines)
    text += fmt::format("\n({} more lines)", lines.size() - most_lines);
  return text;
}

}  // namespace

Error compile_error(const std::string& source, std::string_view output,
                    const std::vector<std::string>& own_headers, Location where) {
  std::vector<std::string_view> lines;
  std::vector<Diagnostic> all;
  while (!output.empty()) {
    lines.push_back(take_line(output));
    if (auto diagnostic = parse(lines.back())) all.push_back(std::move(*diagnostic));
  }
  const auto is_users = [&](const Diagnostic& diagnostic) {
    const std::string& file = diagnostic.file;
    const bool is_systems =
        file.starts_with("/usr/") || file.find("/include/c++/") != std::string::npos;
    return file == source || (!is_systems && std::ranges::count(own_headers, file) == 0);
  };
  const auto error = std::ranges::find_if(all, is_error);
  if (error != all.end()) {
    if (const Diagnostic* blamed = first_of_users(all, error - all.begin(), is_users)) {
      const std::string_view fault = error->text.substr(error->text.find(": ") + 2);
      return {"compile-error",
              std::string(fault) + shortened(lines),
              {blamed->file.c_str(), blamed->line}};
    }
  }
  return {"compile-error", fmt::format("'{}' does not build{}", source, shortened(lines)), where};
}

}  // namespace tilewright::detail
