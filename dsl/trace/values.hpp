// Builders of the graph's value nodes.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "dsl/trace/state.hpp"

namespace tilewright::detail::lang {

/// An Index used as a tile. Unless it uses axes, it broadcasts.
struct IndexValueTile {
  IndexId index = none;
  DType type = DType::i64;
};

Node make_node(Op op, DType type, Dims dims, std::vector<NodeId> operands = {});
InstTile literal(Trace& trace, DType type, std::uint64_t bits, int rank);
InstTile materialise(Trace& trace, IndexValueTile tile, const Dims& dims);
/// `fn` of operands that broadcast together, whatever their ranks.
InstTile map(Trace& trace, Fn fn, DType type, std::vector<InstTile> operands);
InstTile convert(Trace& trace, InstTile value, DType type);

/// The elements of `value` at `indices`, which must all be live.
InstTile view_value(Trace& trace, InstTile value, const Dims& dims, std::vector<IndexId> indices);
/// Broadcasts `value` to `dims`, whose lengths are no longer than its own.
InstTile fit(Trace& trace, InstTile value, const Dims& dims);
/// Puts dimensions of size 1 in front, as NumPy does.
InstTile raise_rank(Trace& trace, InstTile value, int rank);
/// Cuts `dims` to where `operand`, which must broadcast to them, is live, and returns it at their
/// rank. `role` and `target` name the two in a message.
InstTile cut_to(Trace& trace, Dims& dims, InstTile operand, std::string_view role,
                std::string_view target);

/// Where both masks hold. Either, and so the result, may be `none`.
InstTile both(Trace& trace, InstTile a, InstTile b);
/// The tile's value with `bits` in place of its dead elements.
InstTile or_else(Trace& trace, const DataTile& tile, std::uint64_t bits);
/// Where a mask is true and live.
InstTile holds(Trace& trace, const DataTile& mask);

/// The encoding of a number that `type` is known to hold.
std::uint64_t bits_of(DType type, double value);

}  // namespace tilewright::detail::lang
