// Cutting text into the words that byte-pair encoding works on.
#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "vocabulary.hpp"

namespace common {

class WordSplitter {
 public:
  explicit WordSplitter(Splitting splitting);

  /// The words of `text`, which together are all of it. Throws "bad-argument" unless it is UTF-8.
  [[nodiscard]] std::vector<std::string_view> split(std::string_view text) const;

 private:
  class Pattern;
  std::vector<std::shared_ptr<const Pattern>> patterns_;  // Each cuts up what the last one gave.
};

}  // namespace common
