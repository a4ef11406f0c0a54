// The tokens and merge rules of a byte-level BPE, as a model folder stores them.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace gpt2 {

/// A token's number.
using Token = std::int32_t;

/// Every string here is raw bytes, and need not be whole UTF-8.
struct Vocabulary {
  std::vector<std::string> tokens;                          ///< Indexed by `Token`.
  std::vector<std::pair<std::string, std::string>> merges;  ///< Earlier ones apply first.
};

/// Reads vocab.json and merges.txt or, if the folder has no vocab.json, tokenizer.json.
Vocabulary read_vocabulary(const std::string& folder);

}  // namespace gpt2
