#include "dsl/trace/addresses.hpp"

#include <fmt/core.h>

#include <bit>

#include "dsl/trace/lengths.hpp"
#include "dsl/trace/values.hpp"

namespace tilewright::detail::lang {
namespace {

constexpr int address_bits = 62;

/// Each has room for its size and a sign. The bits left over let errors name the true position.
std::vector<int> field_widths(const Trace& trace, const std::vector<std::int64_t>& sizes) {
  std::vector<int> widths;
  int spare = address_bits;
  for (const std::int64_t size : sizes) {
    widths.push_back(static_cast<int>(std::bit_width(static_cast<std::uint64_t>(size))) + 1);
    spare -= widths.back();
  }
  if (spare < 0) {
    trace.fail("limit-exceeded",
               fmt::format("the sizes of the dimensions that {} address tiles index, with a sign "
                           "for each, take {} bits, and the limit is {}. Slice the tensor first",
                           sizes.size(), address_bits - spare, address_bits));
  }
  for (int& width : widths) width += spare / static_cast<int>(sizes.size());
  return widths;
}

void check_broadcast(Trace& trace, const Dims& a, const Dims& b) {
  for (std::size_t back = 1; back <= std::min(a.size(), b.size()); ++back) {
    if (meet(trace, a[a.size() - back], b[b.size() - back])) continue;
    trace.fail("shape-mismatch",
               fmt::format("address tiles of shapes {} and {} do not broadcast together. For "
                           "every pair of positions, make one a column and the other a row",
                           describe(a), describe(b)));
  }
}

}  // namespace

PackedAddresses pack_addresses(Trace& trace, const std::vector<DataTile>& tiles,
                               const std::vector<std::int64_t>& sizes) {
  Indices& indices = trace.indices();
  const auto with = [&](Fn fn, InstTile value, std::int64_t number) {
    const InstTile other = literal(trace, DType::i64, number, trace.rank_of(value));
    return map(trace, fn, DType::i64, {value, other});
  };
  const std::vector<int> widths = field_widths(trace, sizes);
  PackedAddresses packed;
  InstTile& address = packed.address.value;
  int shift = 0;
  for (std::size_t k = 0; k < tiles.size(); shift += widths[k++]) {
    const std::int64_t half = std::int64_t{1} << (widths[k] - 1);
    InstTile field = convert(trace, tiles[k].value, DType::i64);
    field = with(Fn::add, with(Fn::min, with(Fn::max, field, -half), half - 1), half);
    if (k > 0) check_broadcast(trace, trace.dims_of(address), trace.dims_of(field));
    // A sum, and not bits, so that addresses that are made from positions can be read back.
    if (k > 0) field = with(Fn::mul, field, std::int64_t{1} << shift);
    address = k == 0 ? field : map(trace, Fn::add, DType::i64, {address, field});
    packed.address.predicate = both(trace, packed.address.predicate, tiles[k].predicate);
    const IndexId above = indices.binary(AtomKind::floor_div, indices.leaf(AtomKind::address),
                                         trace.constant(std::int64_t{1} << shift));
    const IndexId own = indices.binary(AtomKind::mod, above, trace.constant(2 * half));
    packed.positions.push_back(indices.sub(own, trace.constant(half)));
  }
  if (InstTile& live = packed.address.predicate; live != none) {
    live = fit(trace, live, trace.dims_of(address));
  }
  return packed;
}

}  // namespace tilewright::detail::lang
