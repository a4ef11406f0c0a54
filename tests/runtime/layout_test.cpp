// Random layouts against plain index arithmetic.
#include <algorithm>
#include <random>
#include <set>

#include "runtime/tensor/overlap.hpp"
#include "tests/runtime/common.hpp"

namespace tilewright::test {
namespace {

struct Layout {
  std::int64_t start = 0;
  IntList shape;
  IntList strides;

  static Layout random(std::mt19937& random) {
    Layout layout = {400 + static_cast<std::int64_t>(random() % 40), {}, {}};
    for (auto rank = random() % 4; rank > 0; --rank) {
      layout.shape.push_back(static_cast<std::int64_t>(random() % 4) + 1);
      layout.strides.push_back(static_cast<std::int64_t>(random() % 33) - 16);
    }
    return layout;
  }

  /// In row-major order.
  [[nodiscard]] std::vector<int> offsets() const {
    std::vector<int> all = {static_cast<int>(start)};
    for (std::size_t dim = 0; dim < shape.size(); ++dim) {
      for (const int outer : std::exchange(all, {})) {
        for (int i = 0; i < shape[dim]; ++i) all.push_back(outer + (i * strides[dim]));
      }
    }
    return all;
  }
};

TEST_CASE("copies, reshapes and overlap agree with index arithmetic") {
  std::mt19937 random(1);
  std::vector<int> memory = counting<int>(1000);
  int overlapping = 0;
  for (int trial = 0; trial < 3000; ++trial) {
    const Layout a = Layout::random(random);
    const Layout b = Layout::random(random);
    INFO("trial " << trial);
    const Tensor x = borrow(&memory[a.start], a.shape, a.strides);
    const std::vector<int> offsets = a.offsets();
    const std::set<int> distinct(offsets.begin(), offsets.end());
    REQUIRE(x.to_vector<int>() == offsets);
    REQUIRE(detail::overlaps_itself(x) == (distinct.size() != offsets.size()));

    // The second view is of halves of the first one's elements.
    auto* halves = reinterpret_cast<std::int16_t*>(&memory[200]);
    const bool expected = std::ranges::any_of(
        b.offsets(), [&](int offset) { return distinct.contains(200 + (offset / 2)); });
    REQUIRE(detail::overlaps(x, borrow(halves + b.start, b.shape, b.strides)) == expected);
    overlapping += expected;

    Layout flat = {a.start, {offsets.size()}, {offsets.size() > 1 ? offsets[1] - offsets[0] : 1}};
    if (flat.offsets() == offsets) {
      REQUIRE(x.reshape({-1}).to_vector<int>() == offsets);
    } else {
      CHECK_ERROR(x.reshape({-1}), "bad-argument");
    }
  }
  CHECK(overlapping > 300);
}

TEST_CASE("overlap is about host memory, however it was borrowed") {
  const Sparse<int> memory(page);
  const Tensor whole = borrow(memory.data(), {4096, 4096});
  CHECK(detail::same_view(whole, borrow(memory.data(), {4096, 4096})));
  CHECK(!detail::same_view(whole, whole.permute({1, 0})));
  CHECK(!detail::overlaps(whole.slice(1, 0, 2048), whole.slice(1, 2048, 2048)));
  CHECK(!detail::overlaps(whole.slice(1, 0, 2048, 2), whole.slice(1, 1, 2048, 2)));
  CHECK(detail::overlaps(whole.slice(1, 0, 2049), whole.slice(1, 2048, 2048)));
  CHECK(!detail::overlaps(whole, whole.slice(0, 5, 0)));

  const std::vector<int*> pages = {memory.data() + (page / 2), memory.data()};
  const Tensor pieces = borrow_pages(pages, {page / 2});
  CHECK(detail::same_view(pieces, borrow_pages(pages, {page / 2})));
  CHECK(!detail::same_view(pieces, borrow(pages[0], {page / 2})));
  CHECK(detail::overlaps(pieces, whole.select(0, 0)));
  CHECK(!detail::overlaps(pieces, whole.slice(0, 1024, 1024)));

  const FullPages full;
  const Tensor owned = Tensor::zeros<int>({8});
  CHECK(detail::same_view(owned, borrow(host_data<int>(owned), {8})));
  CHECK(detail::overlaps(owned, borrow(host_data<int>(owned) + 7, {1})));
  CHECK(!detail::overlaps(owned, owned.clone()));
}

}  // namespace
}  // namespace tilewright::test
