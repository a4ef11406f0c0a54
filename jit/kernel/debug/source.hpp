// The user's source, for dumps and the report.
#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "dsl/graph/graph.hpp"

namespace tilewright::detail {

/// Returns the first line of `text`, without its ending, and drops it from `text`.
std::string_view take_line(std::string_view& text);

/// The lines of a file, named as the C++ compiler named it. There are none unless it is a readable
/// regular file of at most 16 MiB.
std::vector<std::string> read_source(const std::string& path);
/// Has `read_source` give `text` for `name`, for source that was compiled from no file.
void remember_source(const std::string& name, const std::string& text);

/// The lines that a kernel's statements are on.
class Positions {
 public:
  explicit Positions(const Graph& graph);

  using Lines = std::map<std::string, std::set<int>>;
  [[nodiscard]] const Lines& by_file() const { return lines_; }
  /// The statement whose "  ; file:line" ends a dump's line. Its `line` is 0 if there is none, or
  /// if two files have that name and line.
  [[nodiscard]] Location at_end_of(std::string_view line) const;

 private:
  Lines lines_;
};

/// The dump with "COMMENT file:line: source text" above each run of lines from one statement.
std::string quote_source(std::string_view dump, const Graph& graph, std::string_view comment);

}  // namespace tilewright::detail
