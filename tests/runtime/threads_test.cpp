// Launches beside `fork` and oneTBB's own controls.
#include <oneapi/tbb/global_control.h>

#include "tests/runtime/child.hpp"
#include "tests/runtime/common.hpp"
#include "tests/runtime/grids.hpp"

namespace tilewright::test {
namespace {

bool runs_grids_and_cores() {
  std::atomic<int> cores = 0;
  launch_spmd(3, [&](const Core&) { ++cores; });
  return cores == 3 && covers_each_point_once(100, heavy);
}

TEST_CASE("a child that is forked just after a launch can launch, and so can its own child") {
  for (int round = 0; round < 200; ++round) {
    REQUIRE(runs_grids_and_cores());
    REQUIRE(holds_in_child([] {
      return detail::worker_count(0) == 1 && runs_grids_and_cores() &&
             holds_in_child(runs_grids_and_cores);
    }));
  }
}

TEST_CASE("a child can make tensors that another thread was making as it was forked") {
  const auto make_tensors = [] {
    const std::vector<int> values(4);
    return borrow(values).clone().size() == 4 && Tensor::empty<float>({1 << 23}).size() > 0;
  };
  make_tensors();
  const std::jthread other([&](const std::stop_token& token) {
    while (!token.stop_requested()) make_tensors();
  });
  for (int round = 0; round < 100; ++round) REQUIRE(holds_in_child(make_tensors));
}

TEST_CASE("a global_control limits the workers") {
  const tbb::global_control one(tbb::global_control::max_allowed_parallelism, 1);
  CHECK(detail::worker_count(0) == 1);
  CHECK(threads_used(heavy) == 1);
}

}  // namespace
}  // namespace tilewright::test
