// Tensors in files. Every failure is a "bad-file" error that gives the cause.
#pragma once

#include <map>
#include <string>
#include <utility>

#include <tilewright/tensor.hpp>

namespace tilewright {

/// The tensors of a file, by name. One that Tilewright cannot hold, such as a complex one, is left
/// out of the map, and asking for it throws "bad-file" with the cause.
class TensorMap : public std::map<std::string, Tensor> {
  using Map = std::map<std::string, Tensor>;

 public:
  TensorMap() = default;
  /// The tensors of `tensors`, with those in `left_out` to be refused.
  TensorMap(Map tensors, std::map<std::string, Error> left_out = {})  // NOLINT(*-explicit-*)
      : Map(std::move(tensors)), left_out_(std::move(left_out)) {}

  /// As `std::map::at`, unless `name` was left out.
  Tensor& at(const std::string& name) { return Map::at(checked(name)); }
  /// The same.
  [[nodiscard]] const Tensor& at(const std::string& name) const { return Map::at(checked(name)); }
  /// Why each tensor that is in the file but not in the map was left out.
  [[nodiscard]] const std::map<std::string, Error>& left_out() const noexcept { return left_out_; }
  /// As `std::map`'s, unless `name` was left out.
  Tensor& operator[](const std::string& name) { return Map::operator[](checked(name)); }

 private:
  [[nodiscard]] const std::string& checked(const std::string& name) const {
    const auto found = left_out_.find(name);
    if (found != left_out_.end() && !contains(name)) throw Error(found->second);
    return name;  // NOLINT(bugprone-return-const-ref-from-parameter)
  }

  std::map<std::string, Error> left_out_;
};

/// Maps a NumPy file as a read-only tensor of the file's own element type. Fortran order becomes
/// strides; only a pipe, or a file in the other byte order, is copied. An .npz file of one array
/// gives that array.
Tensor load_npy(const std::string& path, detail::Caller where = detail::Caller::current());

/// Reads the arrays of an .npz file, stored or compressed, as read-only tensors.
TensorMap load_npz(const std::string& path, detail::Caller where = detail::Caller::current());

/// Writes a NumPy file, replacing `path` whole or not at all. NumPy has no bf16 or 8-bit floats, so
/// `cast` those first.
void save_npy(const std::string& path, const Tensor& tensor,
              detail::Caller where = detail::Caller::current());

/// Maps a safetensors file as read-only tensors. `path` may also be the index of a model in shards,
/// or a folder that holds model.safetensors or model.safetensors.index.json.
TensorMap load_safetensors(const std::string& path,
                           detail::Caller where = detail::Caller::current());

}  // namespace tilewright
