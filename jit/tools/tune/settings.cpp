#include <tilewright/settings.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace tilewright {

Settings::Settings(const std::vector<Setting>& declared, detail::Location where) {
  for (const Setting& setting : declared) {
    const auto has_name = [&](const auto& other) { return other.first == setting.name; };
    if (setting.name.empty() || setting.name.find('=') != std::string::npos ||
        std::ranges::any_of(values_, has_name)) {
      throw Error("bad-argument",
                  fmt::format("'{}' cannot name a setting: each needs a name of its own, with no "
                              "'=' in it",
                              setting.name),
                  where);
    }
    values_.emplace_back(setting.name, 0);
    for (const double candidate : setting.candidates) set(setting.name, candidate, where);
    set(setting.name, setting.value, where);
  }
}

std::int64_t Settings::integer(std::string_view name, detail::Location where) const {
  constexpr double largest_exact = 0x1p53;
  const double value = real(name, where);
  if (value != std::trunc(value) || std::abs(value) > largest_exact) {
    throw Error(
        "bad-argument",
        fmt::format("setting '{}' is {}, and must be a whole number within 2^53", name, value),
        where);
  }
  return static_cast<std::int64_t>(value);
}

double Settings::real(std::string_view name, detail::Location where) const {
  return values_[find(name, where)].second;
}

bool Settings::flag(std::string_view name, detail::Location where) const {
  const double value = real(name, where);
  if (value != 0 && value != 1) {
    throw Error("bad-argument", fmt::format("setting '{}' is {}, and must be 0 or 1", name, value),
                where);
  }
  return value == 1;
}

void Settings::set(std::string_view name, double value, detail::Location where) {
  const std::size_t position = find(name, where);
  if (!std::isfinite(value)) {
    throw Error("bad-argument", fmt::format("setting '{}' is {}, and must be finite", name, value),
                where);
  }
  values_[position].second = value;
}

std::size_t Settings::find(std::string_view name, detail::Location where) const {
  for (std::size_t i = 0; i < values_.size(); ++i) {
    if (values_[i].first == name) return i;
  }
  throw Error("bad-argument",
              fmt::format("there is no setting '{}'; the kernel has {}", name,
                          values_.empty() ? "none" : to_string(*this)),
              where);
}

std::string to_string(const Settings& settings) {
  std::string text;
  for (const auto& [name, value] : settings.values()) {
    text += fmt::format("{}{}={}", text.empty() ? "" : " ", name, value);
  }
  return text;
}

}  // namespace tilewright
