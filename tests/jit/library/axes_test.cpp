// The row kernels along other axes, against the references on tensors with that axis moved last.
#include <tilewright/kernels.hpp>

#include "check.hpp"
#include "examples/reference/reference.hpp"
#include "tests/support/everywhere.hpp"
#include "tests/support/tensors.hpp"

namespace {

/// A tensor of rank 3 with `axis` moved to the end.
tw::Tensor axis_last(const tw::Tensor& x, int axis) {
  return axis == 0 ? x.permute({1, 2, 0}) : x.permute({0, 2, 1});
}

std::string compared(const tw::Tensor& found, const reference::Array& expected) {
  return tw::test::difference(found, {expected.values().begin(), expected.values().end()},
                              {2e-5, 2e-5});
}

std::string code_thrown(const std::function<void()>& action) {
  try {
    action();
  } catch (const tw::Error& error) {
    return error.code();
  }
  return "none";
}

}  // namespace

TEST_CASE("the row kernels take an axis") {
  EVERYWHERE(options);
  using reference::Array;
  const int axis = GENERATE(0, -2);
  const tw::Tensor x = seeded({5, 19, 131});
  const tw::Tensor y = tw::Tensor::empty<float>({5, 19, 131});
  const Array rows(axis_last(x, axis));

  tw::kernels::softmax({axis}, options)(x, y);
  CHECK(compared(axis_last(y, axis), reference::softmax(rows)) == "");
  tw::kernels::cumsum({axis}, options)(x, y);
  CHECK(compared(axis_last(y, axis), reference::cumsum(rows)) == "");

  const tw::Tensor scale = seeded({19, 1});
  const tw::Tensor bias = seeded({131});
  const Array scales(axis_last(scale.reshape({1, 19, 1}), axis));
  const Array biases(axis_last(bias.reshape({1, 1, 131}), axis));
  tw::kernels::layer_norm({.axis = axis}, options)(x, scale, bias, y);
  CHECK(compared(axis_last(y, axis), reference::layer_norm(rows, scales, biases, 1e-5)) == "");
  tw::kernels::rms_norm({.axis = axis}, options)(x, scale, y);
  CHECK(compared(axis_last(y, axis), reference::rms_norm(rows, scales, 1e-5)) == "");

  const tw::IntList top = axis == 0 ? tw::IntList{3, 19, 131} : tw::IntList{5, 3, 131};
  const tw::Tensor values = tw::Tensor::empty<float>(top);
  const tw::Tensor indices = tw::Tensor::empty<std::int64_t>(top);
  tw::kernels::top_k({axis}, options)(x, values, indices);
  const auto [right_values, right_indices] = reference::top_k(rows, 3);
  CHECK(compared(axis_last(values, axis), right_values) == "");
  CHECK(compared(axis_last(indices, axis), right_indices) == "");

  const tw::IntList others = {axis == 0 ? 19 : 5, 131};
  const tw::Tensor labels = seeded(others, 0, 5, tw::DType::i32);
  const tw::Tensor loss = tw::Tensor::empty<float>(others);
  tw::kernels::cross_entropy({.axis = axis}, options)(x, labels, loss);
  CHECK(compared(loss, reference::cross_entropy(rows, Array(labels), {})) == "");
}

TEST_CASE("a norm over the trailing axes") {
  EVERYWHERE(options);
  using reference::Array;
  const tw::Tensor x = seeded({5, 3, 7});
  const tw::Tensor y = tw::Tensor::empty<float>({5, 3, 7});
  const tw::Tensor scale = seeded({3, 7});
  const Array bias(seeded({7}));
  const Array biases =
      Array::generate({21}, [&](const reference::Dims& at) { return bias(at[0] % 7); });
  tw::kernels::layer_norm({.axis = 1, .trailing = true}, options)(
      x, scale, bias.to_tensor(tw::DType::f32), y);
  CHECK(compared(y, reference::layer_norm(Array(x).reshaped({5, 21}), Array(scale).reshaped({21}),
                                          biases, 1e-5)) == "");
}

TEST_CASE("an axis that a kernel cannot take") {
  const tw::Tensor x = seeded({2, 3});
  const tw::Tensor y = tw::Tensor::empty<float>({2, 3});
  CHECK(code_thrown([&] { tw::kernels::softmax({2}, {})(x, y); }) == "rank-mismatch");
  CHECK(code_thrown([&] { tw::kernels::rms_norm({.axis = -3})(x, x, y); }) == "rank-mismatch");
  CHECK(code_thrown([&] {
          tw::kernels::rms_norm_qkv({.axis = 0})(x, seeded({3}), seeded({3, 3}), y);
        }) == "bad-argument");
}

TEST_CASE("the program's entries take an axis") {
  const Changes first = {{"axis", 0}};
  check("softmax", floats({{5, 3, 9}}), first);
  check("cumsum", floats({{5, 3, 9}}), {{"axis", -2}});
  check("layer_norm", floats({{5, 3, 9}, {5, 1, 1}, {9}}), first);
  check("layer_norm", floats({{5, 9}, {5, 1}}), first);
  check("rms_norm", floats({{5, 3, 9}, {3, 1}}), {{"axis", 1}});
  check("top_k", floats({{5, 3, 9}}), {{"axis", 0}, {"k", 2}});
  check("cross_entropy", {seeded({5, 3, 9}), seeded({3, 9}, 0, 5, tw::DType::i32)}, first);
  const tw::Tensor ones = seeded({2, 3}, 1, 1);
  CHECK(run("cumsum", {ones}, first)[0].to_vector<float>() == std::vector<float>{1, 1, 1, 2, 2, 2});
  CHECK(error_of("top_k", {ones}, {{"axis", 2}}) == "rank-mismatch");
}
