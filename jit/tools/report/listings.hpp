// The user's source and the dumps as HTML. Elements that stem from one statement have equal
// `data-at` attributes, and the page's script lights them up together.
#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>

#include "dsl/graph/graph.hpp"

namespace tilewright::detail {

class Listings {
 public:
  explicit Listings(const Graph& graph);

  /// The lines around the kernel's statements, file by file.
  [[nodiscard]] std::string source() const;
  /// Every line of a dump.
  [[nodiscard]] std::string dump(std::string_view text) const;
  /// The attributes that tie an element to a statement, after a space.
  [[nodiscard]] std::string link(Location where) const;

 private:
  /// Cuts "  ; file:line" off the end of a dump's line, if it is there, and returns it.
  [[nodiscard]] Location take_position(std::string_view& line) const;
  [[nodiscard]] std::string excerpt(const std::string& file, const std::set<int>& used) const;

  std::map<std::string, std::set<int>> lines_;  ///< The lines of each file that the graph names.
  std::string main_file_;
};

/// Such as "softmax.cpp:12".
std::string short_position(Location where);

}  // namespace tilewright::detail
