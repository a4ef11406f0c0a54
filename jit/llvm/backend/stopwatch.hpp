// Times the steps of a compilation.
#pragma once

#include <chrono>
#include <utility>
#include <vector>

#include <tilewright/compiled.hpp>

namespace tilewright::detail {

class Stopwatch {
 public:
  /// Ends the step that began at the last lap.
  void lap(const char* name) {
    const auto now = std::chrono::steady_clock::now();
    laps_.push_back({name, std::chrono::duration<double>(now - std::exchange(last_, now)).count()});
  }
  [[nodiscard]] const std::vector<PassTime>& laps() const { return laps_; }

 private:
  std::chrono::steady_clock::time_point last_ = std::chrono::steady_clock::now();
  std::vector<PassTime> laps_;
};

}  // namespace tilewright::detail
