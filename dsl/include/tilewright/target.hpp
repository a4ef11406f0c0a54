// The machine whose limits a kernel is checked against. Kernels always run on the host CPU.
#pragma once

#include <cstdint>
#include <limits>
#include <string>

namespace tilewright {

/// Limits as plain data: change a field of a built-in target, or fill in your own. Sizes are for
/// one partition. The defaults are those of `sunda()`.
struct Target {
  /// Lifts a limit.
  static constexpr std::int64_t unlimited = std::numeric_limits<std::int64_t>::max();

  std::string name = "custom";                ///< Shown in messages and dumps.
  std::int64_t sbuf_partitions = 128;         ///< Most rows of a tile in SBUF.
  std::int64_t sbuf_bytes = 196'608;          ///< Bytes of SBUF, with the reserved part.
  std::int64_t sbuf_reserved_bytes = 16'384;  ///< The end of SBUF; using it earns a warning.
  std::int64_t psum_partitions = 128;         ///< Most rows of a tile in PSUM.
  std::int64_t psum_banks = 8;                ///< A PSUM tile takes whole banks.
  std::int64_t psum_bank_bytes = 2048;        ///< Bytes in one bank.
  std::int64_t matmul_m = 128;                ///< Most rows of a matmul's first operand.
  std::int64_t matmul_k = 128;                ///< Longest contraction of one matmul.
  std::int64_t matmul_n = 512;                ///< Most columns of a matmul's second operand.
  std::int64_t free_dims = 4;                 ///< Most free dimensions of a view on chip.
  bool indirect_free_axis = false;            ///< Whether HBM addresses may vary along a free axis.
  std::int64_t indirect_dims = 1;             ///< Most address tiles in one subscript.
  bool any_axis = false;                      ///< Whether axis 0 can do all that free axes can.

  /// Inferentia 1.
  static Target tonga();
  /// Trainium 1 and Inferentia 2; the default.
  static Target sunda();
  /// Trainium 2.
  static Target cayman();
  /// Trainium 3.
  static Target mariana();
  /// No limit of any hardware: tiles of any size, every operation on every axis, any addresses.
  static Target cpu();

  /// Compares every field.
  bool operator==(const Target&) const = default;
};

}  // namespace tilewright
