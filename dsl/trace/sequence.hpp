// A fold in order, with any combiner, as loops of the language. A step works on one element of
// every row at once, so it is vectorised across the rows, and a combiner may hold any statement.
#pragma once

#include <functional>
#include <vector>

#include "dsl/trace/state.hpp"

namespace tilewright::detail::lang {

/// One value for each of the tiles that are combined together.
using Values = std::vector<InstTile>;
using Combiner = std::function<Values(const Values&, const Values&)>;

/// The positions along `axis` that a fold visits: for each c below the length of `runs`, those from
/// `first` + c * `stride` on, for `count` steps. The runs go side by side, on that same axis.
struct Sequence {
  int axis = 0;
  Dim runs;
  std::int64_t stride = 0;
  IndexId first = none;
  Dim count;
};

/// Where a scan puts its states: a buffer for each value, of the values' shape.
struct States {
  std::vector<BufferId> buffers;
  bool is_exclusive = false;  ///< Each is written before its own element is taken in.
};

/// The first elements of the runs.
Values heads_of(Trace& trace, const Values& values, const Sequence& sequence);
/// Declares buffers like `values`, for `States`.
std::vector<BufferId> buffers_like(Trace& trace, const Values& values);
/// What such buffers hold now.
Values contents_of(Trace& trace, const std::vector<BufferId>& buffers);

/// Takes the sequence's elements of `values` into `state`, which has the shape of their heads.
Values fold_in_order(Trace& trace, const Values& values, const Sequence& sequence,
                     const Values& state, const Combiner& combiner, const States& states = {});

}  // namespace tilewright::detail::lang
