// What the file parsers read, and the parsers themselves.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include <tilewright/tensor.hpp>

namespace tilewright::detail {

constexpr std::uint64_t max_header_bytes = 100'000'000;

/// A whole file in memory. Tensors made from it borrow `bytes` and share `owner`.
struct FileBytes {
  std::string_view bytes;
  std::shared_ptr<const void> owner;
  std::string path;
  Location where;

  /// Throws "bad-file".
  [[noreturn]] void reject(std::string_view cause) const;
  /// The little-endian integer of `size` bytes at `offset`.
  [[nodiscard]] std::uint64_t integer(std::size_t offset, std::size_t size) const;
  /// The header of `size` bytes at `offset`, if it is really there and not too large.
  [[nodiscard]] std::string_view header(std::size_t offset, std::uint64_t size) const;
  /// The bytes that the file's tensor `name` takes, if there can be such a tensor.
  [[nodiscard]] std::uint64_t tensor_bytes(std::string_view name, DType type,
                                           const IntList& shape) const;
  /// A dense, read-only tensor at `offset`.
  [[nodiscard]] Tensor tensor(std::uint64_t offset, DType type, const IntList& shape) const;
};

/// Maps a regular file, read-only.
FileBytes map_file(const std::string& path, Location where);

/// `text` in quotes, on one line, and cut short if it is longer than `most`.
std::string in_quotes(std::string_view text, std::size_t most = 120);

Tensor parse_npy(const FileBytes& file);
std::map<std::string, Tensor> parse_safetensors(const FileBytes& file);

}  // namespace tilewright::detail
