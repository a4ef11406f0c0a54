#include "jit/tools/report/listings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "dsl/graph/print.hpp"
#include "jit/tools/report/html.hpp"

namespace tilewright::detail {
namespace {

constexpr int context_lines = 3;

std::string_view base_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

bool is_near(const std::set<int>& used, int line) {
  const auto next = used.lower_bound(line - context_lines);
  return next != used.end() && *next <= line + context_lines;
}

std::string_view trimmed(std::string_view line) {
  return line.substr(std::min(line.find_first_not_of(" \t"), line.size()));
}

/// A line of a listing. The style sheet wraps it under its own indentation.
std::string row(std::string_view attributes, int number, std::string_view text) {
  return fmt::format("<div{} style=\"--in:{}\"><i>{}</i>{}</div>\n", attributes,
                     text.size() - trimmed(text).size(), number > 0 ? std::to_string(number) : "",
                     escape(text));
}

}  // namespace

std::string short_position(Location where) {
  return fmt::format("{}:{}", base_name(where.file), where.line);
}

std::string Listings::link(Location where) const {
  const Positions::Lines& lines = positions_.by_file();
  const auto file = lines.find(where.file);
  if (file == lines.end() || !file->second.contains(where.line)) return "";
  return fmt::format(R"( data-at="{}:{}")", std::distance(lines.begin(), file), where.line);
}

std::string Listings::source(const std::vector<Note>& notes) const {
  std::string html;
  for (const auto& [file, used] : positions_.by_file()) {
    html.insert(file == main_file_ ? 0 : html.size(), excerpt(file, used, notes));
  }
  return html;
}

std::string Listings::excerpt(const std::string& file, const std::set<int>& used,
                              const std::vector<Note>& notes) const {
  const std::vector<std::string> lines = read_source(file);
  std::string html = fmt::format("<div class=\"file\" title=\"{}\">{}</div>\n", escape(file),
                                 escape(base_name(file)));
  const auto add = [&](int number, std::string_view text) {
    html += row(link({file.c_str(), number}), number, text);
    for (const Note& note : notes) {
      if (note.line != number || note.file != file) continue;
      html += fmt::format("<p class=\"note {}\"><b>{}</b> {}</p>\n", note.kind, escape(note.title),
                          escape(note.text));
    }
  };
  if (std::ssize(lines) < *used.rbegin()) {
    for (const int number : used) add(number, "(the source is missing or has changed)");
    return html;
  }
  bool after_gap = false;
  for (int number = 1; number <= std::ssize(lines); ++number) {
    const bool shown = is_near(used, number);
    if (shown && after_gap && number > *used.begin()) html += "<div class=\"gap\">&#x22EF;</div>\n";
    if (shown) add(number, lines[number - 1]);
    after_gap = !shown;
  }
  return html;
}

Location Listings::take_position(std::string_view& line) const {
  const Location where = positions_.at_end_of(line);
  if (where.line == 0) return where;
  line.remove_suffix(print_position(where).size());
  // In assembly the position stands in a comment of its own.
  for (const std::string_view comment : {" #", " //"}) {
    if (line.ends_with(comment)) line.remove_suffix(comment.size());
  }
  return where;
}

std::string Listings::dump(std::string_view text,
                           const std::function<bool(std::string_view)>& is_hot) const {
  std::string html;
  bool is_found = false;
  while (!text.empty()) {
    std::string_view line = take_line(text);
    const Location where = take_position(line);
    const bool marks = !is_found && is_hot(trimmed(line));
    is_found = is_found || marks;
    html += row(link(where) + (marks ? R"( class="hot")" : ""), where.line, line);
  }
  return html;
}

std::vector<Note> Listings::schedule_notes(std::string_view schedule) const {
  std::vector<Note> notes;
  while (!schedule.empty()) {
    std::string_view line = trimmed(take_line(schedule));
    const Location where = take_position(line);
    if (!line.starts_with("row group") && !line.starts_with("nest") && !line.starts_with("stage"))
      continue;
    Note note{where.file, where.line, "schedule", "schedule", std::string(line)};
    if (std::ranges::find(notes, note) == notes.end()) notes.push_back(std::move(note));
  }
  return notes;
}

}  // namespace tilewright::detail
