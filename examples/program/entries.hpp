// What the entries of the `tilewright` program's registry share.
#pragma once

#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

#include <tilewright/kernels.hpp>
#include <tilewright/registry.hpp>

#include "reference/reference.hpp"

namespace program {

namespace tw = tilewright;
namespace kernels = tilewright::kernels;
using reference::Array;
using reference::Dims;

/// Each of these registers one family of the library's kernels.
void add_basic_kernels(tw::Registry& registry);
void add_row_kernels(tw::Registry& registry);
void add_sequence_kernels(tw::Registry& registry);
void add_image_kernels(tw::Registry& registry);

/// The types that ids and labels may have.
inline std::vector<tw::DType> id_types() { return {tw::DType::i64, tw::DType::i32}; }

/// A call on the request's inputs, then one new output.
tw::Call call(const tw::AnyKernel& kernel, const tw::Request& request, const tw::IntList& shape,
              tw::DType type = tw::DType::f32);

/// The shape of input `number`, which must have a rank from `low` to `high`.
Dims shape_of(const tw::Request& request, int number, int low = 0, int high = 8);

/// The request, with zeros of `shape` for its optional third input if that was left out.
tw::Request with_bias(tw::Request request, const tw::IntList& shape);

/// The request's inputs, for a reference.
using Inputs = std::vector<Array>;

/// Makes an entry's `reference` from a function with one result.
std::function<std::vector<tw::Tensor>(const tw::Request&)> answer(
    std::function<Array(const Inputs&, const tw::Settings&)> compute);

/// Seeded values in [low, high), rounded down if `type` is an integer type.
tw::Tensor seeded(const tw::IntList& shape, double low = -1, double high = 1,
                  tw::DType type = tw::DType::f32, unsigned seed = 0);

}  // namespace program
