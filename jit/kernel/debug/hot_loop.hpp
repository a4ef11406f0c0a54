// The loop that a reader should see first.
#pragma once

#include <optional>

#include <tilewright/error.hpp>

namespace tilewright::detail {

namespace loops {
class Program;
}

struct HotLoop {
  /// Loops count from 0 in the order of the `loops` dump. In LLVM its first block is NAME.loopN.
  int number = 0;
  Location where;  ///< Of the statement that costs most in it.
};

/// The loop whose own statements are estimated to take longest, over all of its trips.
std::optional<HotLoop> find_hot_loop(const loops::Program& program);

}  // namespace tilewright::detail
