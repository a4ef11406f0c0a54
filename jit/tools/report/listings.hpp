// The user's source and the dumps as HTML. Elements that stem from one statement have equal
// `data-at` attributes, and the page's script lights them up together.
#pragma once

#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "jit/kernel/debug/source.hpp"

namespace tilewright::detail {

/// Something to say under a line of the source.
struct Note {
  std::string file;
  int line = 0;
  std::string_view kind;  ///< "schedule", "remark" or "warning", which is also its style.
  std::string title;
  std::string text;

  bool operator==(const Note&) const = default;
};

class Listings {
 public:
  explicit Listings(const Graph& graph) : positions_(graph), main_file_(graph.where.file) {}

  /// The lines around the kernel's statements, file by file, each with its notes.
  [[nodiscard]] std::string source(const std::vector<Note>& notes) const;
  /// Every line of a dump. The first that `is_hot` picks is marked as the hot loop's.
  [[nodiscard]] std::string dump(std::string_view text,
                                 const std::function<bool(std::string_view)>& is_hot) const;
  /// The row groups and loop nests of a `schedule` dump, each once for its line.
  [[nodiscard]] std::vector<Note> schedule_notes(std::string_view schedule) const;
  /// The attributes that tie an element to a statement, after a space.
  [[nodiscard]] std::string link(Location where) const;

 private:
  /// Cuts "  ; file:line" off the end of a dump's line, if it is there, and returns it.
  [[nodiscard]] Location take_position(std::string_view& line) const;
  [[nodiscard]] std::string excerpt(const std::string& file, const std::set<int>& used,
                                    const std::vector<Note>& notes) const;

  Positions positions_;
  std::string main_file_;
};

/// Such as "softmax.cpp:12".
std::string short_position(Location where);

}  // namespace tilewright::detail
