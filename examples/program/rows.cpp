// Entries for the operations along one axis.
#include <algorithm>
#include <optional>
#include <utility>

#include "entries.hpp"

namespace program {
namespace {

using tw::DType;

using Tensors = std::vector<tw::Tensor>;

/// The first input's axis that the settings name, counted from the front.
int axis_of(const tw::Request& r) {
  const std::int64_t axis = r.settings.integer("axis");
  const int rank = std::max(r.inputs[0].rank(), 1);
  if (axis < -rank || axis >= rank) {
    throw tw::Error("rank-mismatch", "the axis is " + std::to_string(axis) +
                                         ", but the input has rank " + std::to_string(rank));
  }
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

tw::Tensor moved(const tw::Tensor& x, int from, int to) {
  if (from == to) return x;
  std::vector<int> order;
  for (int d = 0; d < x.rank(); ++d) {
    if (d != from) order.push_back(d);
  }
  order.insert(order.begin() + to, from);
  return x.permute(order);
}

/// Turns a reference that works along the last axis into one for the settings' axis. Only the
/// first `shaped` inputs, and the outputs of the first one's rank, have that axis.
auto along_axis(std::function<Tensors(const tw::Request&)> along_last, std::size_t shaped = 1) {
  return [along_last = std::move(along_last), shaped](tw::Request r) {
    const int axis = axis_of(r);
    const tw::IntList shape = r.inputs[0].shape();
    const int last = std::max(r.inputs[0].rank() - 1, 0);
    for (std::size_t i = 0; i < std::min(shaped, r.inputs.size()); ++i) {
      r.inputs[i] = moved(r.inputs[i].broadcast_to(shape), axis, last);
    }
    Tensors outputs = along_last(r);
    for (tw::Tensor& output : outputs) {
      if (output.rank() == last + 1) output = moved(output, last, axis);
    }
    return outputs;
  };
}

kernels::NormSettings norm_settings(const tw::Request& r, int axis) {
  return {static_cast<float>(r.settings.real("epsilon")), axis};
}

tw::KernelEntry softmax() {
  const auto make = [](const tw::Request& r) {
    return call(kernels::softmax({axis_of(r)}, r.options), r, shape_of(r, 0));
  };
  const auto right = [](const Inputs& in, const tw::Settings&) {
    return reference::softmax(in[0]);
  };
  return {.name = "softmax",
          .summary = "softmax along an axis",
          .inputs = {{"x", {1024, 1024}}},
          .settings = {{"axis", -1}},
          .make = make,
          .reference = along_axis(answer(right)),
          .tolerance = 1e-6};
}

tw::KernelEntry layer_norm() {
  const auto make = [](const tw::Request& r) {
    const Dims shape = shape_of(r, 0, 1);
    return call(kernels::layer_norm(norm_settings(r, axis_of(r)), r.options),
                with_bias(r, {shape.back()}), shape);
  };
  const auto right = [](const Inputs& in, const tw::Settings& s) {
    return reference::layer_norm(in[0], in[1], in.size() > 2 ? in[2] : Array(Dims{}),
                                 s.real("epsilon"));
  };
  return {.name = "layer_norm",
          .summary = "layer normalisation along an axis",
          .inputs = {{"x", {1024, 1024}},
                     {"scale", {1024}},
                     {.name = "bias", .sample = {1024}, .optional = true}},
          .settings = {{"epsilon", 1e-5}, {"axis", -1}},
          .make = make,
          .reference = along_axis(answer(right), 3)};
}

tw::KernelEntry rms_norm() {
  const auto make = [](const tw::Request& r) {
    return call(kernels::rms_norm(norm_settings(r, axis_of(r)), r.options), r, shape_of(r, 0, 1));
  };
  const auto right = [](const Inputs& in, const tw::Settings& s) {
    return reference::rms_norm(in[0], in[1], s.real("epsilon"));
  };
  return {.name = "rms_norm",
          .summary = "root-mean-square normalisation along an axis",
          .inputs = {{"x", {1024, 1024}}, {"scale", {1024}}},
          .settings = {{"epsilon", 1e-5}, {"axis", -1}},
          .make = make,
          .reference = along_axis(answer(right), 2)};
}

tw::KernelEntry rms_norm_qkv() {
  const auto make = [](const tw::Request& r) {
    const Dims shape = reference::matmul_shape(shape_of(r, 0, 1), shape_of(r, 2, 2, 2));
    return call(kernels::rms_norm_qkv(norm_settings(r, -1), r.options), r, shape);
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
    return call(kernels::cumsum({axis_of(r)}, r.options), r, shape_of(r, 0, 1));
  };
  const auto right = [](const Inputs& in, const tw::Settings&) { return reference::cumsum(in[0]); };
  return {.name = "cumsum",
          .summary = "running sums along an axis",
          .inputs = {{"x", {1024, 1024}}},
          .settings = {{"axis", -1}},
          .make = make,
          .reference = along_axis(answer(right)),
          .tolerance = 1e-3};  // A float sum keeps the rounding errors of all the terms before it.
}

tw::KernelEntry top_k() {
  const auto result_shape = [](const tw::Request& r) {
    Dims shape = shape_of(r, 0, 1);
    const std::int64_t k = r.settings.integer("k");
    std::int64_t& length = shape[axis_of(r)];
    if (k < 0 || k > length) {
      throw tw::Error("bad-argument", "k is " + std::to_string(k) + ", but a row has " +
                                          std::to_string(length) + " elements");
    }
    length = k;
    return shape;
  };
  const auto make = [=](const tw::Request& r) {
    return tw::Call(kernels::top_k({axis_of(r)}, r.options),
                    {r.inputs[0], tw::Tensor::empty<float>(result_shape(r)),
                     tw::Tensor::empty<std::int64_t>(result_shape(r))});
  };
  const auto right = [](const tw::Request& r) {
    const auto [values, indices] = reference::top_k(Array(r.inputs[0]), r.settings.integer("k"));
    return std::vector{values.to_tensor(DType::f32), indices.to_tensor(DType::i64)};
  };
  return {.name = "top_k",
          .summary = "the k largest along an axis, and their indices (two outputs)",
          .inputs = {{"x", {1024, 1024}}},
          .settings = {{"k", 8}, {"axis", -1}},
          .make = make,
          .reference = along_axis(right),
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
    const kernels::CrossEntropySettings settings = {ignored_label(r.settings), axis_of(r)};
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
          .settings = {{"ignore_index", no_label}, {"axis", -1}},
          .make = make,
          .reference = along_axis(answer(right)),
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
