// Entries for attention, rotary embedding and the selective scan.
#include <optional>

#include "entries.hpp"

namespace program {
namespace {

using tw::DType;

// As in ONNX, -1 stands for no window.
std::optional<std::int64_t> window(const tw::Settings& settings, const char* name) {
  const std::int64_t size = settings.integer(name);
  return size == -1 ? std::nullopt : std::optional(size);
}

// Zero stands for the default.
std::optional<float> scale(const tw::Settings& settings) {
  const auto value = static_cast<float>(settings.real("scale"));
  return value == 0 ? std::nullopt : std::optional(value);
}

tw::KernelEntry attention() {
  const auto make = [](const tw::Request& r) {
    const kernels::AttentionSettings settings = {.causal = r.settings.flag("causal"),
                                                 .left_window = window(r.settings, "left_window"),
                                                 .right_window = window(r.settings, "right_window"),
                                                 .scale = scale(r.settings)};
    Dims shape = shape_of(r, 0, 4, 4);
    shape.back() = shape_of(r, 2, 4, 4).back();
    return call(kernels::attention(settings, r.options), r, shape);
  };
  const auto right = [](const Inputs& in, const tw::Settings& s) {
    reference::Reach reach = {window(s, "left_window"), window(s, "right_window")};
    if (s.flag("causal")) reach.after = 0;
    return reference::attention(in[0], in[1], in[2], reach, scale(s));
  };
  return {.name = "attention",
          .summary = "scaled dot-product attention over batch x heads x length x size",
          .inputs = {{"q", {1, 4, 512, 64}}, {"k", {1, 4, 512, 64}}, {"v", {1, 4, 512, 64}}},
          .settings = {{"causal", 0}, {"left_window", -1}, {"right_window", -1}, {"scale", 0}},
          .make = make,
          .reference = answer(right),
          .tolerance = 1e-5};
}

tw::KernelEntry paged_attention() {
  const auto make = [](const tw::Request& r) {
    Dims shape = shape_of(r, 0, 3, 3);
    shape.back() = shape_of(r, 2, 4, 4).back();
    return call(kernels::paged_attention(r.options), r, shape);
  };
  const auto samples = [] {
    return std::vector{seeded({8, 8, 64}), seeded({64, 2, 64, 64}, -1, 1, DType::f32, 1),
                       seeded({64, 2, 64, 64}, -1, 1, DType::f32, 2),
                       seeded({8, 8}, 0, 64, DType::i32), seeded({8}, 100, 513, DType::i32)};
  };
  const auto right = [](const Inputs& in, const tw::Settings&) {
    return reference::paged_attention(in[0], in[1], in[2], in[3], in[4]);
  };
  return {.name = "paged_attention",
          .summary = "attention for one token of each sequence, over a paged cache",
          .inputs = {{"q", {8, 8, 64}},
                     {"k", {64, 2, 64, 64}},
                     {"v", {64, 2, 64, 64}},
                     {"block_table", {8, 8}, {DType::i32}},
                     {"lengths", {8}, {DType::i32}}},
          .make = make,
          .samples = samples,
          .reference = answer(right),
          .tolerance = 1e-5};
}

tw::KernelEntry rotary_embedding() {
  const auto make = [](const tw::Request& r) {
    return call(kernels::rotary_embedding({r.settings.flag("interleaved")}, r.options), r,
                shape_of(r, 0));
  };
  const auto right = [](const Inputs& in, const tw::Settings& s) {
    return reference::rotary_embedding(in[0], in[1], in[2], s.flag("interleaved"));
  };
  return {.name = "rotary_embedding",
          .summary = "rotates pairs of elements by the angles of their positions",
          .inputs = {{"x", {1, 8, 1024, 128}}, {"cos", {1024, 64}}, {"sin", {1024, 64}}},
          .settings = {{"interleaved", 0}},
          .make = make,
          .reference = answer(right),
          .tolerance = 1e-6};
}

tw::KernelEntry selective_scan() {
  const auto make = [](const tw::Request& r) {
    return call(kernels::selective_scan(r.options), r, shape_of(r, 0));
  };
  // Positive steps and negative rates, as in a trained model: otherwise the state overflows.
  const auto samples = [] {
    return std::vector{seeded({1, 256, 512}),
                       seeded({1, 256, 512}, 0, 0.5, DType::f32, 1),
                       seeded({512, 16}, -2, 0, DType::f32, 2),
                       seeded({1, 256, 16}, -1, 1, DType::f32, 3),
                       seeded({1, 256, 16}, -1, 1, DType::f32, 4),
                       seeded({512}, -1, 1, DType::f32, 5)};
  };
  const auto right = [](const Inputs& in, const tw::Settings&) {
    return reference::selective_scan(in[0], in[1], in[2], in[3], in[4], in[5]);
  };
  return {.name = "selective_scan",
          .summary = "Mamba's state-space recurrence",
          .inputs = {{"u", {1, 256, 512}},
                     {"delta", {1, 256, 512}},
                     {"a", {512, 16}},
                     {"b", {1, 256, 16}},
                     {"c", {1, 256, 16}},
                     {"skip", {512}}},
          .make = make,
          .samples = samples,
          .reference = answer(right)};
}

}  // namespace

void add_sequence_kernels(tw::Registry& registry) {
  for (const auto entry : {attention, paged_attention, rotary_embedding, selective_scan}) {
    registry.add(entry());
  }
}

}  // namespace program
