#include "jit/tools/driver/messages.hpp"

#include <fmt/core.h>

#include <cstdio>

#include <tilewright/error.hpp>

namespace tilewright::detail {

void say(std::string_view kind, std::string_view text) {
  std::string line = fmt::format("{}: ", kind);
  for (const char c : text) {
    const bool is_control = static_cast<unsigned char>(c) < ' ' || c == '\x7F';
    line += is_control ? ' ' : c;
  }
  std::fputs((line + '\n').c_str(), stderr);
}

std::string describe(const std::exception& failure) {
  const std::string_view what = failure.what();
  const auto* error = dynamic_cast<const Error*>(&failure);
  if (error == nullptr || error->code() == "internal-error") return std::string(what);
  std::string_view our_folder = std::source_location::current().file_name();
  our_folder = our_folder.substr(0, our_folder.rfind("driver/"));
  if (!error->file().starts_with(our_folder)) return std::string(what);
  return std::string(what.substr(what.find(error->code() + ": ")));
}

void refuse(std::string_view message) { throw Error("bad-argument", message); }

}  // namespace tilewright::detail
