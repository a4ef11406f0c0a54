#include <cmath>

#include "runtime/launch/launch.hpp"
#include "tests/runtime/common.hpp"
#include "tests/support/tensors.hpp"

namespace tilewright::test {
namespace {

using Ints = std::vector<int>;

TEST_CASE("zeros are zero even in memory that has been used") {
  const std::int64_t count = GENERATE(0, 1000, page / 4 + 1);
  {
    const Tensor used = Tensor::empty<int>({count});
    if (count > 0) used.q7_data_ptr().at<int>(count - 1) = 7;
  }
  const Tensor zeros = Tensor::zeros<int>({count});
  CHECK(zeros.size() == count);
  if (count > 0) CHECK(zeros.q7_data_ptr().at<int>(count - 1) == 0);
}

TEST_CASE("views index the same elements") {
  const Tensor x = Tensor::from_vector(counting<int>(12), {3, 4});
  CHECK(x.permute({1, 0}).to_vector<int>() == Ints{0, 4, 8, 1, 5, 9, 2, 6, 10, 3, 7, 11});
  CHECK(x.slice(1, 3, 2, -2).to_vector<int>() == Ints{3, 1, 7, 5, 11, 9});
  CHECK(x.select(-1, 2).to_vector<int>() == Ints{2, 6, 10});
  CHECK(x.select(0, 1).select(0, 2).offset() == 6);
  CHECK(x.select(1, 0).expand_dims(1).broadcast_to({3, 2}).to_vector<int>() ==
        Ints{0, 0, 4, 4, 8, 8});
  CHECK(x.reshape({2, -1, 3}).shape() == IntList{2, 2, 3});
  CHECK(x.slice(0, 3, 0).to_vector<int>().empty());
  CHECK((x.slice(0, 1, 2).is_dense() && !x.slice(1, 1, 2).is_dense()));
  CHECK(x.permute({1, 0}).reshape({2, 2, 3}).strides() == IntList{2, 1, 4});
  CHECK(x.slice(1, 0, 2, 2).reshape({6}).to_vector<int>() == Ints{0, 2, 4, 6, 8, 10});
}

TEST_CASE("a bad shape or view names the caller's line") {
  const Tensor x = Tensor::zeros<int>({3, 4});
  CHECK_ERROR(Tensor::zeros<int>({2, -1}), "bad-argument", "[2, -1]");
  CHECK_ERROR(Tensor::zeros<int>({1, 1, 1, 1, 1, 1, 1, 1, 1}), "limit-exceeded", "8", "9");
  CHECK(Tensor::zeros<int>({1, 1, 1, 1, 1, 1, 1, 1}).rank() == 8);
  CHECK_ERROR(Tensor::from_vector<int>({1, 2}, {3}), "shape-mismatch", "3", "2");
  CHECK_ERROR(x.shape(2), "rank-mismatch");
  CHECK_ERROR(x.permute({0}), "rank-mismatch");
  CHECK_ERROR(x.permute({1, 1}), "bad-argument", "[1, 1]");
  CHECK_ERROR(x.slice(1, 2, 3), "out-of-bounds", "[3, 4]");
  CHECK_ERROR(x.slice(1, 1, 3, -1), "out-of-bounds");
  CHECK_ERROR(x.slice(1, 1, 3, INT64_MAX), "out-of-bounds");
  CHECK_ERROR(x.select(0, 3), "out-of-bounds");
  CHECK_ERROR(x.reshape({5, -1}), "reshape-size", "12");
  CHECK_ERROR(x.permute({1, 0}).reshape({12}), "bad-argument", "clone");
  CHECK_ERROR(x.broadcast_to({3, 8}), "not-a-broadcast");
  CHECK_ERROR(x.to_vector<float>(), "dtype-mismatch", "i32", "f32");
}

TEST_CASE("borrowing follows any strides and copies nothing") {
  Ints values = counting<int>(6);
  const Tensor backwards = borrow(&values[5], {2, 3}, {-3, -1});
  const Tensor repeated = borrow(values.data(), {2, 2}, {0, 2});
  values[0] = 9;
  CHECK(backwards.to_vector<int>() == Ints{5, 4, 3, 2, 1, 9});
  CHECK(repeated.to_vector<int>() == Ints{9, 2, 9, 2});
  CHECK(borrow(&values[4], {}).to_vector<int>() == Ints{4});
  CHECK(borrow(static_cast<int*>(nullptr), {0, 3}).size() == 0);

  const Tensor fixed = borrow(std::as_const(values).data(), {6});
  CHECK((fixed.slice(0, 0, 2).is_read_only() && !backwards.is_read_only()));
  CHECK_ERROR(fixed.copy_from(fixed), "bad-destination", "read-only");
  CHECK_ERROR(repeated.copy_from(repeated), "bad-destination", "repeats");
  CHECK_ERROR(borrow(static_cast<int*>(nullptr), {1}), "bad-argument", "null");
  CHECK_ERROR(borrow(values.data(), {2, 3}, {1}), "rank-mismatch");
  CHECK_ERROR(borrow(values.data(), {3}, {INT64_MAX}), "limit-exceeded");
}

TEST_CASE("a copy between overlapping views reads before it writes") {
  const Tensor x = Tensor::from_vector(counting<int>(200 * 200), {200, 200});
  const Ints transposed = x.permute({1, 0}).to_vector<int>();
  CHECK(transposed[(150 * 200) + 7] == (7 * 200) + 150);
  x.copy_from(x.permute({1, 0}));
  CHECK((x.to_vector<int>() == transposed));
}

TEST_CASE("a host cast follows the numeric rules") {
  const Tensor x = Tensor::from_vector<double>({-1.9, 300, -1e300, NAN}, {4});
  CHECK(x.cast<std::int8_t>().to_vector<std::int8_t>() ==
        std::vector<std::int8_t>{-1, 127, -128, 0});
  CHECK(x.cast<std::uint64_t>().to_vector<std::uint64_t>() ==
        std::vector<std::uint64_t>{0, 300, 0, 0});
  const Tensor integers = Tensor::from_vector<int>({257, -1, 0}, {3});
  CHECK(integers.cast<std::uint8_t>().cast<int>().to_vector<int>() == Ints{1, 255, 0});
  CHECK(integers.cast<bf16>().cast<int>().to_vector<int>() == Ints{256, -1, 0});
  CHECK(integers.cast<bool>().to_vector<bool>() == std::vector<bool>{true, true, false});
}

TEST_CASE("one tensor lies over pages that are apart and out of order") {
  constexpr std::int64_t each = page / 4;
  const Sparse<int> memory(4 * each);
  const std::vector<int*> pages = {memory.data() + (2 * each) + 1, memory.data() + 3};
  pages[0][each - 1] = 1;
  pages[1][0] = 2;
  const Tensor x = borrow_pages(pages, {each + 5});
  CHECK(x.slice(0, each - 2, 4).to_vector<int>() == Ints{0, 1, 2, 0});
  CHECK(x.slice(0, each + 1, 4, -1).to_vector<int>() == Ints{0, 2, 1, 0});
  CHECK_ERROR(x.q7_data_ptr().at<int>(each + 5), "unmapped-address");
  CHECK_ERROR(borrow_pages(pages, {(2 * each) + 1}), "bad-argument", "3 pages", "2 were");
  CHECK_ERROR(borrow_pages(std::vector<int*>{nullptr}, {1}), "bad-argument", "page 0");
}

TEST_CASE("a tensor grows without moving") {
  tw::Tensor cache = tw::Tensor::growing<float>({0, 768});
  cache.grow_to(10);
  const tw::Tensor first_rows = cache.slice(0, 0, 2);
  float* const element = &first_rows.q7_data_ptr().at<float>(5);
  *element = 3;
  cache.grow_to(100'000);
  CHECK(&cache.q7_data_ptr().at<float>(5) == element);
  CHECK(first_rows.to_vector<float>()[5] == 3);
  CHECK(cache.select(0, 99'999).to_vector<float>() == std::vector<float>(768, 0));

  CHECK_ERROR(cache.grow_to(5), "bad-argument", "100000", "5");
  CHECK_ERROR(cache.grow_to(std::int64_t{1} << 40), "limit-exceeded");
  CHECK_ERROR(cache.slice(0, 1, 2).grow_to(3), "bad-argument");
  CHECK_ERROR(Tensor::zeros<int>({1}).grow_to(2), "bad-argument", "growing");
  CHECK(cache.shape() == IntList{100'000, 768});
}

TEST_CASE("pack keeps a dense copy and zero-padded panels") {
  const std::int64_t n = GENERATE(1, 16, 37);
  const std::int64_t k = 70;
  std::vector<float> values = counting<float>(n * k);
  const Tensor source = borrow(values, {n, k}).permute({1, 0});
  const std::vector<float> dense = source.to_vector<float>();
  const Tensor packed = pack(source);
  values.assign(values.size(), -1);
  CHECK((packed.is_read_only() && packed.is_dense() && packed.is_packed()));
  CHECK(packed.to_vector<float>() == dense);
  CHECK(!packed.slice(0, 0, k).is_packed());
  CHECK(pack(source.cast<int>()).is_packed());

  std::array<std::int64_t, detail::tensor_slots(2)> slots{};
  CHECK(detail::write_slots(packed, slots.data()) == slots.data() + slots.size());
  CHECK(std::vector(slots.begin() + 2, slots.end()) == std::vector<std::int64_t>{k, n, n, 1});
  const Q7Ptr panels(slots[detail::panels_slot]);
  CHECK(reinterpret_cast<std::uintptr_t>(&panels.at<float>(0)) % 64 == 0);
  int wrong = 0;
  for (std::int64_t i = 0; i < (n + 15) / 16 * k * 16; ++i) {
    const std::int64_t column = (i / (k * 16) * 16) + (i % 16);
    wrong += panels.at<float>(i) != (column < n ? dense[(i / 16 % k * n) + column] : 0);
  }
  CHECK(wrong == 0);
}

TEST_CASE("pack can drop the unpacked copy, and loses nothing by it") {
  const DType type = GENERATE(DType::u8, DType::bf16, DType::i32, DType::f64);
  const Packing packing = GENERATE(Packing{0, 0, 0, false}, Packing{1, 0, 0, false},
                                   Packing{1, 18, 2, false}, Packing{0, 17, 1, false});
  if (packing.block != 0 && type != DType::u8) return;
  const Tensor source = random_integers(type, {34, 54}, 1, 0, 200);
  const Tensor packed = pack(source, packing);
  CHECK((packed.is_packed() && packed.is_read_only() && packed.shape() == source.shape()));
  CHECK(difference(packed.clone(), source) == "");
  CHECK(difference(pack(packed, {.axis = 1 - packing.axis}), source) == "");
  CHECK_ERROR(packed.slice(0, 0, 1), "bad-argument", "clone()");
}

TEST_CASE("pack refuses a packing that does not suit the matrix") {
  const Tensor bytes = Tensor::zeros<std::uint8_t>({4, 36});
  CHECK_ERROR(pack(bytes.reshape({-1}), Packing()), "rank-mismatch");
  CHECK_ERROR(pack(bytes, {.axis = 2}), "bad-argument", "0 or 1");
  CHECK_ERROR(pack(bytes, {.axis = 1, .block = 18, .head = 4}), "bad-argument", "head");
  CHECK_ERROR(pack(bytes, {.axis = 1, .block = 5000}), "bad-argument", "4096");
  CHECK_ERROR(pack(bytes, {.axis = 1, .block = 17}), "shape-mismatch", "17 bytes");
  CHECK_ERROR(pack(bytes.cast<int>(), {.axis = 1, .block = 18}), "dtype-mismatch", "i32");
}

}  // namespace
}  // namespace tilewright::test
