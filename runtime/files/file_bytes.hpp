// What the file parsers read.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include <tilewright/tensor.hpp>

namespace tilewright::detail {

constexpr std::uint64_t max_header_bytes = 100'000'000;

/// A tensor is sound, but Tilewright lacks its type or rank. The rest of its file can be used.
struct UnsupportedTensor : Error {
  explicit UnsupportedTensor(const Error& error) : Error(error) {}
};

/// A whole file in memory. Tensors made from it borrow `bytes` and share `owner`.
struct FileBytes {
  std::string_view bytes;
  std::shared_ptr<const void> owner;
  std::string path;
  Location where;

  /// A "bad-file" error that names the file.
  [[nodiscard]] Error error(std::string_view cause) const;
  /// Throws that error.
  [[noreturn]] void reject(std::string_view cause) const;
  /// The same, as an UnsupportedTensor.
  [[noreturn]] void reject_unsupported(std::string_view cause) const;
  /// The same, when the system refused to `action` the file.
  [[noreturn]] void reject_with_errno(std::string_view action) const;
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

/// The places that a file's tensors take, no two of which may overlap.
class DisjointRanges {
 public:
  /// False if [begin, end) overlaps one that was added before.
  bool add(std::uint64_t begin, std::uint64_t end);

 private:
  std::map<std::uint64_t, std::uint64_t> begin_by_end_;
};

/// `text` in quotes, on one line, and cut short if it is longer than `most`.
std::string in_quotes(std::string_view text, std::size_t most = 120);

}  // namespace tilewright::detail
