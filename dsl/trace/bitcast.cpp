#include "dsl/trace/bitcast.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "dsl/trace/assemble.hpp"
#include "dsl/trace/values.hpp"
#include "dsl/trace/view.hpp"

namespace tilewright::detail::lang {
namespace {

/// Shuffles interleave and separate this many vectors at most, so 8 bytes take two steps.
constexpr int most_interleaved = 4;

DType unsigned_of_size(int bytes) {
  if (bytes <= 2) return bytes == 1 ? DType::u8 : DType::u16;
  return bytes == 4 ? DType::u32 : DType::u64;
}

InstTile same_bits_as(Trace& trace, InstTile value, DType type) {
  return trace.type_of(value) == type ? value : map(trace, Fn::bitcast, type, {value});
}

InstTile shifted_by_bytes(Trace& trace, Fn fn, InstTile value, int bytes) {
  if (bytes == 0) return value;
  const DType type = trace.type_of(value);
  const std::uint64_t bits = std::uint64_t{8} * bytes;
  return map(trace, fn, type, {value, literal(trace, type, bits, trace.rank_of(value))});
}

/// For each element of `wide`, where the `part`th of its `ratio` narrow ones lies.
std::vector<IndexId> place_of_part(Trace& trace, const Dims& wide, int ratio, int part) {
  std::vector<IndexId> indices = coordinates(trace, wide);
  indices.back() =
      trace.indices().add(trace.indices().scale(indices.back(), ratio), trace.constant(part));
  return indices;
}

bool is_masked_along_last_axis(const Trace& trace, const DataTile& tile) {
  return tile.predicate != none && trace.dims_of(tile.predicate).back().capacity != 1;
}

/// Makes one unsigned integer of each `ratio`.
void join_words(Trace& trace, DataTile& tile, int ratio) {
  const int bytes = size_of(trace.type_of(tile.value));
  const DType type = unsigned_of_size(bytes * ratio);
  const Dims narrow = trace.dims_of(tile.value);
  Dims wide = narrow;
  wide.back() = {
      narrow.back().capacity / ratio,
      trace.indices().binary(AtomKind::floor_div, narrow.back().length, trace.constant(ratio))};
  const InstTile live =
      is_masked_along_last_axis(trace, tile) ? fit(trace, tile.predicate, narrow) : none;
  if (live != none) tile.predicate = none;
  InstTile whole = none;
  for (int part = 0; part < ratio; ++part) {
    const std::vector<IndexId> indices = place_of_part(trace, wide, ratio, part);
    const InstTile own = convert(trace, view_value(trace, tile.value, wide, indices), type);
    const InstTile placed = shifted_by_bytes(trace, Fn::shift_left, own, part * bytes);
    whole = part == 0 ? placed : map(trace, Fn::bit_or, type, {whole, placed});
    if (live == none) continue;
    tile.predicate = both(trace, tile.predicate, view_value(trace, live, wide, indices));
  }
  tile.value = whole;
}

/// Makes `ratio` unsigned integers of each one.
void split_words(Trace& trace, DataTile& tile, int ratio) {
  const int bytes = size_of(trace.type_of(tile.value)) / ratio;
  const Dims wide = trace.dims_of(tile.value);
  Dims narrow = wide;
  narrow.back() = {wide.back().capacity * ratio, trace.indices().scale(wide.back().length, ratio)};
  std::vector<Piece> pieces;
  for (int part = 0; part < ratio; ++part) {
    const InstTile own = shifted_by_bytes(trace, Fn::shift_right, tile.value, part * bytes);
    pieces.push_back({convert(trace, own, unsigned_of_size(bytes)), wide,
                      place_of_part(trace, wide, ratio, part)});
  }
  tile.value = assemble(trace, narrow, pieces);
  if (!is_masked_along_last_axis(trace, tile)) return;
  const InstTile live = fit(trace, tile.predicate, wide);
  for (Piece& piece : pieces) piece.value = live;
  tile.predicate = assemble(trace, narrow, pieces);
}

}  // namespace

DataTile regroup_bytes(Trace& trace, DataTile tile, DType type) {
  const DType given = trace.type_of(tile.value);
  const int from = size_of(given);
  const int to = size_of(type);
  if (const Dims dims = trace.dims_of(tile.value); dims.back().capacity * from % to != 0) {
    trace.fail("shape-mismatch",
               fmt::format("cannot bitcast {}{} to {}: the last axis has {} bytes, which is no "
                           "multiple of {}. Slice it to whole elements",
                           name_of(given), describe(dims), name_of(type),
                           dims.back().capacity * from, to));
  }
  tile.value = same_bits_as(trace, tile.value, unsigned_of_size(from));
  const int ratio = std::max(from, to) / std::min(from, to);
  const auto step = from < to ? join_words : split_words;
  step(trace, tile, std::min(ratio, most_interleaved));
  if (ratio > most_interleaved) {
    // Views of views would make one with the whole step.
    const Dims dims = trace.dims_of(tile.value);
    if (from < to) tile.value = assemble(trace, dims, {in_place(trace, tile.value, dims)});
    step(trace, tile, ratio / most_interleaved);
  }
  tile.value = same_bits_as(trace, tile.value, type);
  tile.space = Space::sbuf;
  return tile;
}

}  // namespace tilewright::detail::lang
