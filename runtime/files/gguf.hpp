// The parser of GGUF files.
#pragma once

#include <map>
#include <string>

#include <tilewright/gguf.hpp>

#include "runtime/files/formats.hpp"

namespace tilewright::detail {

/// As `GgufFile`, but a tensor of an unknown type is refused only when it is read.
struct GgufContents {
  Archive tensors;
  std::map<std::string, std::string> types;
  std::map<std::string, GgufValue> metadata;
};

GgufContents parse_gguf(const FileBytes& file);

}  // namespace tilewright::detail
