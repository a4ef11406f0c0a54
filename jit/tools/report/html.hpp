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

}  // namespace tilewright::detail
