#include "jit/kernel/environment.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>

#include <fmt/core.h>

#include "jit/kernel/names.hpp"

namespace tilewright::detail {
namespace {

void require(bool understood, const char* name, std::string_view choices, Location where) {
  if (understood || environment(name).empty()) return;
  throw Error("bad-argument",
              fmt::format("{} is '{}', but must be {}", name, environment(name), choices), where);
}

std::optional<Isa> chosen_isa() { return find_named(all_isas, environment("TILEWRIGHT_ISA")); }

std::optional<Engine> chosen_engine() {
  return find_named(all_engines, environment("TILEWRIGHT_ENGINE"));
}

}  // namespace

std::string_view environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

bool is_switched_on(const char* name) {
  const std::string_view value = environment(name);
  return std::ranges::none_of(std::array{"", "0", "off", "no", "false"},
                              [&](const char* off) { return spells(value, off); });
}

std::optional<int> environment_number(const char* name) {
  const std::string_view text = environment(name);
  int number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size() || number < 0) return std::nullopt;
  return number;
}

void check_environment(Location where) {
  require(chosen_isa().has_value(), "TILEWRIGHT_ISA", "native, avx512, avx2, baseline or neon",
          where);
  require(chosen_engine().has_value(), "TILEWRIGHT_ENGINE", "jit or interpreter", where);
  for (const char* name : {"TILEWRIGHT_THREADS", "TILEWRIGHT_CACHE_MB"}) {
    require(environment_number(name).has_value(), name, "a whole number, 0 or more", where);
  }
}

Isa default_isa() noexcept { return chosen_isa().value_or(Isa::native); }

Engine default_engine() noexcept { return chosen_engine().value_or(Engine::jit); }

int default_threads() noexcept { return environment_number("TILEWRIGHT_THREADS").value_or(0); }

}  // namespace tilewright::detail
