// The launcher, driven by hand-written entries in place of compiled code.
#include <oneapi/tbb/task_arena.h>
#include <sched.h>

#include <atomic>
#include <cfenv>
#include <chrono>
#include <cstring>
#include <functional>
#include <mutex>
#include <optional>
#include <set>
#include <thread>

#include "tests/runtime/common.hpp"
#include "tests/runtime/grids.hpp"

namespace tilewright::test {
namespace {

using detail::CopyDim;
using detail::FaultKind;

TEST_CASE("a grid runs each point once") {
  for (const std::int64_t count : {0, 1, 2, 3, 17, 1000, 100'003}) {
    for (const std::int64_t work : {std::int64_t{0}, std::int64_t{100}, heavy, INT64_MAX}) {
      CHECK(covers_each_point_once(count, work));
    }
  }
}

TEST_CASE("a grid may have more than 2^32 points") {
  static constexpr std::int64_t count = (std::int64_t{1} << 40) + 12345;
  static std::atomic<std::int64_t> covered;
  static constexpr auto task = [](Worker*, const std::int64_t*, std::byte*, std::int64_t begin,
                                  std::int64_t end) {
    covered += end - begin;
    return 0;
  };
  run_entry([](Worker* worker, std::byte*) { detail::tw_rt_parallel(worker, task, count, 1); });
  CHECK(covered.exchange(0) == count);
}

TEST_CASE("the others finish the share of a worker that is held up") {
  if (detail::worker_count(0) < 2) return;
  std::atomic<int> done = 0;
  bool overtaken = false;
  run_grid(64, heavy, [&](Worker*, std::int64_t i) {
    if (i == 0) overtaken = eventually([&] { return done >= 60; });
    ++done;
    return 0;
  });
  CHECK(overtaken);
}

TEST_CASE("a helper comes to each grid, however long after the last one it starts") {
  if (detail::worker_count(0) < 2) return;
  std::atomic<int> met = 0;
  // The pauses straddle the moment at which a waiting helper leaves.
  for (int pause = 0; pause < 200; ++pause) {
    run_side_by_side([&](Worker*, std::int64_t) { return ++met < 0 ? 1 : 0; });
    const auto until = std::chrono::steady_clock::now() + std::chrono::nanoseconds(500 * pause);
    while (std::chrono::steady_clock::now() < until) {
    }
  }
  CHECK(met == 400);
}

TEST_CASE("a grid in an arena that has no workers runs, and later grids still get help") {
  tbb::task_arena(2, 2).execute([] { CHECK(covers_each_point_once(100, heavy)); });
  if (detail::worker_count(0) > 1) CHECK(eventually([] { return threads_used(heavy) > 1; }));
}

TEST_CASE("a launch may come from a destructor while its thread exits") {
  static std::atomic<bool> ran;
  struct Late {
    ~Late() { ran = covers_each_point_once(100, heavy); }
  };
  std::thread([] {
    thread_local const Late late;
    covers_each_point_once(100, heavy);
  }).join();
  CHECK(ran.exchange(false));
}

TEST_CASE("windows are kept from launch to launch, but never one on freed memory") {
  std::vector<float> memory(16);
  std::optional<Tensor> tensor = borrow(memory.data(), {16});
  const std::uint64_t address = tensor->q7_data_ptr().hbm_addr;
  const auto finds_then_maps = [&](detail::Windows windows) {
    TranslationContext table;
    const auto body = [&](Worker* worker, std::byte*) {
      std::memcpy(&table, worker->table.data(), sizeof table);
      detail::tw_rt_map(worker, address, address);
    };
    run_entry(body, {}, windows);
    return table.find(address) >= 0;
  };
  finds_then_maps(detail::Windows::kept);
  CHECK(finds_then_maps(detail::Windows::kept));
  CHECK_FALSE(finds_then_maps(detail::Windows::counted));
  tensor.reset();
  CHECK_FALSE(finds_then_maps(detail::Windows::kept));
}

TEST_CASE("small work, one thread, a narrow arena and one CPU all keep a grid on the caller") {
  CHECK(threads_used(100) == 1);
  CHECK(threads_used(heavy, 1) == 1);
  tbb::task_arena(1).execute([] {
    CHECK(detail::worker_count(0) == 1);
    CHECK(threads_used(heavy) == 1);
  });
  std::size_t pinned = 0;
  std::thread([&] {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    if (sched_setaffinity(0, sizeof one, &one) == 0) pinned = threads_used(heavy);
  }).join();
  CHECK(pinned == 1);
}

TEST_CASE("launches run at once, from threads and from inside oneTBB tasks") {
  static std::atomic<int> right;
  const auto work = [](void* /*state*/, int /*index*/) {
    for (int i = 0; i < 20; ++i) right += covers_each_point_once(100, heavy) ? 1 : 0;
  };
  {
    std::vector<std::jthread> threads;
    threads.reserve(8);
    for (int i = 0; i < 8; ++i) threads.emplace_back(work, nullptr, i);
    detail::run_team(8, work, nullptr);  // A oneTBB loop that ThreadSanitizer can follow.
  }
  CHECK(right.exchange(0) == 16 * 20);
}

TEST_CASE("each worker has its own arenas and scratch, and clear tags at every launch") {
  const Footprint footprint = {.root_arena = 100,
                               .arena = 1 << 16,
                               .packing = 1 << 21,
                               .packing_tags = 64,
                               .shared_scratch = 100,
                               .private_scratch = 100 << 20};
  for (int launch = 0; launch < 2; ++launch) {
    std::array<Worker, 2> seen{};
    std::array<bool, 2> right{};
    const auto point = [&](Worker* worker, std::int64_t i) {
      seen[i] = *worker;
      const std::uint64_t last = worker->private_scratch + footprint.private_scratch - 1;
      std::byte* scratch = detail::tw_rt_map(worker, worker->private_scratch, last);
      right[i] = std::exchange(worker->packing[63], std::byte{1}) == std::byte{0} &&
                 scratch != nullptr &&
                 detail::tw_rt_map(worker, sbuf_address, sbuf_address) == worker->arena;
      worker->arena[footprint.arena + 255] = scratch[footprint.private_scratch - 1] = std::byte{1};
      return 0;
    };
    run_side_by_side(point, footprint);
    CHECK(right[0]);
    if (detail::worker_count(2) < 2) return;
    CHECK(right[1]);
    CHECK((seen[0].arena != seen[1].arena && seen[0].packing != seen[1].packing));
    CHECK(seen[0].shared_scratch == seen[1].shared_scratch);
    CHECK(seen[0].private_scratch >= seen[0].shared_scratch + footprint.shared_scratch);
    CHECK(seen[1].private_scratch >= seen[0].private_scratch + footprint.private_scratch);
  }
  run_entry([](Worker* worker, std::byte* root) { CHECK(root != worker->arena); }, footprint);
}

TEST_CASE("a footprint that cannot be had is out-of-memory") {
  const Footprint vast = {.shared_scratch = std::int64_t{1} << 50};
  CHECK_ERROR(detail::launch(nullptr, vast, nullptr, 1), "out-of-memory");
}

TEST_CASE("workers run in the default floating-point mode, and the caller keeps its own") {
  const auto third = [] {
    const volatile float one = 1;
    return one / 3;
  };
  const float nearest = third();
  std::array<float, 2> thirds{};
  std::fesetround(FE_DOWNWARD);
  run_side_by_side([&](Worker*, std::int64_t i) { return (thirds[i] = third()) < 0; });
  const float after = third();
  std::fesetround(FE_TONEAREST);
  CHECK(after < nearest);
  CHECK(thirds == std::array{nearest, nearest});
}

TEST_CASE("row locks exclude each other, and a fault releases one") {
  std::int64_t total = 0;
  run_side_by_side([&](Worker* worker, std::int64_t) {
    for (int i = 0; i < 20'000; ++i) {
      detail::tw_rt_lock(worker, 42);
      ++total;
      detail::tw_rt_unlock(worker);
    }
    return 0;
  });
  CHECK(total == 40'000);

  std::int64_t first = -1;
  const LaunchResult result = run_grid(1000, heavy, [&](Worker* worker, std::int64_t i) {
    detail::tw_rt_lock(worker, 42);
    if (first < 0) first = i;
    detail::tw_rt_fault(worker, static_cast<int>(FaultKind::out_of_bounds), 3, 1, i, 9);
    return 1;
  });
  CHECK((result.fault.kind == FaultKind::out_of_bounds && result.fault.node == 3));
  CHECK((result.fault.bound == 1 && result.fault.value == first && result.fault.limit == 9));
  const auto lock_again = [](Worker* worker, std::int64_t) {
    detail::tw_rt_lock(worker, 42);
    detail::tw_rt_unlock(worker);
    return 0;
  };
  CHECK(run_grid(10, heavy, lock_again).fault.kind == FaultKind::none);
}

TEST_CASE("tw_rt_map gives one pointer only where live pages adjoin") {
  const FullPages full;
  const Sparse<std::byte> memory(300 * page);
  auto* host = reinterpret_cast<char*>(memory.data());
  const Tensor flat = borrow(host, {300 * page});
  const Tensor pieces = borrow_pages<char>({host, host + page, host + (3 * page)}, {3 * page});
  const std::uint64_t a = flat.q7_data_ptr().hbm_addr;
  const std::uint64_t b = pieces.q7_data_ptr().hbm_addr;
  const std::uint64_t dead = borrow(host, {1}).q7_data_ptr().hbm_addr;
  const LaunchResult result = run_entry([&](Worker* worker, std::byte*) {
    CHECK(detail::tw_rt_map(worker, a + 5, a + (300 * page) - 1) == memory.data() + 5);
    CHECK(detail::tw_rt_map(worker, b + 5, b + page) == memory.data() + 5);
    TranslationContext expected;
    for (const std::uint64_t address : {a, a + (299 * page), b, b + page})
      expected.translate(address);
    TranslationContext actual;
    std::memcpy(&actual, worker->table.data(), sizeof actual);
    CHECK(actual.cursor == expected.cursor);
    CHECK(std::equal(&actual.records[0], &actual.records[3], expected.records.begin()));

    CHECK(detail::tw_rt_map(worker, b + 5, b + (2 * page)) == nullptr);
    CHECK(detail::tw_rt_map(worker, dead, dead) == nullptr);
    std::memcpy(&actual, worker->table.data(), sizeof actual);
    CHECK(actual.find(dead) == -1);
  });
  CHECK(result.fault.kind == FaultKind::none);
  CHECK((result.windows.hits == 1 && result.windows.misses == 6));

  const SmallPages small;
  run_entry([&](Worker* worker, std::byte*) {
    CHECK(detail::tw_rt_map(worker, a + 4096, a + 8191) == memory.data() + 4096);
    CHECK(detail::tw_rt_map(worker, a + 4095, a + 4096) == nullptr);
  });
}

TEST_CASE("tw_rt_copy splits runs at edges, and faults where storage ends") {
  const SmallPages small;
  const std::vector<std::uint8_t> bytes = counting<std::uint8_t>(20'000);
  const Tensor tensor = Tensor::from_vector(bytes, {20'000});
  const std::int64_t step = GENERATE(4, -4, 0, 7, -1001);
  // Elements are four bytes at odd addresses, so some straddle an edge.
  const std::array<CopyDim, 2> dims = {{{3, 4097, 4}, {9, step, 12}}};
  std::array<std::uint8_t, 108> local{};
  run_entry([&](Worker* worker, std::byte*) {
    CHECK(detail::tw_rt_copy(worker, 0, 0, tensor.q7_data_ptr().hbm_addr + 8189,
                             reinterpret_cast<std::byte*>(local.data()), 4, 2, dims.data()) == 0);
  });
  std::array<std::uint8_t, 108> expected{};
  for (int i = 0; i < 108; ++i)
    expected[i] = bytes[8189 + (i / 4 % 3 * 4097) + (i / 12 * step) + (i % 4)];
  CHECK(local == expected);

  std::vector<int> two(2);
  const Tensor tiny = borrow(two);
  const CopyDim three = {3, 4, 4};
  const LaunchResult result = run_entry([&](Worker* worker, std::byte* root) {
    CHECK(detail::tw_rt_copy(worker, 6, 1, tiny.q7_data_ptr().hbm_addr, root, 4, 1, &three) != 0);
  });
  CHECK((result.fault.kind == FaultKind::unmapped_address && result.fault.node == 6));
  CHECK(static_cast<std::uint64_t>(result.fault.value) == tiny.q7_data_ptr().hbm_addr + 8);
}

}  // namespace
}  // namespace tilewright::test
