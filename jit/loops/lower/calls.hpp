// The operations that hand a whole tile in memory to the runtime.
#pragma once

#include "jit/loops/lower/context.hpp"

namespace tilewright::detail::loops {

void call_print(Context& context, NodeId id);
void call_sort(Context& context, NodeId id);

}  // namespace tilewright::detail::loops
