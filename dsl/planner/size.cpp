#include "dsl/planner/size.hpp"

#include <numeric>

namespace tilewright::detail::planner {
namespace {

std::int64_t times(std::int64_t a, std::int64_t b) {
  std::int64_t product = 0;
  return __builtin_mul_overflow(a, b, &product) ? Target::unlimited : product;
}

}  // namespace

Size room_for(DType type, const Dims& dims, std::int64_t copies) {
  Size size{.partitions = dims.empty() ? 1 : dims[0].capacity,
            .bytes = times(size_of(type), copies)};
  for (std::size_t axis = 1; axis < dims.size(); ++axis) {
    size.bytes = times(size.bytes, dims[axis].capacity);
  }
  size.total = times(size.bytes, size.partitions);
  return size;
}

Size room_for(const Buffer& buffer) { return room_for(buffer.type, buffer.dims, buffer.slots); }

std::int64_t block_count(const Buffer& buffer) {
  return std::accumulate(buffer.blocks.begin(), buffer.blocks.end(), std::int64_t{1}, times);
}

std::int64_t banks_for(const Target& target, std::int64_t bytes) {
  return (bytes / target.psum_bank_bytes) + (bytes % target.psum_bank_bytes == 0 ? 0 : 1);
}

}  // namespace tilewright::detail::planner
