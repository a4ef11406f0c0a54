// The header of a NumPy file: a Python dictionary, written out as a literal.
#pragma once

#include <string>
#include <string_view>

#include "runtime/files/file_bytes.hpp"

namespace tilewright::detail {

struct NpyHeader {
  DType type = DType::f32;
  bool big_endian = false;
  bool fortran_order = false;
  IntList shape;
};

/// `text` is part of `file`, which takes the blame.
NpyHeader parse_npy_header(std::string_view text, const FileBytes& file);
/// The dictionary for a little-endian, row-major array. Throws if NumPy lacks the type.
std::string format_npy_header(DType type, const IntList& shape, Location where);

}  // namespace tilewright::detail
