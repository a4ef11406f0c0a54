// Q7Ptr and the table of windows.
#include <thread>

#include "tests/runtime/common.hpp"

namespace tilewright::test {
namespace {

TEST_CASE("only the flag makes a Q7Ptr null") {
  static_assert(std::is_same_v<Q7PtrType, Q7Ptr>);
  static_assert(std::is_same_v<UniqueQ7Ptr::pointer, Q7Ptr>);
  const Q7Ptr null = nullptr;
  CHECK((!Q7Ptr() && null == nullptr && nullptr == null && null == Q7Ptr()));
  CHECK((Q7Ptr(0) && Q7Ptr(0) != nullptr && nullptr != Q7Ptr(0) && Q7Ptr(0) != null));
  CHECK((null.ctx == current_context() && Q7Ptr(5).ctx == current_context()));

  const Tensor live = Tensor::zeros<int>({1});
  Q7Ptr flagged = live.q7_data_ptr();
  flagged.is_nullptr = true;
  CHECK((flagged == null));
  CHECK_ERROR(flagged.at<int>(0), "unmapped-address", "null");
}

TEST_CASE("pointer arithmetic translates nothing and is never null") {
  const Q7Ptr moved = Q7Ptr(100, 7).advanced<double>(-3).operator+ <float>(2);
  CHECK((moved.hbm_addr == 84 && moved.ctx == 7 && moved));
  CHECK(!Q7Ptr().advanced<int>(0).is_nullptr);
  CHECK_ERROR(moved.at<int>(0), "bad-argument", "7 is not a translation context");
}

TEST_CASE("a Q7Ptr reads and writes the tensor's own memory") {
  std::vector<float> values = {1, 2, 3};
  const tw::Tensor tensor = tw::borrow(values);
  const tw::Q7Ptr first = tensor.q7_data_ptr();
  first.at<float>(2) = 30;
  const tw::Q7Ptr second = first.advanced<float>(1);
  CHECK(values[2] == 30);
  CHECK(second.operator[]<float>(-1) == 1);
  CHECK(translate(current_context(), second.hbm_addr) == &values[1]);
  CHECK_ERROR(first.at<float>(3), "unmapped-address");
  CHECK_ERROR(second.at<double>(1), "unmapped-address");
}

TEST_CASE("windows are replaced first in, first out") {
  CHECK(TranslationContext{}.translate(0x2802012345) == 0x07012345);

  TranslationContext table;
  CHECK(table.find(0) == -1);
  CHECK(table.find(~std::uint64_t{0}) == -1);
  CHECK(table.translate(0 * page + 1) == 0x07000001);
  CHECK(table.translate(1 * page + 2) == 0x09000002);
  CHECK(table.translate(2 * page + 3) == 0x0A000003);
  const TranslationContext full = table;
  CHECK(table.translate(0 * page + 4) == 0x07000004);
  CHECK(table.translate(sbuf_address + 3 * page) == 0x83000000);
  CHECK(table.translate(scratch_address + 5) == 0x84000005);
  CHECK(table == full);
  // The page just used goes all the same.
  CHECK(table.translate(3 * page) == 0x07000000);
  CHECK(table.translate(0 * page) == 0x09000000);
  CHECK(table.cursor == 2);

  table.records[2].tag = table.records[0].tag;
  CHECK(table.find(3 * page) == 0);
}

TEST_CASE("a window on freed memory is not used again") {
  std::vector<int> values = {5};
  Tensor borrowed = borrow(values);
  Tensor owned = Tensor::zeros<std::uint8_t>({2 * page});
  Tensor view = owned.slice(0, page, 1);
  const Q7Ptr into_borrowed = borrowed.q7_data_ptr();
  const Q7Ptr into_owned = view.q7_data_ptr();
  CHECK(into_borrowed.at<int>(0) == 5);
  CHECK(into_owned.at<char>(0) == 0);

  std::thread([&] { borrowed = owned = {}; }).join();
  const Tensor next = borrow(values);
  CHECK_ERROR(into_borrowed.at<int>(0), "unmapped-address", "0x");
  CHECK(into_owned.at<char>(0) == 0);
  view = {};
  CHECK_ERROR(into_owned.at<char>(0), "unmapped-address");
  CHECK_ERROR(Q7Ptr(~std::uint64_t{0}).at<char>(0), "unmapped-address");
  CHECK_ERROR(Q7Ptr(sbuf_address).at<char>(0), "unmapped-address");
}

TEST_CASE("no reference straddles pages that lie apart") {
  const SmallPages small;
  const Tensor tensor = Tensor::zeros<std::uint8_t>({page + 1});
  const Q7Ptr first = tensor.q7_data_ptr();
  CHECK(&first.at<char>(4095) + 1 != &first.at<char>(4096));
  CHECK_ERROR(first.advanced<char>(4094).at<int>(0), "bad-argument", "straddle");
}

}  // namespace
}  // namespace tilewright::test
