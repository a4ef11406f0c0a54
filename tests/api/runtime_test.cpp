#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <cstdio>
#include <map>
#include <span>
#include <string>
#include <vector>

#include <tilewright/export.h>
#include <tilewright/dlpack.hpp>
#include <tilewright/eigen.hpp>
#include <tilewright/runtime.hpp>

#include "tests/support/catch.hpp"

namespace tw = tilewright;
using Floats = std::vector<float>;

TEST_CASE("API: element types") {
  using enum tw::DType;
  std::string names;
  int number = 0;
  for (const tw::DType type :
       {f32, f64, bf16, f16, f8e4m3, f8e5m2, i8, i16, i32, i64, u8, u16, u32, u64, boolean}) {
    CHECK(static_cast<int>(type) == number++);
    names += std::string(tw::name_of(type)) + ':' + std::to_string(tw::size_of(type)) + ' ';
  }
  CHECK(names ==
        "f32:4 f64:8 bf16:2 f16:2 f8e4m3:1 f8e5m2:1 i8:1 i16:2 i32:4 i64:8 u8:1 u16:2 u32:4 u64:8 "
        "bool:1 ");
  static_assert(tw::Element<tw::f16> && !tw::Element<std::string> && tw::dtype_of<tw::f16> == f16);
  CHECK(tw::bf16(1.0F).bits == 0x3F80);
  CHECK(static_cast<float>(tw::f16::from_bits(0x4000)) == 2);
  CHECK(static_cast<float>(tw::f8e5m2(tw::f8e4m3(9))) == 8);
}

TEST_CASE("API: errors") {
  const tw::Error error("bad-argument", "why");
  CHECK(error.line() == __LINE__ - 1);
  CHECK(error.code() == "bad-argument");
  const std::runtime_error& base = error;
  CHECK(base.what() == error.file() + ':' + std::to_string(error.line()) + ": bad-argument: why");
}

TEST_CASE("API: lists of integers") {
  tw::IntList list = {2, std::size_t{3}};
  list.push_back(4);
  list[0] = 1;
  CHECK(list == tw::IntList(std::array{1, 3, 4}));
  CHECK(tw::to_string(list) == "[1, 3, 4]");
  CHECK(list.front() + list.back() + *list.data() == 6);
  CHECK((!list.empty() && list.size() == 3 && list.end() - list.begin() == 3));
  const std::vector<std::int64_t> vector = list;
  CHECK(vector.size() < tw::IntList::capacity);
}

TEST_CASE("API: host tensors") {
  const tw::Tensor x = tw::Tensor::from_vector<float>({1, 2, 3, 4, 5, 6}, {2, 3});
  CHECK((x.dtype() == tw::DType::f32 && x.rank() == 2 && x.size() == 6 && x.offset() == 0));
  CHECK((x.shape(1) == 3 && x.stride(0) == 3 && x.strides() == tw::IntList{3, 1}));
  CHECK((x.is_dense() && !x.is_read_only() && !x.is_packed() && tw::pack(x).is_packed()));
  CHECK(x.permute({1, 0}).slice(0, 2, 2, -2).to_vector<float>() == Floats{3, 6, 1, 4});
  CHECK(x.reshape({-1}).select(0, 4).expand_dims(0).broadcast_to({2}).to_vector<float>() ==
        Floats{5, 5});
  CHECK(x.cast<std::int8_t>().cast(tw::DType::f32).clone().to_vector<float>()[5] == 6);
  CHECK(x.q7_data_ptr().at<float>(1) == 2);
  Floats values = {8};
  CHECK(tw::host_data<const float>(tw::borrow(values)) == values.data());

  for (const tw::Tensor& y :
       {tw::Tensor::empty<float>(x.shape()), tw::Tensor::empty(x.dtype(), x.shape()),
        tw::Tensor::zeros<float>(x.shape()), tw::Tensor::zeros(x.dtype(), x.shape())}) {
    y.copy_from(x);
    CHECK(y.to_vector<float>() == x.to_vector<float>());
  }
  for (tw::Tensor cache :
       {tw::Tensor::growing<float>({0, 3}), tw::Tensor::growing(x.dtype(), {1, 3})}) {
    cache.grow_to(2);
    CHECK(cache.shape() == x.shape());
  }
  CHECK(tw::Tensor().size() == 0);
}

