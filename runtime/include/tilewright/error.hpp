// The one exception type.
#pragma once

#include <source_location>
#include <stdexcept>
#include <string>
#include <string_view>

namespace tilewright {
namespace detail {

/// A statement in the user's program. `file` has static storage.
struct Location {
  const char* file = "";
  int line = 0;

  constexpr Location() = default;
  constexpr Location(const char* path, int number) : file(path), line(number) {}
  constexpr Location(const std::source_location& where)  // NOLINT(*-explicit-*)
      : file(where.file_name()), line(static_cast<int>(where.line())) {}
};

}  // namespace detail

/// A mistake in a kernel or a call. `what()` reads "file:line: code: message".
class Error : public std::runtime_error {
 public:
  /// Blames the caller's line, unless given another.
  Error(std::string_view code, std::string_view message,
        detail::Location where = std::source_location::current());

  /// The stable name of the mistake, such as "partition-limit".
  [[nodiscard]] const std::string& code() const noexcept { return code_; }
  /// The file of the statement at fault.
  [[nodiscard]] const std::string& file() const noexcept { return file_; }
  /// The line of the statement at fault.
  [[nodiscard]] int line() const noexcept { return line_; }

 private:
  std::string code_;
  std::string file_;
  int line_;
};

namespace detail {
/// Throws "internal-error", with a message that says the fault is Tilewright's.
[[noreturn]] void internal_error(std::string_view message,
                                 Location where = std::source_location::current());
}  // namespace detail

}  // namespace tilewright
