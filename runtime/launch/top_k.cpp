// The largest elements of each row of a tile, in n log k steps and with no memory but the result's.
#include <algorithm>
#include <cstring>
#include <numeric>
#include <span>

#include <tilewright/dtype.hpp>

#include "runtime/launch/abi.hpp"

namespace tilewright::detail {
namespace {

/// Most runs of so many elements hold nothing that beats the last one kept, which a loop with no
/// branch finds out several elements at a time.
constexpr std::int64_t run_length = 32;

template <class T>
void rank_row(const std::byte* row, std::int64_t length, std::span<std::int32_t> kept) {
  const auto at = [&](std::int64_t i) {
    T element;
    std::memcpy(&element, row + (i * sizeof(T)), sizeof(T));
    return element;
  };
  // NaN is the largest.
  const auto beats = [](T x, T y) {
    return !(x <= y) && y == y;
  };  // NOLINT(misc-redundant-expression)
  const auto comes_first = [&](std::int32_t i, std::int32_t j) {
    return i < j ? !beats(at(j), at(i)) : beats(at(i), at(j));
  };
  std::iota(kept.begin(), kept.end(), 0);
  std::ranges::make_heap(kept, comes_first);
  for (std::int64_t first = std::ssize(kept); first < length; first += run_length) {
    const std::int64_t end = std::min(first + run_length, length);
    const T last = at(kept.front());
    int matters = end - first < run_length ? 1 : 0;
    if (matters == 0) {
      for (std::int64_t i = 0; i < run_length; ++i) matters |= at(first + i) <= last ? 0 : 1;
    }
    for (std::int64_t i = first; matters != 0 && i < end; ++i) {
      if (!beats(at(i), at(kept.front()))) continue;
      std::ranges::pop_heap(kept, comes_first);
      kept.back() = static_cast<std::int32_t>(i);
      std::ranges::push_heap(kept, comes_first);
    }
  }
  std::ranges::sort(kept, comes_first);
}

using RowRanker = void (*)(const std::byte*, std::int64_t, std::span<std::int32_t>);

/// The compiler has widened narrow floats.
RowRanker ranker_for(DType type) {
  switch (type) {
    case DType::f32: return rank_row<float>;
    case DType::f64: return rank_row<double>;
    case DType::i8: return rank_row<std::int8_t>;
    case DType::i16: return rank_row<std::int16_t>;
    case DType::i32: return rank_row<std::int32_t>;
    case DType::i64: return rank_row<std::int64_t>;
    case DType::u16: return rank_row<std::uint16_t>;
    case DType::u32: return rank_row<std::uint32_t>;
    case DType::u64: return rank_row<std::uint64_t>;
    default: return rank_row<std::uint8_t>;
  }
}

}  // namespace

void tw_rt_top_k(std::int32_t type, const std::byte* data, std::byte* positions, std::int64_t kept,
                 std::int64_t rank, const CopyDim* dims) {
  if (kept == 0) return;
  if (rank == 1) {
    return ranker_for(static_cast<DType>(type))(
        data, dims->count,
        {reinterpret_cast<std::int32_t*>(positions), static_cast<std::size_t>(kept)});
  }
  for (std::int64_t i = 0; i < dims->count; ++i)
    tw_rt_top_k(type, data + (i * dims->hbm_step), positions + (i * dims->local_step), kept,
                rank - 1, dims + 1);
}

}  // namespace tilewright::detail