TEST_CASE("API: borrowing and interop") {
  Floats values = {1, 2, 3, 4};
  const std::span<const float> span = values;
  Eigen::Map<Eigen::Matrix2f> matrix(values.data());
  DLManagedTensor* managed = tw::to_dlpack(tw::borrow(values));
  for (const tw::Tensor& tensor :
       {tw::borrow(values.data(), {4}), tw::borrow(values.data(), {2, 2}, {2, 1}),
        tw::borrow(values), tw::borrow(values, {2, 2}), tw::borrow(span), tw::borrow(span, {4, 1}),
        tw::borrow_pages(std::vector{values.data()}, {4}), tw::borrow(matrix.transpose()),
        tw::borrow(managed->dl_tensor), tw::from_dlpack(managed)}) {
    CHECK(tensor.to_vector<float>() == values);
  }
  const tw::EigenMap<float> map = tw::as_eigen<float>(tw::borrow(matrix));
  CHECK(map(1, 0) == 2);
}

TEST_CASE("API: files") {
  const std::string path = "api_test_" + std::to_string(::getpid()) + ".npy";
  tw::save_npy(path, tw::Tensor::from_vector<float>({7}, {1}));
  CHECK(tw::load_npy(path).to_vector<float>() == Floats{7});
  std::map<std::string, tw::Tensor> tensors;
  CHECK_THROWS_AS(tensors = tw::load_safetensors(path), tw::Error);
  std::remove(path.c_str());
}

TEST_CASE("API: files of several tensors") {
  const tw::Error cause("bad-file", "it is complex");
  tw::TensorMap tensors({{"w", tw::Tensor::from_vector<float>({7}, {1})}}, {{"z", cause}});
  CHECK(tensors.at("w").to_vector<float>() == Floats{7});
  CHECK(tensors.left_out().at("z").code() == "bad-file");
  CHECK_THROWS_AS(tensors["z"], tw::Error);
  CHECK_THROWS_AS(tensors = tw::load_npz("absent.npz"), tw::Error);
  std::map<std::string, tw::Tensor>& plain = tensors;
  tensors = std::map(plain);
  CHECK(plain.size() == 1);
}

TEST_CASE("API: device pointers") {
  tw::HbmAllocator& allocator = tw::hbm_allocator();
  const std::size_t before = allocator.bytes_in_use();
  const tw::UniqueQ7Ptr owned = allocator.allocate(64, 128);
  CHECK(allocator.bytes_in_use() == before + 64);
  const tw::Q7PtrType pointer = owned.get();
  pointer.operator[]<int>(1) = 7;
  CHECK(pointer.advanced<int>(1) == pointer.operator+ <int>(1));
  CHECK(*static_cast<int*>(tw::translate(pointer.ctx, pointer.hbm_addr + 4)) == 7);
  CHECK(tw::Q7Ptr(pointer.hbm_addr) == tw::Q7Ptr(pointer.hbm_addr, tw::current_context()));
  CHECK((tw::Q7Ptr().is_nullptr && nullptr == tw::Q7Ptr(nullptr) && static_cast<bool>(pointer)));
  CHECK(tw::Q7Deleter().function == &tw::delete_nothing);
  CHECK(owned.get_deleter().function == &tw::delete_allocation);

  const tw::Q7Ptr raw(tw::hbm_allocate(8, 64));
  int value = 9;
  tw::q7_memcpy(pointer, &value, 4);
  tw::q7_memcpy(raw, pointer, 8);
  tw::q7_memcpy(&value, raw.advanced<int>(1), 4);
  CHECK(value == 7);
  tw::hbm_deallocate(raw.hbm_addr);
}

