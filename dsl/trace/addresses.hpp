// Several address tiles in one subscript. An access has one address, so each gets some of its bits.
#pragma once

#include <vector>

#include "dsl/trace/state.hpp"

namespace tilewright::detail::lang {

struct PackedAddresses {
  DataTile address;
  std::vector<IndexId> positions;  ///< What each tile holds, as an expression in the address.
};

/// Tile k indexes a dimension of `sizes[k]`. A position too far outside it to fit its bits becomes
/// a nearer one that is still outside. The tiles broadcast together.
PackedAddresses pack_addresses(Trace& trace, const std::vector<DataTile>& tiles,
                               const std::vector<std::int64_t>& sizes);

}  // namespace tilewright::detail::lang
