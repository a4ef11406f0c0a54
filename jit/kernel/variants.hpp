// The compilations of one kernel.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <deque>
#include <memory>
#include <memory_resource>
#include <span>
#include <vector>

#include "jit/kernel/pipeline.hpp"

namespace tilewright::detail {

constexpr std::int64_t max_variants = 4096;

/// A set that only grows, so that any number of threads can search it with no lock while one adds.
///
/// A few variants are tried one by one, and more are hashed. A call does not know which of its
/// sizes a variant has fixed, so it first finds the *forms* that go with its ranks, each of which
/// is one choice of fixed dimensions, and then hashes its sizes as each form says. A lambda nearly
/// always has one form for given ranks.
class Variants {
 public:
  /// Null if none serves `arguments`. The result lasts as long as the set.
  [[nodiscard]] const std::shared_ptr<const Variant>* find(std::span<const Passed> arguments) const;
  /// `variant` was compiled for `arguments`. For one thread at a time.
  const std::shared_ptr<const Variant>& add(std::shared_ptr<const Variant> variant,
                                            std::span<const Passed> arguments);
  [[nodiscard]] std::int64_t size() const { return size_; }

 private:
  struct Link;
  /// A variant's place in one table.
  struct Entry {
    std::uint64_t key = 0;
    const Link* link = nullptr;
    const Entry* next = nullptr;
  };
  struct Link {
    std::shared_ptr<const Variant> variant;
    std::pmr::vector<Expectation> signature;  ///< A copy of the variant's.
    const Link* older = nullptr;
    Entry form{}, by_sizes{}, by_strides{};
  };
  /// Chains of entries. It has enough of them for `max_variants`, so it never has to grow.
  class Table {
   public:
    void insert(Entry& entry);
    /// The first result of `visit` that is not null, among the links with this key.
    template <class Visit>
    const Link* find(std::uint64_t key, const Visit& visit) const;

   private:
    static constexpr int bits = 12;
    std::array<std::atomic<const Entry*>, 1U << bits> heads_{};
  };
  struct Index {
    Table forms;           ///< One variant of each form.
    Table by_strides;      ///< By the sizes, and the unit strides that it was traced with.
    Table by_sizes;        ///< For calls that a variant serves although their strides differ.
    std::uint64_t serial;  ///< No other index has had it.

    Index();
    void insert(Link& link);
    [[nodiscard]] const Link* find(std::span<const Passed> arguments) const;
    [[nodiscard]] const Link* search(std::span<const Passed> arguments) const;
  };

  /// Keeps what a search reads together, so that thousands of variants still fit in a cache.
  std::pmr::monotonic_buffer_resource memory_;
  std::pmr::deque<Link> links_{&memory_};  ///< Owns them; searches never look here.
  std::unique_ptr<Index> owned_index_;
  std::atomic<const Link*> newest_ = nullptr;
  std::atomic<const Index*> index_ = nullptr;  ///< Null while they are few.
  std::atomic<std::int64_t> size_ = 0;
};

}  // namespace tilewright::detail
