#include "jit/kernel/debug/source.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>
#include <charconv>
#include <mutex>

#include "dsl/graph/print.hpp"
#include "jit/kernel/cache/file.hpp"
#include "runtime/core/immortal.hpp"

namespace tilewright::detail {
namespace {

constexpr off_t largest_source = 16 << 20;
constexpr std::size_t longest_quote = 160;

struct Remembered {
  std::mutex mutex;
  std::map<std::string, std::string> texts;
};

std::string remembered_text(const std::string& name) {
  auto& [mutex, texts] = immortal<Remembered>();
  const std::scoped_lock lock(mutex);
  return texts.contains(name) ? texts.at(name) : "";
}

/// Opening anything but a regular file could block, or act on a device.
std::string read_regular_file(const std::string& path) {
  struct stat facts{};
  if (stat(path.c_str(), &facts) != 0 || !S_ISREG(facts.st_mode) || facts.st_size > largest_source)
    return {};
  const File file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
  std::string text(facts.st_size, '\0');
  for (std::size_t done = 0; done < text.size();) {
    const ssize_t count = read(file.descriptor(), text.data() + done, text.size() - done);
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) return {};
    done += count;
  }
  return text;
}

/// The bytes in the first character, or 0 if it is not UTF-8 or could steer a terminal.
std::size_t printable_bytes(std::string_view text) {
  const auto first = static_cast<unsigned char>(text[0]);
  if (first < 0x80) return first >= 0x20 && first != 0x7F ? 1 : 0;
  const std::size_t size = std::countl_one(first);
  if (size < 2 || size > 4 || size > text.size()) return 0;
  unsigned code = first & (0x7FU >> size);
  for (const char letter : text.substr(1, size - 1)) {
    const auto next = static_cast<unsigned char>(letter);
    if (std::countl_one(next) != 1) return 0;
    code = (code << 6) | (next & 0x3FU);
  }
  static constexpr std::array<unsigned, 3> lowest = {0xA0, 0x800, 0x10000};
  const bool is_valid =
      code >= lowest.at(size - 2) && code <= 0x10FFFF && (code < 0xD800 || code > 0xDFFF);
  const bool moves_text = (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
  return is_valid && !moves_text ? size : 0;
}

/// A source line as the text of a one-line comment.
std::string quotation(std::string_view line) {
  line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));
  // A backslash at the end would join the next line to the comment in a preprocessor.
  line = line.substr(0, line.find_last_not_of(" \t\\") + 1);
  std::string text;
  while (!line.empty() && text.size() < longest_quote) {
    const std::size_t size = printable_bytes(line);
    if (size > 0) {
      text += line.substr(0, size);
    } else {
      text += line[0] == '\t' ? " " : fmt::format("\\x{:02x}", static_cast<unsigned char>(line[0]));
    }
    line.remove_prefix(std::max<std::size_t>(size, 1));
  }
  return line.empty() ? text : text + "...";
}

}  // namespace

std::string_view take_line(std::string_view& text) {
  const std::size_t end = text.find('\n');
  std::string_view line = text.substr(0, end);
  text.remove_prefix(end == std::string_view::npos ? text.size() : end + 1);
  if (line.ends_with('\r')) line.remove_suffix(1);
  return line;
}

void remember_source(const std::string& name, const std::string& text) {
  auto& [mutex, texts] = immortal<Remembered>();
  const std::scoped_lock lock(mutex);
  texts[name] = text;
}

std::vector<std::string> read_source(const std::string& path) {
  std::string text = remembered_text(path);
  if (text.empty()) text = read_regular_file(path);
  // A relative path is from the folder that the compiler ran in, which is often above the program.
  std::array<char, 4096> program{};
  if (!path.starts_with('/') &&
      readlink("/proc/self/exe", program.data(), program.size() - 1) > 0) {
    for (std::string folder = program.data();
         text.empty() && folder.find('/') != std::string::npos;) {
      folder.resize(folder.rfind('/'));
      text = read_regular_file(fmt::format("{}/{}", folder, path));
    }
  }
  std::vector<std::string> lines;
  for (std::string_view rest = text; !rest.empty();) lines.emplace_back(take_line(rest));
  return lines;
}

Positions::Positions(const Graph& graph) {
  const auto add = [&](Location where) {
    if (where.line > 0) lines_[where.file].insert(where.line);
  };
  add(graph.where);
  for (const Node& node : graph.nodes) add(node.where);
  for (const Buffer& buffer : graph.buffers) add(buffer.where);
}

Location Positions::at_end_of(std::string_view line) const {
  const std::string_view digits = line.substr(line.rfind(':') + 1);
  int number = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), number);
  Location found;
  for (const auto& [file, used] : lines_) {
    const Location where(file.c_str(), number);
    if (file.empty() || !used.contains(number) || !line.ends_with(print_position(where))) continue;
    if (found.line != 0) return {};
    found = where;
  }
  return found;
}

std::string quote_source(std::string_view dump, const Graph& graph, std::string_view comment) {
  const Positions positions(graph);
  std::map<std::string_view, std::vector<std::string>> sources;
  for (const auto& [file, used] : positions.by_file()) sources[file] = read_source(file);
  std::string text;
  Location last;
  while (!dump.empty()) {
    const std::string_view line = take_line(dump);
    const std::string_view indent = line.substr(0, line.find_first_not_of(" \t"));
    // Code is indented. A heading stays the first line of its dump.
    const Location where = indent.empty() ? Location() : positions.at_end_of(line);
    if (where.line != 0 && (where.line != last.line || where.file != last.file)) {
      last = where;
      const std::vector<std::string>& source = sources.at(where.file);
      const std::string quote =
          where.line <= std::ssize(source) ? quotation(source[where.line - 1]) : "";
      const std::string_view path = where.file;
      if (!quote.empty()) {
        text += fmt::format("{}{} {}:{}: {}\n", indent, comment,
                            one_line(path.substr(path.rfind('/') + 1)), where.line, quote);
      }
    }
    text.append(line).push_back('\n');
  }
  return text;
}

}  // namespace tilewright::detail
