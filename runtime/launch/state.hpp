// What the runtime holds during a launch. It is kept between launches, so a warm one allocates
// nothing.
#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <span>
#include <vector>

#include "runtime/launch/abi.hpp"
#include "runtime/launch/crew.hpp"
#include "runtime/launch/launch.hpp"
#include "runtime/memory/host_block.hpp"
#include "runtime/memory/translator.hpp"

namespace tilewright::detail {

struct Launch;

struct alignas(64) RowLock {
  std::atomic<bool> held = false;
};

/// A Worker, with what compiled code does not see. Seat 0 is the calling thread's.
struct alignas(cache_line_pair) Seat : Worker {
  Launch* launch = nullptr;
  std::uint64_t serial = 0;  ///< Of the launch that it last joined.
  Translator translator;
  HostBlock arena_block;
  HostBlock packing_block;
  RowLock* lock = nullptr;  ///< The one that it holds.
  /// The units of the current grid that are still this seat's: begin in the low half, end above.
  alignas(cache_line_pair) std::atomic<std::uint64_t> share = 0;
};

/// Never destroyed, as its crew requires.
struct Launch {
  std::uint64_t serial = 0;
  Footprint footprint;
  const std::int64_t* arguments = nullptr;
  int threads = 0;  ///< The option; asking oneTBB what it means can wait until a grid is large.
  Windows windows = Windows::kept;
  bool in_grid = false;  ///< Several threads are running.
  HostBlock root_arena;
  HostBlock scratch_block;
  std::span<std::byte> scratch;
  std::vector<std::unique_ptr<Seat>> seats;
  std::size_t seats_used = 0;
  std::atomic<bool> faulted = false;
  Fault fault;
  std::array<RowLock, 256> locks;
  Crew crew;
  Launch* next_idle = nullptr;

  /// Readies seat `index` for this launch, unless it is already. Throws std::bad_alloc.
  Seat& join(std::size_t index);
};

inline Seat& seat_of(Worker* worker) { return *static_cast<Seat*>(worker); }

}  // namespace tilewright::detail
