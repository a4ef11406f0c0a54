// Matrices of weights in any type, and what kernels do with them. A kernel takes one as bytes, so
// the same kernel serves block formats and floats.
#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <optional>
#include <string>

#include <tilewright/quantised.hpp>

namespace llama {

namespace tw = tilewright;

/// How weights are stored.
struct WeightType {
  std::string name;                                  ///< As GGUF spells it.
  const tw::kernels::BlockFormat* blocks = nullptr;  ///< Null for "F32", "F16" and "BF16".

  /// The type with this name, if the kernels have it.
  static std::optional<WeightType> named(const std::string& name);
  /// The names of all that they have.
  static std::string names();

  /// The weights in a row of so many bytes.
  [[nodiscard]] std::int64_t weights_in(std::int64_t bytes) const;
  /// The layout that products read fastest, with no unpacked copy.
  [[nodiscard]] tw::Packing packing() const;
  /// In a kernel: what a tile of rows of bytes stands for.
  [[nodiscard]] tw::Tile<float> decoded(const tw::Tile<std::uint8_t>& bytes) const;
};

/// One row for each output.
struct Matrix {
  WeightType type;
  tw::Tensor bytes;
};

/// In a kernel: the left side of some products, prepared once for them all. It is quantised for
/// weights in block formats, and stays as floats for the others.
class Multiplicand {
 public:
  using Bytes = tw::TensorView<const std::uint8_t>;
  /// Gives the rows of a few tokens, [tokens, width].
  using Rows = std::function<tw::Tile<float>(const tw::Slice& tokens)>;

  /// `tokens` starts at 0, and `types` are those of the weights to come.
  Multiplicand(const tw::Slice& tokens, std::int64_t width, const Rows& rows,
               std::initializer_list<WeightType> types);

  /// Its product with some rows of the weights: [tokens, outputs].
  [[nodiscard]] tw::Tile<float> times(const WeightType& type, const Bytes& weights,
                                      const tw::Slice& outputs) const;

 private:
  tw::Slice tokens_;
  tw::KernelTensor<std::int8_t> values_;
  tw::KernelTensor<float> scales_, floats_;
};

}  // namespace llama