TEST_CASE("API: the translation table") {
  using Context = tw::TranslationContext;
  Context context;
  CHECK(context.translate(0x2802012345) == 0x07012345);
  const tw::TranslationRecord record = context.records[context.find(0x2802000000)];
  CHECK((record.tag == 0x2802000000 && record.window == 0x07000000 && context.cursor == 1));
  CHECK((record.mask == ~(tw::hbm_page_bytes - 1) && record.reg_location == nullptr));
  CHECK(context.records[Context::dynamic_records - 1].tag == tw::TranslationRecord::empty_tag);
  CHECK(context.find(tw::sbuf_address + tw::pinned_window_bytes - 1) == Context::sbuf_record);
  CHECK(context.find(tw::scratch_address) == Context::scratch_record);
}

TEST_CASE("API: accessors and the SPMD launcher") {
  const tw::Tensor x = tw::Tensor::zeros<float>({tw::device_cores, 1});
  const tw::TensorAccessor<float, 2> elements(x);
  std::atomic<bool> as_declared = true;
  const tw::WindowCounts counts = tw::launch_spmd(tw::device_cores, [&](const tw::Core& core) {
    if (core.count != elements.shape(0) || core.context == nullptr) as_declared = false;
    tw::ElementRef<float> element = elements[core.id][0];
    element = static_cast<float>(core.id);
    (((element += 3) -= 1) *= 4) /= 2;
  });
  CHECK(as_declared);
  CHECK(counts.hits > counts.misses);

  tw::TensorReadStream<float> in(x.select(0, 1));
  tw::TensorWriteStream<float> out(x);
  out.write(in.read());
  CHECK((in.remaining() == 0 && out.remaining() == 7));
  out.close();

  const tw::TcmBuffer<float> local(tw::tcm_bytes / 8192);
  const tw::TensorTcmAccessor<float> bulk(x);
  bulk.tensor_to_tcm(local.span(), 0);
  bulk.tcm_to_tensor(local.span(), 6);
  CHECK(x.to_vector<float>() == Floats{6, 6, 8, 10, 12, 14, 6, 6});
}

TEST_CASE("API: member types") {
  STATIC_REQUIRE(std::is_same_v<tw::IntList::value_type, std::int64_t>);
  STATIC_REQUIRE(std::is_same_v<tw::Q7Deleter::pointer, tw::Q7Ptr>);
  STATIC_REQUIRE(std::is_same_v<tw::Q7Deleter::Function, void (*)(tw::Q7Ptr)>);
  STATIC_REQUIRE(std::is_same_v<tw::ElementRef<const int>::Value, int>);
  STATIC_REQUIRE(std::is_same_v<tw::TensorTcmAccessor<const int>::Value, int>);
}

TEST_CASE("API: the numbers and layout that exported kernels rely on") {
  int number = 0;
  for (const tw_dtype type : {TW_F32, TW_F64, TW_BF16, TW_F16, TW_F8E4M3, TW_F8E5M2, TW_I8, TW_I16,
                              TW_I32, TW_I64, TW_U8, TW_U16, TW_U32, TW_U64, TW_BOOL}) {
    CHECK(type == number++);
  }
  number = 0;
  for (const tw_status status :
       {TW_OK, TW_UNSUPPORTED_VERSION, TW_UNSUPPORTED_CPU, TW_BAD_ARGUMENT, TW_DTYPE_MISMATCH,
        TW_SHAPE_MISMATCH, TW_BAD_DESTINATION, TW_ALIASED_ARGUMENTS, TW_OUT_OF_MEMORY,
        TW_OUT_OF_BOUNDS, TW_INDEX_OUT_OF_RANGE, TW_UNMAPPED_ADDRESS, TW_INTERNAL_ERROR}) {
    CHECK(status == number++);
  }
  const std::array<std::int64_t, 2> shape = {2, 3};
  const tw_tensor tensor = tw_dense(&number, TW_I32, 2, shape.data());
  CHECK((tensor.data == &number && tensor.dtype == TW_I32 && tensor.rank == 2));
  CHECK((tensor.shape[1] == 3 && tensor.strides[0] == 3 && sizeof(tensor) == 144));
  CHECK(std::string(tw_last_error()).empty());
}
