// What the programs that generate text do alike. Text goes to standard output, and all else to
// standard error.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

#include "vocabulary.hpp"

namespace common {

using Clock = std::chrono::steady_clock;
double seconds_since(Clock::time_point start);

/// Writes to standard output at once, and throws if that fails.
void write_text(const std::string& text);
void show_ids(const char* label, const std::vector<Token>& tokens);
void show_rate(const char* label, std::int64_t tokens, double seconds);

/// Throws, with what to change, unless a prompt and so many more tokens fit in the context.
void check_room(std::int64_t prompt, std::int64_t more, std::int64_t context);

/// Gives the status of `run`. If that throws, prints the cause in one line and gives 1.
int guarded_main(const char* program, int (*run)(int, char**), int argc, char** argv);

}  // namespace common
