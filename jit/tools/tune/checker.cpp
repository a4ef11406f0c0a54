#include "jit/tools/tune/checker.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <random>
#include <span>
#include <utility>

#include "runtime/launch/cpu.hpp"

namespace tilewright {
namespace detail {
namespace {

/// The most that the inputs are taken to change by, relative to their size: 256 roundings of a
/// float, which is what a sum of some ten thousand terms gathers at worst.
constexpr double largest_change = 0x1p-16;
/// One probe may happen to move an element very little. An error that is still `hopeless` times too
/// large after the first few is not worth the time of the rest.
constexpr int first_probes = 3;
constexpr int most_probes = 16;
constexpr double hopeless = 100;
constexpr double infinity = std::numeric_limits<double>::infinity();

std::vector<double> values_of(const Tensor& tensor) {
  return tensor.cast<double>().to_vector<double>();
}

std::vector<Tensor> clones_of(const std::vector<Tensor>& tensors) {
  std::vector<Tensor> clones;
  clones.reserve(tensors.size());
  for (const Tensor& tensor : tensors) clones.push_back(tensor.clone());
  return clones;
}

/// The gap after 1, and the gap after 0.
std::pair<double, double> gaps_of(DType type) {
  switch (type) {
    case DType::f64: return {0x1p-52, 0x1p-1074};
    case DType::f32: return {0x1p-23, 0x1p-149};
    case DType::f16: return {0x1p-10, 0x1p-24};
    case DType::bf16: return {0x1p-7, 0x1p-133};
    case DType::f8e4m3: return {0x1p-3, 0x1p-9};
    default: return {0x1p-2, 0x1p-16};
  }
}

std::vector<double> sizes_in(std::span<const double> values) {
  std::vector<double> sizes;
  for (const double value : values) {
    if (std::isfinite(value) && value != 0) sizes.push_back(std::abs(value));
  }
  return sizes;
}

/// The lower quartile, so that outliers and masked elements hide no error in the others.
double small_size_in(std::span<const double> values) {
  std::vector<double> sizes = sizes_in(values);
  if (sizes.empty()) return 0;
  const auto quartile = sizes.begin() + ((std::ssize(sizes) - 1) / 4);
  std::ranges::nth_element(sizes, quartile);
  return *quartile;
}

/// The length of a row. Short ones are taken together, since all of one may cancel by chance.
std::size_t row_length(const IntList& shape) {
  constexpr std::size_t shortest = 32;
  const std::size_t row =
      shape.size() == 0 ? 1 : std::max<std::int64_t>(shape[shape.size() - 1], 1);
  return (shortest + row - 1) / row * row;
}

/// The product of the inputs' largest sizes, each taken as 1 at most.
double scale_of(const std::vector<Tensor>& inputs) {
  double scale = 1;
  for (const Tensor& input : inputs) {
    if (!is_float(input.dtype())) continue;
    const std::vector<double> sizes = sizes_in(values_of(input));
    if (!sizes.empty()) scale *= std::min(1.0, std::ranges::max(sizes));
  }
  return scale;
}

/// Copies, with each float changed by up to `step` of itself. The opposite step undoes each change.
std::vector<Tensor> nudged(std::vector<Tensor> inputs, double step, int seed) {
  std::mt19937 random(seed);
  for (Tensor& input : inputs) {
    if (!is_float(input.dtype())) {
      input = input.clone();
      continue;
    }
    std::vector<double> values = values_of(input);
    for (double& value : values)
      value *= 1 + (step * ((static_cast<double>(random()) * 0x1p-31) - 1));
    input = borrow(values, input.shape()).cast(input.dtype());
  }
  return inputs;
}

template <class T>
std::string describe(const IntList& shape, std::size_t offset, T found, T wanted) {
  IntList position = shape;
  for (std::size_t d = shape.size(); d-- > 0; offset /= shape[d]) {
    position[d] = static_cast<std::int64_t>(offset % shape[d]);
  }
  return fmt::format("has {} at {}, and should have {}", found, to_string(position), wanted);
}

template <class T>
std::optional<std::string> first_unequal(const Tensor& actual, const Tensor& expected) {
  const std::vector<T> found = actual.cast<T>().template to_vector<T>();
  const std::vector<T> wanted = expected.cast<T>().template to_vector<T>();
  const auto [at, other] = std::ranges::mismatch(found, wanted);
  if (at == found.end()) return std::nullopt;
  return describe(actual.shape(), at - found.begin(), *at, *other);
}

/// All that must be exact: the shape, and integers.
std::optional<std::string> exact_difference(const Tensor& actual, const Tensor& expected) {
  if (actual.shape() != expected.shape()) {
    return fmt::format("has shape {}, and should have {}", to_string(actual.shape()),
                       to_string(expected.shape()));
  }
  if (is_float(actual.dtype())) return std::nullopt;
  // Doubles tell signs apart, and 64-bit integers the low bits of large values.
  if (auto found = first_unequal<double>(actual, expected)) return found;
  if (is_float(expected.dtype())) return std::nullopt;
  return first_unequal<std::int64_t>(actual, expected);
}

}  // namespace

Checker::Checker(const std::vector<Tensor>& expected, const std::vector<Tensor>& inputs,
                 double tolerance)
    : expected_(clones_of(expected)),  // They may be the very tensors that a kernel writes.
      tolerance_(tolerance),
      absolute_(tolerance * scale_of(inputs)),
      movement_(expected.size()) {}

Checker::Checker(const KernelEntry& entry, Request request)
    : Checker(entry.reference(request), request.inputs, entry.tolerance) {
  inputs_ = clones_of(request.inputs);
  reference_ = [reference = entry.reference,
                request = std::move(request)](std::vector<Tensor> inputs) mutable {
    request.inputs = std::move(inputs);
    return reference(request);
  };
}

std::optional<std::string> Checker::mismatch(const std::vector<Tensor>& actual) {
  const DefaultFloatMode mode;
  while (const std::optional<Finding> finding = compare(actual)) {
    const int worthwhile = finding->excess < hopeless ? most_probes : first_probes;
    if (!reference_ || tolerance_ == 0 || finding->excess == 0 || probes_ >= worthwhile) {
      return finding->text;
    }
    probe();
  }
  return std::nullopt;
}

std::optional<Checker::Finding> Checker::compare(const std::vector<Tensor>& actual) const {
  if (actual.size() != expected_.size()) {
    return Finding{
        fmt::format("there are {} outputs, and should be {}", actual.size(), expected_.size())};
  }
  for (std::size_t i = 0; i < actual.size(); ++i) {
    std::optional<Finding> finding;
    if (auto text = exact_difference(actual[i], expected_[i])) {
      finding = {std::move(*text)};
    } else if (is_float(actual[i].dtype())) {
      finding = compare_floats(actual[i], i);
    }
    if (finding) return Finding{fmt::format("output {} {}", i, finding->text), finding->excess};
  }
  return std::nullopt;
}

std::optional<Checker::Finding> Checker::compare_floats(const Tensor& actual,
                                                        std::size_t output) const {
  const std::vector<double> found = values_of(actual);
  const std::vector<double> wanted = values_of(expected_[output]);
  // Whatever the tolerance, a type can neither overflow nor underflow to anything better.
  const std::vector<double> rounded =
      tolerance_ > 0 ? values_of(expected_[output].cast(actual.dtype())) : wanted;
  const double least = absolute_ + (tolerance_ > 0 ? gaps_of(actual.dtype()).second : 0);
  const std::vector<double>& movement = movement_[output];
  const std::size_t row = row_length(actual.shape());
  std::optional<Finding> finding;
  double small_size = 0;
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (i % row == 0) {
      small_size = small_size_in(std::span(wanted).subspan(i, std::min(row, found.size() - i)));
    }
    if (found[i] == wanted[i] || (std::isnan(found[i]) && std::isnan(wanted[i]))) continue;
    if (std::isinf(found[i]) && found[i] == rounded[i]) continue;
    const double error = std::abs(found[i] - wanted[i]);
    const double allowed = (tolerance_ * std::max(std::abs(wanted[i]), small_size)) + least +
                           (movement.empty() ? 0 : movement[i]);
    if (std::isfinite(error) && error <= allowed) continue;
    if (!finding) finding = {describe(actual.shape(), i, found[i], wanted[i])};
    finding->excess = std::max(finding->excess, std::isfinite(error) ? error / allowed : infinity);
  }
  return finding;
}

void Checker::probe() {
  const double change = std::min(tolerance_, largest_change);
  // A type that cannot hold so small a change gets a larger one, whose effect is scaled down.
  double step = change;
  for (const Tensor& input : inputs_) {
    if (is_float(input.dtype())) step = std::max(step, 2 * gaps_of(input.dtype()).first);
  }
  std::vector<Tensor> up;
  std::vector<Tensor> down;
  ++probes_;
  try {
    up = reference_(nudged(inputs_, step, probes_));
    down = reference_(nudged(inputs_, -step, probes_));
  } catch (const std::exception&) {
    return;  // The reference takes only special inputs, so there is nothing to learn from it.
  }
  for (std::size_t output = 0; output < std::min({expected_.size(), up.size(), down.size()});
       ++output) {
    const std::vector<double> middle = values_of(expected_[output]);
    const std::vector<double> above = values_of(up[output]);
    const std::vector<double> below = values_of(down[output]);
    if (above.size() != middle.size() || below.size() != middle.size()) continue;
    std::vector<double>& movement = movement_[output];
    movement.resize(middle.size());
    for (std::size_t i = 0; i < middle.size(); ++i) {
      // The lesser, since a jump to one side, as `floor` has, is no excuse.
      const double moved = std::min(std::abs(above[i] - middle[i]), std::abs(below[i] - middle[i]));
      if (std::isfinite(moved)) movement[i] = std::max(movement[i], moved * change / step);
    }
  }
}

}  // namespace detail

std::optional<std::string> find_mismatch(const std::vector<Tensor>& actual,
                                         const std::vector<Tensor>& expected, double tolerance) {
  return detail::Checker(expected, {}, tolerance).mismatch(actual);
}

}  // namespace tilewright
