// Entries for the operations along the last axis.
#include <optional>

#include "entries.hpp"

namespace program {
namespace {

using tw::DType;

kernels::NormSettings norm_settings(const tw::Request& r) {
  return {static_cast<float>(r.settings.real("epsilon"))};
}

tw::KernelEntry softmax() {
  const auto make = [](const tw::Request& r) {
    return call(kernels::softmax(r.options), r, shape_of(r, 0));
  };
  const auto right = [](const Inputs& in, const tw::Settings&) {
    return reference::softmax(in[0]);
  };
  return {.name = "softmax",
          .summary = "softmax along the last axis",
          .inputs = {{"x", {1024, 1024}}},
          .make = make,
          .reference = answer(right),
          .tolerance = 1e-6};
}

tw::KernelEntry layer_norm() {
  const auto make = [](const tw::Request& r) {
    const Dims shape = shape_of(r, 0, 1);
    return call(kernels::layer_norm(norm_settings(r), r.options), with_bias(r, {shape.back()}),
                shape);
  };
  const auto right = [](const Inputs& in, const tw::Settings& s) {
    return reference::layer_norm(in[0], in[1], in.size() > 2 ? in[2] : Array(Dims{}),
                                 s.real("epsilon"));
  };
  return {.name = "layer_norm",
          .summary = "layer normalisation along the last axis",
          .inputs = {{"x", {1024, 1024}},
                     {"scale", {1024}},
                     {.name = "bias", .sample = {1024}, .optional = true}},
          .settings = {{"epsilon", 1e-5}},
          .make = make,
          .reference = answer(right)};
}

tw::KernelEntry rms_norm() {
  const auto make = [](const tw::Request& r) {
    return call(kernels::rms_norm(norm_settings(r), r.options), r, shape_of(r, 0, 1));
  };
  const auto right = [](const Inputs& in, const tw::Settings& s) {
    return reference::rms_norm(in[0], in[1], s.real("epsilon"));
  };
  return {.name = "rms_norm",
          .summary = "root-mean-square normalisation along the last axis",
          .inputs = {{"x", {1024, 1024}}, {"scale", {1024}}},
          .settings = {{"epsilon", 1e-5}},
          .make = make,
          .reference = answer(right)};
}

tw::KernelEntry rms_norm_qkv() {
  const auto make = [](const tw::Request& r) {
    const Dims shape = reference::matmul_shape(shape_of(r, 0, 1), shape_of(r, 2, 2, 2));
    return call(kernels::rms_norm_qkv(norm_settings(r), r.options), r, shape);
  };
  const auto right = [](const Inputs& in, const tw::Settings& s) {
    return reference::matmul(reference::rms_norm(in[0], in[1], s.real("epsilon")), in[2]);
  };
  return {.name = "rms_norm_qkv",
          .summary = "rms_norm and the projection to Q, K and V, fused",
          .inputs = {{"x", {256, 512}}, {"scale", {512}}, {"weights", {512, 1536}}},
          .settings = {{"epsilon", 1e-5}},
          .make = make,
          .reference = answer(right)};
}

tw::KernelEntry cumsum() {
  const auto make = [](const tw::Request& r) {
    return call(kernels::cumsum(r.options), r, shape_of(r, 0, 1));
  };
  const auto right = [](const Inputs& in, const tw::Settings&) { return reference::cumsum(in[0]); };
  return {.name = "cumsum",
          .summary = "running sums along the last axis",
          .inputs = {{"x", {1024, 1024}}},
          .make = make,
          .reference = answer(right),
          .tolerance = 1e-3};  // A float sum keeps the rounding errors of all the terms before it.
}

tw::KernelEntry top_k() {
  const auto result_shape = [](const tw::Request& r) {
    Dims shape = shape_of(r, 0, 1);
    const std::int64_t k = r.settings.integer("k");
    if (k < 0 || k > shape.back()) {
      throw tw::Error("bad-argument", "k is " + std::to_string(k) + ", but a row has " +
                                          std::to_string(shape.back()) + " elements");
    }
    shape.back() = k;
    return shape;
  };
  const auto make = [=](const tw::Request& r) {
    return tw::Call(kernels::top_k(r.options),
                    {r.inputs[0], tw::Tensor::empty<float>(result_shape(r)),
                     tw::Tensor::empty<std::int64_t>(result_shape(r))});
  };
  const auto right = [=](const tw::Request& r) {
    const auto [values, indices] = reference::top_k(Array(r.inputs[0]), result_shape(r).back());
    return std::vector{values.to_tensor(DType::f32), indices.to_tensor(DType::i64)};
  };
  return {.name = "top_k",
          .summary = "the k largest along the last axis, and their indices (two outputs)",
          .inputs = {{"x", {1024, 1024}}},
          .settings = {{"k", 8}},
          .make = make,
          .reference = right,
          .tolerance = 0};
}

// Any small number may be a label, and -1 and -100 are the usual ones to ignore.
constexpr double no_label = 1e18;

std::optional<std::int64_t> ignored_label(const tw::Settings& settings) {
  if (settings.real("ignore_index") == no_label) return std::nullopt;
  return settings.integer("ignore_index");
}

tw::KernelEntry cross_entropy() {
  const auto make = [](const tw::Request& r) {
    const kernels::CrossEntropySettings settings = {ignored_label(r.settings)};
    return r.inputs[1].dtype() == DType::i32
               ? call(kernels::cross_entropy<std::int32_t>(settings, r.options), r, shape_of(r, 1))
               : call(kernels::cross_entropy<std::int64_t>(settings, r.options), r, shape_of(r, 1));
  };
  const auto right = [](const Inputs& in, const tw::Settings& s) {
    return reference::cross_entropy(in[0], in[1], ignored_label(s));
  };
  return {.name = "cross_entropy",
          .summary = "the loss of each row of logits against its label",
          .inputs = {{"logits", {1024, 1000}}, {"labels", {1024}, id_types()}},
          .settings = {{"ignore_index", no_label}},
          .make = make,
          .reference = answer(right),
          .tolerance = 1e-5};
}

}  // namespace

void add_row_kernels(tw::Registry& registry) {
  for (const auto entry :
       {softmax, layer_norm, rms_norm, rms_norm_qkv, cumsum, top_k, cross_entropy}) {
    registry.add(entry());
  }
}

}  // namespace program
