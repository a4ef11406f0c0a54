#include "matrix.hpp"

#include <algorithm>
#include <array>

namespace llama {
namespace {

constexpr std::array<const char*, 3> float_types = {"F32", "F16", "BF16"};

}  // namespace

std::optional<WeightType> WeightType::named(const std::string& name) {
  for (const tw::kernels::BlockFormat& format : tw::kernels::block_formats()) {
    if (format.name == name) return WeightType{name, &format};
  }
  if (std::ranges::count(float_types, name) == 0) return {};
  return WeightType{name};
}

std::string WeightType::names() {
  std::string all;
  for (const tw::kernels::BlockFormat& format : tw::kernels::block_formats()) {
    all += format.name + " ";
  }
  for (const std::string name : float_types) all += name + " ";
  all.pop_back();
  return all;
}

std::int64_t WeightType::weights_in(std::int64_t bytes) const {
  if (blocks != nullptr) return bytes / blocks->bytes * blocks->weights;
  return bytes / (name == "F32" ? 4 : 2);
}

tw::Packing WeightType::packing() const {
  return blocks != nullptr ? blocks->packing(false)
                           : tw::Packing{.axis = 1, .keep_unpacked = false};
}

tw::Tile<float> WeightType::decoded(const tw::Tile<std::uint8_t>& bytes) const {
  if (blocks != nullptr) return tw::kernels::dequantised(*blocks, bytes);
  if (name == "F16") return tw::cast<float>(tw::bitcast<tw::f16>(bytes));
  if (name == "BF16") return tw::cast<float>(tw::bitcast<tw::bf16>(bytes));
  return tw::bitcast<float>(bytes);
}

Multiplicand::Multiplicand(const tw::Slice& tokens, std::int64_t width, const Rows& rows,
                           std::initializer_list<WeightType> types)
    : tokens_(tokens) {
  constexpr std::int64_t block = tw::kernels::activation_block;
  const std::int64_t most = tokens.capacity();
  const auto is_quantised = [](const WeightType& type) { return type.blocks != nullptr; };
  const bool needs_values = std::ranges::any_of(types, is_quantised);
  const bool needs_floats = !std::ranges::all_of(types, is_quantised);
  if (needs_values) {
    values_ = tw::allocate<std::int8_t>({most, width}, tw::hbm, {.name = "values"});
    scales_ = tw::allocate<float>({most, width / block}, tw::hbm, {.name = "scales"});
  }
  if (needs_floats) floats_ = tw::allocate<float>({most, width}, tw::hbm, {.name = "floats"});

  tw::parallel_for(tw::tiles(tokens.length(), std::min<std::int64_t>(most, 4)), [&](tw::Slice m) {
    const tw::Tile x = rows(m);
    if (needs_floats) tw::store(floats_(m, tw::all), x);
    if (!needs_values) return;
    const tw::kernels::Quantised q = tw::kernels::quantised(x);
    tw::store(values_.view().reshape({most, width / block, block})(m, tw::all, tw::all), q.values);
    tw::store(scales_(m, tw::all, tw::new_axis), q.scales);
  });
}

tw::Tile<float> Multiplicand::times(const WeightType& type, const Bytes& weights,
                                    const tw::Slice& outputs) const {
  if (type.blocks == nullptr) {
    return tw::matmul(tw::load(floats_(tokens_, tw::all)),
                      tw::transpose(type.decoded(tw::load(weights(outputs, tw::all)))));
  }
  return tw::kernels::multiply_quantised(*type.blocks, tw::load(values_(tokens_, tw::all)),
                                         tw::load(scales_(tokens_, tw::all)), weights, outputs);
}

}  // namespace llama
