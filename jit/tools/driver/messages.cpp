#include "jit/tools/driver/messages.hpp"

#include <fmt/core.h>

#include <cstdio>

#include <tilewright/error.hpp>

#include "jit/kernel/debug/source.hpp"

namespace tilewright::detail {

namespace {

void write_line(std::string line) {
  for (char& c : line) {
    if (static_cast<unsigned char>(c) < ' ' || c == '\x7F') c = ' ';
  }
  std::fputs((line + '\n').c_str(), stderr);
}

/// The exception's message. It starts with a position only if that is in the user's code.
std::string describe(const std::exception& failure) {
  const std::string_view what = failure.what();
  const auto* error = dynamic_cast<const Error*>(&failure);
  if (error == nullptr || error->code() == "internal-error") return std::string(what);
  std::string_view our_folder = std::source_location::current().file_name();
  our_folder = our_folder.substr(0, our_folder.rfind("driver/"));
  if (!error->file().starts_with(our_folder)) return std::string(what);
  return std::string(what.substr(what.find(error->code() + ": ")));
}

}  // namespace

void say(std::string_view kind, std::string_view text) {
  write_line(fmt::format("{}: {}", kind, text));
}

void say_failure(const std::exception& failure) {
  const std::string text = describe(failure);
  const auto* error = dynamic_cast<const Error*>(&failure);
  if (error == nullptr || error->code() != "compile-error") {
    say("error", text);
    return;
  }
  std::string_view rest = text;
  say("error", take_line(rest));
  while (!rest.empty()) write_line(std::string(take_line(rest)));
}

void refuse(std::string_view message) { throw Error("bad-argument", message); }

}  // namespace tilewright::detail
