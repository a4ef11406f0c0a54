// The contents of a run's buffers: arguments in HBM, and whatever the kernel allocates.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "jit/interpreter/indexing.hpp"
#include "jit/interpreter/value.hpp"

namespace tilewright::detail::interpreter {

/// Elements of one buffer, as offsets from its element zero.
struct Places {
  BufferId buffer = none;
  Field offsets;
  std::vector<std::uint8_t> active;  ///< 0 for an element that is masked off or skipped.
};

/// Thrown by Memory, for its caller to report.
struct Unmapped {
  std::size_t at = 0;  ///< The first element of the run that failed.
  std::uint64_t address = 0;
};

class Memory {
 public:
  Memory(const Graph& graph, const Indexing& indexing);

  /// Makes the buffer's contents undefined.
  void declare(BufferId buffer);
  /// Overwrites the active elements of `value`. Those that were never written get the origin
  /// `load`.
  void read(const Places& places, NodeId load, Value& value);
  /// Writes the active elements in order.
  void write(const Places& places, const Value& value);

  /// Gives `block` of a block tensor its slot, before a store.
  void claim(BufferId buffer, std::int64_t block);
  /// The block that was last stored to the slot that `block` uses, if that is another.
  [[nodiscard]] std::optional<std::int64_t> usurper(BufferId buffer, std::int64_t block) const;
  [[nodiscard]] bool was_written(BufferId buffer, std::int64_t block) const;

 private:
  struct Local {
    Value contents;
    Field holders;  ///< The block in each slot, or `none`.
    std::set<std::int64_t> written;
  };

  Value& contents(const Places& places);
  /// Moves elements between an argument and `bytes`, one contiguous run at a time.
  void transfer(const Places& places, std::byte* bytes, bool to_hbm) const;

  const Graph& graph_;
  const Indexing& indexing_;
  std::vector<Local> locals_;
};

/// The elements as they lie in memory.
std::vector<std::byte> bytes_of(const Value& value);
/// Element number `at` of a dense array.
Cell cell_at(DType type, const void* bytes, std::size_t at);

}  // namespace tilewright::detail::interpreter
