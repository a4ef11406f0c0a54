// Products with quantised weights. A format is a few lines of kernel code that turn a block's bytes
// into small integers and their scales; the compiler fuses those into the product. Weights are
// [N, bytes of a row], as they lie in a GGUF file. These kernels are always for `Target::cpu()`.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <tilewright/tilewright.hpp>

namespace tilewright::kernels {

/// What some blocks stand for: each weight is value * scale - minimum. All are [rows, blocks, *].
/// The scales share a block's values out equally, and each minimum is for 32 of them.
struct Decoded {
  Tile<std::int8_t> values;
  Tile<float> scales;
  std::optional<Tile<float>> minima{};
};

/// A way to store weights in blocks.
struct BlockFormat {
  std::string name;          ///< As GGUF spells it, such as "Q4_0".
  std::int64_t weights = 0;  ///< In a block: a multiple of 32.
  std::int64_t bytes = 0;    ///< In a block.
  int head = 0;              ///< See `Packing::head`.
  /// Given a tile of bytes, [rows, blocks, bytes].
  std::function<Decoded(const Tile<std::uint8_t>&)> decode;

  /// For `pack`, which speeds products up by about a quarter.
  [[nodiscard]] Packing packing(bool keep_unpacked = true) const {
    return {1, static_cast<int>(bytes), head, keep_unpacked};
  }
};

/// Q8_0, Q4_0, Q5_0, Q4_K, Q5_K, Q6_K, IQ4_NL and MXFP4.
const std::vector<BlockFormat>& block_formats();
/// The one of those with this name. Throws "bad-argument" if there is none.
const BlockFormat& block_format(std::string_view name,
                                detail::Location where = std::source_location::current());

/// Activations are quantised in blocks of this many.
constexpr std::int64_t activation_block = 32;

/// (x [M, K], weights [N, bytes]) -> x times the transposed weights, as [M, N]. It quantises x.
Kernel<In<float>, In<std::uint8_t>, Out<float>> quantised_matmul(const BlockFormat& format,
                                                                 const Options& options = {});

/// (x [M, K]) -> values [M, K] from -127 to 127, and scales [M, K / 32].
Kernel<In<float>, Out<std::int8_t>, Out<float>> quantise(const Options& options = {});

/// (weights [N, bytes]) -> [N, K].
Kernel<In<std::uint8_t>, Out<float>> dequantise(const BlockFormat& format,
                                                const Options& options = {});

// Their parts, for kernels of your own.

/// `count` bytes of each block, from `first` on.
Tile<std::uint8_t> bytes_at(const Tile<std::uint8_t>& blocks, std::int64_t first,
                            std::int64_t count);
/// The f16 at byte `first` of each block.
Tile<float> half_at(const Tile<std::uint8_t>& blocks, std::int64_t first);
/// Unpacks fields of 1, 2 or 4 `bits`. Each `run` of bytes gives its lowest fields, then the next.
Tile<std::uint8_t> fields_of(const Tile<std::uint8_t>& bytes, int bits, std::int64_t run);

/// Activations as values [rows, K / 32, 32] from -127 to 127, and scales [rows, K / 32, 1].
struct Quantised {
  Tile<std::int8_t> values;
  Tile<float> scales;
};
/// Of a tile [rows, K].
Quantised quantised(const Tile<float>& x);

/// Quantised activations [M, K] and [M, K / 32], times these rows of the weights: [M, rows].
Tile<float> multiply_quantised(const BlockFormat& format, const Tile<std::int8_t>& values,
                               const Tile<float>& scales,
                               const TensorView<const std::uint8_t>& weights, const Slice& rows);

/// The weights that a tile of bytes [rows, bytes of a row] stands for: [rows, K].
Tile<float> dequantised(const BlockFormat& format, const Tile<std::uint8_t>& bytes);

}  // namespace tilewright::kernels
