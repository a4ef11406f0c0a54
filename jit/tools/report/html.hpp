// Putting text in a page.
#pragma once

#include <string>
#include <string_view>

namespace tilewright::detail {

/// Safe between tags and inside a quoted attribute.
inline std::string escape(std::string_view text) {
  std::string html;
  for (const char c : text) {
    switch (c) {
      case '&': html += "&amp;"; break;
      case '<': html += "&lt;"; break;
      case '>': html += "&gt;"; break;
      case '"': html += "&quot;"; break;
      case '\'': html += "&#39;"; break;
      case '\0': html += "&#xFFFD;"; break;
      default: html += c;
    }
  }
  return html;
}

/// Returns the first line of `text`, without its ending, and drops it from `text`.
inline std::string_view take_line(std::string_view& text) {
  const std::size_t end = text.find('\n');
  std::string_view line = text.substr(0, end);
  text.remove_prefix(end == std::string_view::npos ? text.size() : end + 1);
  if (line.ends_with('\r')) line.remove_suffix(1);
  return line;
}

}  // namespace tilewright::detail
