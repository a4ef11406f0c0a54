#include "jit/tools/report/listings.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <iterator>
#include <vector>

#include "dsl/graph/print.hpp"
#include "jit/tools/report/html.hpp"
#include "jit/tools/tune/text_file.hpp"

namespace tilewright::detail {
namespace {

constexpr int context_lines = 3;

std::string_view base_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

// A relative path is from the folder that the compiler ran in, which is often above the program.
TextFile read_source(const std::string& path) {
  TextFile file = read_text_file(path);
  std::array<char, 4096> program{};
  if (path.starts_with('/') ||
      ::readlink("/proc/self/exe", program.data(), program.size() - 1) < 0) {
    return file;
  }
  std::string folder = program.data();
  while (file.error && folder.find('/') != std::string::npos) {
    folder.resize(folder.rfind('/'));
    file = read_text_file(fmt::format("{}/{}", folder, path));
  }
  return file;
}

std::vector<std::string_view> lines_of(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) lines.push_back(take_line(text));
  return lines;
}

bool is_near(const std::set<int>& used, int line) {
  const auto next = used.lower_bound(line - context_lines);
  return next != used.end() && *next <= line + context_lines;
}

std::string_view trimmed(std::string_view line) {
  return line.substr(std::min(line.find_first_not_of(' '), line.size()));
}

}  // namespace

std::string short_position(Location where) {
  return fmt::format("{}:{}", base_name(where.file), where.line);
}

Listings::Listings(const Graph& graph) : main_file_(graph.where.file) {
  const auto add = [&](Location where) {
    if (where.line > 0) lines_[where.file].insert(where.line);
  };
  add(graph.where);
  for (const Node& node : graph.nodes) add(node.where);
  for (const Buffer& buffer : graph.buffers) add(buffer.where);
}

std::string Listings::link(Location where) const {
  const auto file = lines_.find(where.file);
  if (file == lines_.end() || !file->second.contains(where.line)) return "";
  return fmt::format(R"( data-at="{}:{}")", std::distance(lines_.begin(), file), where.line);
}

std::string Listings::source() const {
  std::string html;
  for (const auto& [file, used] : lines_) {
    html.insert(file == main_file_ ? 0 : html.size(), excerpt(file, used));
  }
  return html;
}

std::string Listings::excerpt(const std::string& file, const std::set<int>& used) const {
  const TextFile source = read_source(file);
  const std::vector<std::string_view> lines = lines_of(source.text);
  const auto row = [&](int number, std::string_view text) {
    return fmt::format("<div{}><i>{}</i>{}</div>\n", link({file.c_str(), number}), number,
                       escape(text));
  };
  std::string html = fmt::format("<div class=\"file\" title=\"{}\">{}</div>\n", escape(file),
                                 escape(base_name(file)));
  if (source.error || std::ssize(lines) < *used.rbegin()) {
    for (const int number : used) html += row(number, "(the source is missing or has changed)");
    return html;
  }
  bool after_gap = false;
  for (int number = 1; number <= std::ssize(lines); ++number) {
    const bool shown = is_near(used, number);
    if (shown && after_gap && number > *used.begin()) html += "<div class=\"gap\">&#x22EF;</div>\n";
    if (shown) html += row(number, lines[number - 1]);
    after_gap = !shown;
  }
  return html;
}

Location Listings::take_position(std::string_view& line) const {
  const std::string_view digits = line.substr(line.rfind(':') + 1);
  int number = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), number);
  for (const auto& [file, used] : lines_) {
    if (!used.contains(number)) continue;
    const Location where(file.c_str(), number);
    const std::string position = print_position(where);
    if (!line.ends_with(position)) continue;
    line.remove_suffix(position.size());
    // In assembly the position stands in a comment of its own.
    for (const std::string_view comment : {" #", " //"}) {
      if (line.ends_with(comment)) line.remove_suffix(comment.size());
    }
    return where;
  }
  return {};
}

std::string Listings::dump(std::string_view text) const {
  std::string html;
  for (std::string_view line : lines_of(text)) {
    const Location where = take_position(line);
    html += fmt::format("<div{}><i>{}</i>{}</div>\n", link(where),
                        where.line > 0 ? std::to_string(where.line) : "", escape(line));
  }
  return html;
}

}  // namespace tilewright::detail
