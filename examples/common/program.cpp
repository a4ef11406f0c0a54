#include "program.hpp"

#include <cstdio>
#include <exception>
#include <stdexcept>

#include <fmt/core.h>

#include <tilewright/error.hpp>

namespace common {

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

void write_text(const std::string& text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw std::runtime_error("cannot write to standard output");
  }
}

void show_ids(const char* label, const std::vector<Token>& tokens) {
  fmt::print(stderr, "{} ids:", label);
  for (const Token token : tokens) fmt::print(stderr, " {}", token);
  fmt::print(stderr, "\n");
}

void show_rate(const char* label, std::int64_t tokens, double seconds) {
  fmt::print(stderr, "{}: {} tokens in {:.3f} s, {:.1f} tokens/s\n", label, tokens, seconds,
             static_cast<double>(tokens) / seconds);
}

void check_room(std::int64_t prompt, std::int64_t more, std::int64_t context) {
  if (prompt > context) {
    throw std::runtime_error(fmt::format(
        "the prompt has {} tokens, past the model's context length of {}", prompt, context));
  }
  // The last new token is printed and never fed, so it needs no position.
  const std::int64_t room = context - prompt + 1;
  if (more > room) {
    throw std::runtime_error(
        fmt::format("a prompt of {} tokens and {} more go past the model's context length of {}: "
                    "pass --tokens {} or fewer",
                    prompt, more, context, room));
  }
}

int guarded_main(const char* program, int (*run)(int, char**), int argc, char** argv) {
  const char* const format = "%s: %s\n";
  try {
    return run(argc, argv);
  } catch (const tilewright::Error& error) {
    // The message starts with a line of this program's source, which is no help to its user.
    const std::size_t code = std::string_view(error.what()).find(": " + error.code() + ": ");
    std::fprintf(stderr, format, program,
                 error.what() + (code == std::string_view::npos ? 0 : code + 2));
  } catch (const std::exception& error) {
    std::fprintf(stderr, format, program, error.what());
  }
  return 1;
}

}  // namespace common
