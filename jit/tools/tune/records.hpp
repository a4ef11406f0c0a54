// The JSON file of tuning winners. Every failure is a "bad-file" error, and changes nothing.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <tilewright/autotune.hpp>

namespace tilewright::detail {

/// The record of one kernel, CPU, options, argument shapes and untuned settings in one file.
class TuningRecord {
 public:
  /// `call` is what the defaults of `declared` make.
  TuningRecord(std::string path, std::vector<Setting> declared, Call call, Location where);

  /// The stored winner, if there is one.
  [[nodiscard]] std::optional<Settings> load() const;
  /// Throws now if `save` would, so that no search is wasted.
  void check_writable() const;
  /// Replaces this record and keeps all else, even while another process does the same.
  void save(const Settings& winner, double median_seconds) const;

 private:
  std::string path_;
  std::vector<Setting> declared_;
  Call call_;
  Location where_;
};

}  // namespace tilewright::detail
