// GPT-2's tokens and merge rules, as a model folder stores them.
#pragma once

#include <string>

#include "common/vocabulary.hpp"

namespace gpt2 {

using common::Token;
using common::Vocabulary;

/// Reads vocab.json and merges.txt or, if the folder has no vocab.json, tokenizer.json. The one
/// special token is "<|endoftext|>".
Vocabulary read_vocabulary(const std::string& folder);

}  // namespace gpt2
