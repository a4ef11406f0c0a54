#include "runtime/files/file_bytes.hpp"

#include <fmt/core.h>

#include <bit>
#include <cerrno>
#include <climits>
#include <cstring>
#include <system_error>

#include "runtime/tensor/layout.hpp"

namespace tilewright::detail {

static_assert(std::endian::native == std::endian::little);

Error FileBytes::error(std::string_view cause) const {
  return {"bad-file", fmt::format("{}: {}", in_quotes(path, PATH_MAX), cause), where};
}

void FileBytes::reject(std::string_view cause) const { throw error(cause); }

void FileBytes::reject_unsupported(std::string_view cause) const {
  throw UnsupportedTensor(error(cause));
}

void FileBytes::reject_with_errno(std::string_view action) const {
  reject(fmt::format("cannot {} it: {}", action, std::generic_category().message(errno)));
}

std::uint64_t FileBytes::integer(std::size_t offset, std::size_t size) const {
  if (bytes.size() < offset + size) {
    reject(fmt::format("truncated: it ends after {} bytes, before its header", bytes.size()));
  }
  std::uint64_t value = 0;
  std::memcpy(&value, &bytes[offset], size);
  return value;
}

std::string_view FileBytes::header(std::size_t offset, std::uint64_t size) const {
  if (size > max_header_bytes) {
    reject(fmt::format("the header claims {} bytes, over the limit of 100 MB", size));
  }
  if (size > bytes.size() - offset) {
    reject(fmt::format("truncated: the header claims {} bytes, but only {} follow", size,
                       bytes.size() - offset));
  }
  return bytes.substr(offset, size);
}

std::uint64_t FileBytes::tensor_bytes(std::string_view name, DType type,
                                      const IntList& shape) const {
  if (entries_given(shape) > IntList::capacity) {
    reject_unsupported(fmt::format("{} has {} dimensions, over the limit of {}", name,
                                   entries_given(shape), IntList::capacity));
  }
  const auto size = dense_bytes(type, shape);
  if (!size)
    reject(fmt::format("the size of {} overflows: its shape is {}", name, to_string(shape)));
  return *size;
}

Tensor FileBytes::tensor(std::uint64_t offset, DType type, const IntList& shape) const {
  return borrow_memory({bytes.data() + offset, type, true, owner}, shape, nullptr, where);
}

bool DisjointRanges::add(std::uint64_t begin, std::uint64_t end) {
  if (begin == end) return true;
  const auto next = begin_by_end_.upper_bound(begin);
  if (next != begin_by_end_.end() && next->second < end) return false;
  begin_by_end_.emplace(end, begin);
  return true;
}

std::string in_quotes(std::string_view text, std::size_t most) {
  std::string result = "'";
  for (const char letter : text.substr(0, most)) {
    const auto code = static_cast<unsigned char>(letter);
    result += code < 0x20 || code == 0x7F ? fmt::format("\\x{:02x}", code) : std::string(1, letter);
  }
  return result + (text.size() > most ? "...'" : "'");
}

}  // namespace tilewright::detail
