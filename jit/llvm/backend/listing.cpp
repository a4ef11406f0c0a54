#include "jit/llvm/backend/listing.hpp"

#include <algorithm>
#include <charconv>
#include <map>
#include <utility>

#include "dsl/graph/print.hpp"

namespace tilewright::detail {
namespace {

std::string_view trim_left(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(" \t"), text.size()));
}

/// Removes `word` and the space after it from the front of `text`, if they are there.
bool take_word(std::string_view& text, std::string_view word) {
  const std::string_view rest = text.substr(std::min(word.size(), text.size()));
  if (!text.starts_with(word) || trim_left(rest).size() == rest.size()) return false;
  text = trim_left(rest);
  return true;
}

int take_number(std::string_view& text) {
  int number = 0;
  const char* end = std::from_chars(text.data(), text.data() + text.size(), number).ptr;
  text = trim_left(text.substr(end - text.data()));
  return number;
}

/// The last quoted string, with its escapes undone.
std::string last_string(std::string_view text) {
  std::string result;
  bool inside = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '"') {
      inside = !inside;
      if (inside) result.clear();
    } else if (inside && text[i] == '\\' && i + 1 < text.size()) {
      unsigned code = static_cast<unsigned char>(text[i + 1]);
      const std::string_view digits = text.substr(i + 1, 3);
      const char* end = std::from_chars(digits.data(), digits.data() + digits.size(), code, 8).ptr;
      i += std::max<std::size_t>(end - digits.data(), 1);
      result += static_cast<char>(code);
    } else if (inside) {
      result += text[i];
    }
  }
  return result;
}

class Listing {
 public:
  explicit Listing(std::string_view comment) : comment_(comment) {}

  void add(std::string_view line) {
    const std::string_view code = trim_left(line);
    if (follow_directive(code) || in_debug_section_) return;
    if (code.starts_with(".cfi_") || code.starts_with(".Ltmp") || code.starts_with(".Lfunc_begin"))
      return;
    // LLVM puts a function's constants above it, where they would push the code off the screen.
    std::string& text = in_constants_ ? constants_ : text_;
    text += line;
    const bool instruction =
        line.starts_with('\t') && !code.empty() && code[0] != '.' && !code.starts_with(comment_);
    if (instruction && !position_.empty()) {
      if (code.find(comment_) == std::string_view::npos) text.append("  ").append(comment_);
      text += position_;
    }
    text += '\n';
  }

  std::string take() { return text_ + constants_; }

 private:
  /// Returns whether the line has nothing left to show.
  bool follow_directive(std::string_view code) {
    if (take_word(code, ".file")) {
      const int number = take_number(code);
      files_[number] = last_string(code);
      return true;
    }
    if (take_word(code, ".loc")) {
      const std::string& file = files_[take_number(code)];
      const int line = take_number(code);
      position_ = line > 0 ? print_position({file.c_str(), line}) : "";
      return true;
    }
    if (code.starts_with(".Lfunc_end")) position_.clear();
    if (take_word(code, ".section") || code == ".text") {
      in_debug_section_ = code.starts_with(".debug");
      in_constants_ = code.starts_with(".rodata");
    }
    return false;
  }

  std::string_view comment_;
  std::map<int, std::string> files_;
  std::string position_;
  std::string text_;
  std::string constants_;
  bool in_debug_section_ = false;
  bool in_constants_ = false;
};

}  // namespace

std::string tidy_listing(std::string_view assembly, std::string_view comment) {
  Listing listing(comment);
  while (!assembly.empty()) {
    const std::size_t end = std::min(assembly.find('\n'), assembly.size());
    listing.add(assembly.substr(0, end));
    assembly.remove_prefix(std::min(end + 1, assembly.size()));
  }
  return listing.take();
}

}  // namespace tilewright::detail
