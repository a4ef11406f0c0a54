#include <tilewright/dlpack.hpp>
#include <tilewright/eigen.hpp>

#include "tests/runtime/common.hpp"

namespace tilewright::test {
namespace {

template <class T>
concept Borrowable = requires { borrow(std::declval<T>()); };
static_assert(Borrowable<std::vector<float>&> && !Borrowable<std::vector<float>> &&
              !Borrowable<std::vector<bool>&>);

TEST_CASE("vectors, arrays and spans are borrowed in place") {
  std::vector<float> values(6);
  const tw::Tensor flat = tw::borrow(values);
  const tw::Tensor matrix = tw::borrow(values, {2, 3});
  const tw::Tensor tail = tw::borrow(std::span<const float>(values).subspan(4));
  CHECK((host_data<float>(flat) == values.data() && host_data<float>(matrix) == values.data()));
  CHECK((host_data<const float>(tail) == &values[4] && tail.shape() == IntList{2}));
  CHECK_ERROR(host_data<float>(tail), "bad-destination");
  CHECK_ERROR(borrow(values, {2, 4}), "shape-mismatch", "8", "6");
  const std::array<int, 2> pair = {1, 2};
  CHECK(borrow(pair).is_read_only());
  CHECK_ERROR(host_data<int>(Tensor::growing<int>({1})), "bad-argument", "apart");
}

/// The tensor has the object's shape, and each element at the object's own address.
template <class Object>
bool shares(Object&& object) {
  const Tensor tensor = borrow(object);
  const Tensor matrix = tensor.reshape({object.rows(), object.cols()});
  bool same = tensor.rank() == (std::decay_t<Object>::IsVectorAtCompileTime ? 1 : 2);
  for (Eigen::Index i = 0; i < object.rows(); ++i) {
    for (Eigen::Index j = 0; j < object.cols(); ++j) {
      same = same && host_data<float>(matrix.select(0, i).select(0, j)) == &object(i, j);
    }
  }
  return same;
}

template <int Order>
void check_eigen_order() {
  using Matrix = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Order>;
  Matrix m(5, 7);
  CHECK(shares(m));
  CHECK(shares(m.block(1, 2, 3, 4)));
  CHECK(shares(m.transpose()));
  CHECK(shares(m.row(2)));
  CHECK(shares(m.col(3)));
  CHECK(shares(m.row(2).head(3)));
  CHECK(shares(m.col(3).tail(2)));
  CHECK(shares(m.row(1).segment(2, 4).template tail<2>()));
  CHECK(shares(m.diagonal().segment(1, 3)));
  CHECK(shares(m.array().col(1).head(2)));
  CHECK(borrow(std::as_const(m).col(0).head(2)).is_read_only());
  CHECK(shares(Eigen::Map<Matrix, 0, Eigen::Stride<8, 2>>(m.data(), 3, 4)));
  CHECK(borrow(std::as_const(m).block(0, 0, 2, 2)).is_read_only());
  CHECK(borrow(Eigen::Map<const Matrix>(m.data(), 2, 2)).is_read_only());
}

TEST_CASE("Eigen objects are borrowed in either storage order") {
  check_eigen_order<Eigen::RowMajor>();
  check_eigen_order<Eigen::ColMajor>();
}

TEST_CASE("a class that is derived from Eigen's is borrowed as its base") {
  struct Samples : Eigen::VectorXf {
    using Eigen::VectorXf::VectorXf;
    [[nodiscard]] static const char* data() { return "something else"; }
  };
  Samples samples(5);
  CHECK(shares(samples));
  CHECK(borrow(std::as_const(samples)).is_read_only());
}

TEST_CASE("no stride of zero reaches Eigen::Ref") {
  using Rows = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  using AnyStrides = Eigen::Ref<const Rows, 0, Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>>;
  std::vector<float> memory = {1, 2, 4, 8, 16, 32};
  const auto total = [&](const IntList& shape, const IntList& strides) {
    return AnyStrides(as_eigen<const float>(borrow(memory.data(), shape, strides))).sum();
  };
  CHECK(total({1, 3}, {0, 2}) == 21);
  CHECK(total({2, 1}, {3, 0}) == 9);
  CHECK(total({2, 1}, {3, -1}) == 9);
  CHECK(total({3}, {2}) == 21);
  CHECK(total({0, 3}, {0, 0}) == 0);
  CHECK_ERROR(as_eigen<const float>(borrow(memory).broadcast_to({4, 6})), "bad-argument", "clone");
  CHECK_ERROR(as_eigen<const float>(borrow(memory.data(), {3, 2}, {1, 0})), "bad-argument");
  CHECK_ERROR(as_eigen<const float>(borrow(memory.data(), {3}, {0})), "bad-argument");
}

TEST_CASE("a tensor goes back to Eigen as a map") {
  Eigen::MatrixXf weights = Eigen::MatrixXf::Zero(4, 6);
  const tw::Tensor corner = tw::borrow(weights.block(1, 2, 2, 3));
  tw::as_eigen<float>(corner)(1, 2) = 5;
  CHECK(weights(2, 4) == 5);
  CHECK(as_eigen<const float>(corner.select(0, 1))(2, 0) == 5);
  CHECK_ERROR(as_eigen<float>(corner.expand_dims(0)), "rank-mismatch");
  CHECK_ERROR(as_eigen<float>(corner.slice(0, 1, 2, -1)), "bad-argument", "strides");
}

TEST_CASE("a DLPack export shares the tensor and keeps it alive") {
  const FullPages full;
  const std::size_t before = hbm_allocator().bytes_in_use();
  tw::Tensor tensor = Tensor::from_vector(counting<std::int16_t>(6), {2, 3}).slice(1, 2, 2, -2);
  DLManagedTensor* exported = tw::to_dlpack(tensor);
  const DLTensor& view = exported->dl_tensor;
  CHECK(view.data == host_data<std::int16_t>(tensor));
  CHECK((view.ndim == 2 && view.shape[1] == 2 && view.strides[0] == 3 && view.strides[1] == -2));
  CHECK((view.dtype.code == kDLInt && view.dtype.bits == 16 && view.device.device_type == kDLCPU));
  tensor = {};
  tw::Tensor imported = tw::from_dlpack(exported);
  CHECK(imported.to_vector<std::int16_t>() == std::vector<std::int16_t>{2, 0, 5, 3});
  CHECK_ERROR(to_dlpack(pack(imported)), "bad-destination", "read-only");
  imported = {};
  CHECK(hbm_allocator().bytes_in_use() == before);
}

TEST_CASE("a DLPack import calls the deleter once, and never after an error") {
  std::vector<float> values = counting<float>(8);
  std::array<std::int64_t, 2> shape = {2, 3};
  int deleted = 0;
  const DLManagedTensor good = {
      {values.data(), {kDLCPU, 0}, 2, {kDLFloat, 32, 1}, shape.data(), nullptr, 8},
      &deleted,
      [](DLManagedTensor* self) { ++*static_cast<int*>(self->manager_ctx); }};

  DLManagedTensor given = good;
  given.dl_tensor.dtype.lanes = 4;
  CHECK_ERROR(from_dlpack(&given), "dtype-mismatch", "4 lanes");
  given = good;
  given.dl_tensor.device.device_type = kDLCUDA;
  CHECK_ERROR(from_dlpack(&given), "bad-argument", "CPU");
  given = good;
  CHECK(borrow(given.dl_tensor).shape() == IntList{2, 3});
  Tensor row = from_dlpack(&given).select(0, 1);
  CHECK(row.to_vector<float>() == std::vector<float>{5, 6, 7});
  CHECK(deleted == 0);
  row = {};
  CHECK(deleted == 1);
}

#ifdef DLPACK_MAJOR_VERSION
TEST_CASE("versioned DLPack tensors carry bool and the read-only flag") {
  const std::array<bool, 2> flags = {true, false};
  const Tensor back = from_dlpack(to_dlpack_versioned(borrow(flags)));
  CHECK((back.is_read_only() && host_data<const bool>(back) == flags.data()));
}
#endif

}  // namespace
}  // namespace tilewright::test
