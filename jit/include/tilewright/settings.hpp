// Named numbers that choose among the forms of a kernel.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <tilewright/error.hpp>

namespace tilewright {

/// Declares a setting: `{"causal", 0}`, or `{"rows", 128, {32, 64, 128}}` for one to tune.
struct Setting {
  std::string name;                  ///< As `--set name=value` spells it.
  double value = 0;                  ///< The default. A switch is 0 or 1.
  std::vector<double> candidates{};  ///< What tuning tries. They must all give the same result.
};

/// The values of declared settings. A name that was not declared throws "bad-argument".
class Settings {
 public:
  /// No settings.
  Settings() = default;
  /// The defaults.
  explicit Settings(const std::vector<Setting>& declared,
                    detail::Location where = std::source_location::current());

  /// A whole number, such as a tile size. A fraction throws "bad-argument".
  [[nodiscard]] std::int64_t integer(
      std::string_view name, detail::Location where = std::source_location::current()) const;
  /// Any number.
  [[nodiscard]] double real(std::string_view name,
                            detail::Location where = std::source_location::current()) const;
  /// A switch. A value other than 0 or 1 throws "bad-argument".
  [[nodiscard]] bool flag(std::string_view name,
                          detail::Location where = std::source_location::current()) const;
  /// Changes a value.
  void set(std::string_view name, double value,
           detail::Location where = std::source_location::current());

  /// Each name with its value, in the order declared.
  [[nodiscard]] const std::vector<std::pair<std::string, double>>& values() const {
    return values_;
  }
  /// Compares names and values.
  bool operator==(const Settings&) const = default;

 private:
  [[nodiscard]] std::size_t find(std::string_view name, detail::Location where) const;

  std::vector<std::pair<std::string, double>> values_;
};

/// Such as "rows=64 columns=512".
std::string to_string(const Settings& settings);

}  // namespace tilewright
