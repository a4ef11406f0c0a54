// NumPy's .npy format, versions 1 to 3.
#include <fmt/core.h>

#include <algorithm>

#include <tilewright/files.hpp>

#include "runtime/files/atomic_file.hpp"
#include "runtime/files/formats.hpp"
#include "runtime/files/npy_header.hpp"
#include "runtime/memory/device.hpp"
#include "runtime/tensor/copy.hpp"
#include "runtime/tensor/storage.hpp"

namespace tilewright {
namespace detail {
namespace {

Tensor with_bytes_swapped(const Tensor& tensor) {
  Tensor result = Tensor::empty(tensor.dtype(), tensor.shape());
  const std::ptrdiff_t element = size_of(tensor.dtype());
  std::uint64_t address = TensorInternals::address(result);
  for_each_chunk(tensor, [&](std::span<std::byte> chunk) {
    for (auto at = chunk.begin(); at != chunk.end(); at += element) std::reverse(at, at + element);
    if (!hbm_write(address, chunk.data(), chunk.size())) {
      internal_error("a new tensor has an unmapped element");
    }
    address += chunk.size();
  });
  return TensorInternals::frozen(result);
}

}  // namespace

Tensor parse_npy(const FileBytes& file) {
  if (format_of(file.bytes) != Format::npy) reject_format(file, "a NumPy .npy or .npz file");
  const std::uint64_t major = file.integer(6, 1);
  const std::uint64_t minor = file.integer(7, 1);
  if (major < 1 || major > 3 || minor != 0) {
    file.reject(fmt::format("format version {}.{} is unknown; 1.0 to 3.0 are read", major, minor));
  }
  const std::size_t length_bytes = major == 1 ? 2 : 4;
  const std::string_view text = file.header(8 + length_bytes, file.integer(8, length_bytes));
  const NpyHeader header = parse_npy_header(text, file);

  const std::uint64_t start = 8 + length_bytes + text.size();
  const std::uint64_t bytes = file.tensor_bytes("the array", header.type, header.shape);
  if (bytes > file.bytes.size() - start) {
    file.reject(fmt::format("truncated: {} of shape {} takes {} bytes, but only {} follow",
                            name_of(header.type), to_string(header.shape), bytes,
                            file.bytes.size() - start));
  }

  // A Fortran array is the transpose of a row-major one with the shape reversed.
  IntList order;
  IntList stored;
  for (std::size_t dim = 0, rank = header.shape.size(); dim < rank; ++dim) {
    const std::size_t source = header.fortran_order ? rank - 1 - dim : dim;
    order.push_back(static_cast<std::int64_t>(source));
    stored.push_back(header.shape[source]);
  }
  const Tensor tensor = file.tensor(start, header.type, stored);
  const bool swap = header.big_endian && size_of(header.type) > 1;
  return (swap ? with_bytes_swapped(tensor) : tensor).permute(order);
}

}  // namespace detail

void save_npy(const std::string& path, const Tensor& tensor, detail::Caller where) {
  std::string header = detail::format_npy_header(tensor.dtype(), tensor.shape(), where);
  // Ten bytes come before the header, and the data starts at a multiple of 64.
  header.append(63 - ((10 + header.size()) % 64), ' ');
  header += '\n';

  detail::AtomicFile file(path, where);
  file.write(std::string(detail::npy_magic) + '\1' + '\0' +
             static_cast<char>(header.size() & 0xFF) + static_cast<char>(header.size() >> 8) +
             header);
  detail::for_each_chunk(tensor, [&](std::span<const std::byte> chunk) {
    file.write({reinterpret_cast<const char*>(chunk.data()), chunk.size()});
  });
  file.commit();
}

}  // namespace tilewright
