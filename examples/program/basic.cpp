// Entries for elementwise operations, products and moves.
#include <algorithm>

#include "entries.hpp"

namespace program {
namespace {

using tw::DType;

Dims product_shape(const tw::Request& r) {
  return reference::matmul_shape(shape_of(r, 0, 1), shape_of(r, 1, 1));
}

Array product(const Inputs& in, const tw::Settings& /*settings*/) {
  return reference::matmul(in[0], in[1]);
}

tw::KernelEntry add() {
  return {.name = "add",
          .summary = "a + b, with broadcasting",
          .inputs = {{"a", {1024, 1024}}, {"b", {1024, 1024}}},
          .make =
              [](const tw::Request& r) {
                const Dims shape = reference::broadcast(shape_of(r, 0), shape_of(r, 1));
                return call(kernels::add(r.options), r, shape);
              },
          .reference = answer(
              [](const Inputs& in, const tw::Settings&) { return reference::add(in[0], in[1]); }),
          .tolerance = 1e-6};
}

tw::KernelEntry gelu() {
  const auto make = [](const tw::Request& r) {
    return call(kernels::gelu({r.settings.flag("approximate")}, r.options), r, shape_of(r, 0));
  };
  const auto right = [](const Inputs& in, const tw::Settings& s) {
    return reference::gelu(in[0], s.flag("approximate"));
  };
  return {.name = "gelu",
          .summary = "GELU of each element",
          .inputs = {{"x", {1024, 1024}}},
          .settings = {{"approximate", 0}},
          .make = make,
          .reference = answer(right),
          .tolerance = 1e-5};
}

tw::KernelEntry matmul() {
  const auto make = [](const tw::Request& r) {
    const kernels::MatmulSettings tiles = {
        r.settings.integer("tile_m"), r.settings.integer("tile_k"), r.settings.integer("tile_n")};
    return call(kernels::matmul(tiles, r.options), r, product_shape(r));
  };
  return {.name = "matmul",
          .summary = "matrix product, with broadcast batches",
          .inputs = {{"a", {512, 512}}, {"b", {512, 512}}},
          .settings = {{"tile_m", 128, {32, 64, 128}},
                       {"tile_k", 128, {64, 128}},
                       {"tile_n", 512, {128, 256, 512}}},
          .make = make,
          .reference = answer(product)};
}

tw::KernelEntry matmul_bf16() {
  const auto make = [](const tw::Request& r) {
    return call(kernels::matmul_bf16(r.options), r, product_shape(r));
  };
  return {.name = "matmul_bf16",
          .summary = "matrix product of bf16, as f32",
          .inputs = {{"a", {512, 512}, {DType::bf16}}, {"b", {512, 512}, {DType::bf16}}},
          .make = make,
          .reference = answer(product)};
}

tw::KernelEntry matmul_int8() {
  const auto make = [](const tw::Request& r) {
    return call(kernels::matmul_int8(r.options), r, product_shape(r), DType::i32);
  };
  return {.name = "matmul_int8",
          .summary = "matrix product of int8, as int32",
          .inputs = {{"a", {512, 512}, {DType::i8}}, {"b", {512, 512}, {DType::i8}}},
          .make = make,
          .reference = answer(product)};
}

tw::KernelEntry matmul_bias_gelu() {
  const auto make = [](const tw::Request& r) {
    return call(kernels::matmul_bias_gelu({r.settings.flag("approximate")}, r.options), r,
                product_shape(r));
  };
  const auto right = [](const Inputs& in, const tw::Settings& s) {
    return reference::gelu(reference::add(product(in, s), in[2]), s.flag("approximate"));
  };
  return {.name = "matmul_bias_gelu",
          .summary = "gelu(a b + bias), fused",
          .inputs = {{"a", {256, 768}}, {"b", {768, 1024}}, {"bias", {1024}}},
          .settings = {{"approximate", 0}},
          .make = make,
          .reference = answer(right)};
}

tw::KernelEntry transpose() {
  const auto make = [](const tw::Request& r) {
    Dims shape = shape_of(r, 0);
    std::reverse(shape.begin(), shape.end());
    return call(kernels::transpose({}, r.options), r, shape);
  };
  const auto right = [](const Inputs& in, const tw::Settings&) {
    return reference::transpose(in[0]);
  };
  return {.name = "transpose",
          .summary = "x with its axes reversed",
          .inputs = {{"x", {1024, 1024}}},
          .make = make,
          .reference = answer(right),
          .tolerance = 0};
}

tw::KernelEntry embedding() {
  const auto make = [](const tw::Request& r) {
    const Dims table = shape_of(r, 0, 1);
    Dims shape = shape_of(r, 1);
    shape.insert(shape.end(), table.begin() + 1, table.end());
    return r.inputs[1].dtype() == DType::i32
               ? call(kernels::embedding<std::int32_t>(r.options), r, shape)
               : call(kernels::embedding<std::int64_t>(r.options), r, shape);
  };
  const auto samples = [] {
    return std::vector{seeded({4096, 768}), seeded({1024}, 0, 4096, DType::i64)};
  };
  const auto right = [](const Inputs& in, const tw::Settings&) {
    return reference::embedding(in[0], in[1]);
  };
  return {.name = "embedding",
          .summary = "the entries of a table that ids name",
          .inputs = {{"table", {4096, 768}}, {"ids", {1024}, id_types()}},
          .make = make,
          .samples = samples,
          .reference = answer(right),
          .tolerance = 0};
}

tw::KernelEntry embedding_gradient() {
  const auto make = [](const tw::Request& r) {
    const std::vector<tw::Argument> arguments = {r.inputs[0], r.inputs[1], r.inputs[2].clone()};
    return r.inputs[0].dtype() == DType::i32
               ? tw::Call(kernels::embedding_gradient<std::int32_t>(r.options), arguments)
               : tw::Call(kernels::embedding_gradient<std::int64_t>(r.options), arguments);
  };
  const auto samples = [] {
    return std::vector{seeded({1024}, 0, 4096, DType::i64), seeded({1024, 768}),
                       tw::Tensor::zeros<float>({4096, 768})};
  };
  const auto right = [](const Inputs& in, const tw::Settings&) {
    return reference::embedding_gradient(in[0], in[1], in[2]);
  };
  return {.name = "embedding_gradient",
          .summary = "table_gradient, plus each entry of gradient at its id (scatter-add)",
          .inputs = {{"ids", {1024}, id_types()},
                     {"gradient", {1024, 768}},
                     {"table_gradient", {4096, 768}}},
          .make = make,
          .samples = samples,
          .reference = answer(right)};
}

}  // namespace

void add_basic_kernels(tw::Registry& registry) {
  for (const auto entry : {add, gelu, matmul, matmul_bf16, matmul_int8, matmul_bias_gelu, transpose,
                           embedding, embedding_gradient}) {
    registry.add(entry());
  }
}

}  // namespace program
