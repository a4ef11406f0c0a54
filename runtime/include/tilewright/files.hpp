// Tensors in files. Every failure is a "bad-file" error that gives the cause.
#pragma once

#include <map>
#include <string>

#include <tilewright/tensor.hpp>

namespace tilewright {

/// Maps a NumPy file as a read-only tensor of the file's own element type. Fortran order becomes
/// strides; only a file in the other byte order is copied.
Tensor load_npy(const std::string& path, detail::Caller where = detail::Caller::current());

/// Writes a NumPy file, replacing `path` whole or not at all. NumPy has no bf16 or 8-bit floats, so
/// `cast` those first.
void save_npy(const std::string& path, const Tensor& tensor,
              detail::Caller where = detail::Caller::current());

/// Maps a safetensors file as read-only tensors, by name.
std::map<std::string, Tensor> load_safetensors(const std::string& path,
                                               detail::Caller where = detail::Caller::current());

}  // namespace tilewright
