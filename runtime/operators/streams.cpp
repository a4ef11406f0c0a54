#include <fmt/core.h>

#include <algorithm>

#include <tilewright/accessor.hpp>
#include <tilewright/streams.hpp>

#include "runtime/memory/box_copy.hpp"
#include "runtime/memory/translator.hpp"

namespace tilewright::detail {
namespace {

/// The HBM address of the element that is `position` in row-major order.
std::uint64_t address_of(const Tensor& tensor, std::int64_t position) {
  std::int64_t offset = 0;
  for (std::size_t dim = tensor.shape().size(); dim-- > 0;) {
    offset += (position % tensor.shape()[dim]) * tensor.strides()[dim];
    position /= tensor.shape()[dim];
  }
  return tensor.q7_data_ptr().advanced<std::byte>(offset * size_of(tensor.dtype())).hbm_addr;
}

/// Moves elements from `first` on, a row at a time. The tensor is alive, so no copy can fail.
void transfer(const Tensor& tensor, std::int64_t first, std::span<std::byte> local,
              Direction direction) {
  BoxCopy copy(&thread_translator(current_context(), {}), direction);
  const std::int64_t element = size_of(tensor.dtype());
  const std::int64_t width = tensor.shape().back();
  while (!local.empty()) {
    const CopyDim row = {std::min(std::ssize(local) / element, width - (first % width)),
                         tensor.strides().back() * element, element};
    copy.box(address_of(tensor, first), local.data(), element, {&row, 1});
    first += row.count;
    local = local.subspan(static_cast<std::size_t>(row.count * element));
  }
}

}  // namespace

StreamBuffer::StreamBuffer(Tensor tensor, DType type, bool writes, Location where)
    : tensor_(accessed(std::move(tensor), type, writes, -1, where)), writes_(writes) {
  if (tensor_.is_dense()) tensor_ = tensor_.reshape({tensor_.size()});
}

StreamBuffer::~StreamBuffer() { close(); }

std::int64_t StreamBuffer::remaining() const {
  return tensor_.size() - first_ -
         (static_cast<std::int64_t>(position_) / size_of(tensor_.dtype()));
}

void StreamBuffer::close() noexcept {
  retire();
  closed_ = true;
}

void StreamBuffer::retire() noexcept {
  if (writes_) transfer(tensor_, first_, {buffer_.data(), position_}, Direction::to_hbm);
  first_ += static_cast<std::int64_t>(position_) / size_of(tensor_.dtype());
  position_ = 0;
  limit_ = 0;
}

void StreamBuffer::turn_over(Location where) {
  if (closed_) throw Error("bad-argument", "the stream has been closed", where);
  retire();
  if (remaining() == 0) {
    throw Error("out-of-bounds",
                fmt::format("the stream has passed all {} elements of its tensor", tensor_.size()),
                where);
  }
  limit_ =
      std::min(buffer_.size(), static_cast<std::size_t>(remaining() * size_of(tensor_.dtype())));
  if (!writes_) transfer(tensor_, first_, {buffer_.data(), limit_}, Direction::from_hbm);
}

}  // namespace tilewright::detail
