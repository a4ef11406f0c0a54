// Finds two parallel iterations that touch one element, while they run one after the other.
//
// Each parallel iteration gets the next tick of a clock. An earlier access could have run at the
// same time as the present one if its tick falls in an earlier iteration of a loop still running.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <unordered_map>
#include <vector>

#include "jit/interpreter/value.hpp"

namespace tilewright::detail::interpreter {

struct Race {
  std::size_t at = 0;  ///< The element of the present access.
  NodeId other = none;
  LoopId loop = none;
  std::int64_t other_iteration = 0;  ///< Counted from 0.
  std::int64_t iteration = 0;
};

class Races {
 public:
  explicit Races(const Graph& graph);

  void enter(LoopId loop);
  void next_iteration();
  void leave();
  void declare(BufferId buffer);
  /// Records that the load or store `node` touches `offsets`, but for those where `active` is 0.
  std::optional<Race> touch(NodeId node, const Field& offsets,
                            const std::vector<std::uint8_t>& active);

 private:
  /// Only two reads, or two atomics of one kind, may meet.
  enum Kind : std::uint8_t { read, write, add, max, min, kinds };
  struct Mark {
    std::int64_t tick = 0;
    NodeId node = none;
  };
  static constexpr int page_bits = 6;
  using Page = std::array<Mark, 1 << page_bits>;
  /// Sparse, since a kernel may touch a little of a huge tensor.
  using Marks = std::unordered_map<std::int64_t, Page>;
  struct Watched {
    bool written = false;   ///< In some parallel loop.
    std::size_t depth = 0;  ///< How many running loops give each iteration its own copy.
    std::array<Marks, kinds> marks;
  };
  struct Running {
    LoopId loop = none;
    Field ticks;  ///< When each iteration so far began.
  };

  static Kind kind_of(const Node& node);
  /// The running loop, from number `depth` in, that had `mark` in an earlier iteration.
  [[nodiscard]] const Running* concurrent(const Mark& mark, std::size_t depth) const;

  const Graph& graph_;
  std::vector<Watched> buffers_;
  std::vector<Running> running_;
  std::int64_t tick_ = 0;
};

}  // namespace tilewright::detail::interpreter
