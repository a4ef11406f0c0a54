#include <fmt/core.h>

#include <tilewright/error.hpp>

namespace tilewright {

Error::Error(std::string_view code, std::string_view message, detail::Location where)
    : std::runtime_error(fmt::format("{}:{}: {}: {}", where.file, where.line, code, message)),
      code_(code),
      file_(where.file),
      line_(where.line) {}

void detail::internal_error(std::string_view message, Location where) {
  throw Error("internal-error",
              fmt::format("{}. This is a fault in Tilewright, not in your kernel; please report it",
                          message),
              where);
}

}  // namespace tilewright
