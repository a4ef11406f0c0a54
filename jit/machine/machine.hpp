// The CPU that code is made for. tuning.hpp has the constants that are not facts about it.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "runtime/call/cpu.hpp"

namespace tilewright::detail {

constexpr std::int64_t cache_line = 64;
/// Lanes move cheaply only within a piece of a register of this size, unless `permutes` says more.
constexpr int piece_bytes = 16;

struct Machine {
  std::string triple;
  std::string cpu;       ///< LLVM's name for the processor to tune for.
  std::string features;  ///< LLVM's feature string; with `triple` and `cpu` it fixes the rest.
  bool x86 = true;
  int vector_bytes = 16;
  int vector_registers = 16;
  bool fma = false;
  bool f16 = false;           ///< Converts f16 in hardware.
  bool masked_words = false;  ///< Has masked loads and stores of 32-bit and 64-bit elements.
  bool masked_bytes = false;  ///< And of 8-bit and 16-bit ones, with registers for masks (AVX-512).
  /// Which rows of the table of instructions it may use. One that `features` lacks is spelled out,
  /// which lets tests run the layouts of one CPU on another.
  CpuFeatures instructions = 0;
  int l1_bytes = 32 << 10;
  int l2_bytes = 512 << 10;
  int l3_bytes = 32 << 20;

  [[nodiscard]] bool has_masked_moves(int element_bytes) const {
    return element_bytes >= 4 ? masked_words : masked_bytes;
  }
  /// Whether one instruction picks any lanes of this size from two whole registers.
  [[nodiscard]] bool permutes(int element_bytes) const {
    return masked_bytes && (element_bytes > 1 || (instructions & cpu::avx512_vbmi) != 0);
  }
};

/// Everything besides the graph that decides the code.
struct CodeOptions {
  Machine machine;
  int threads = 1;             ///< How many workers grids are cut for. Any number may run them.
  bool count_windows = false;  ///< Count inlined hits in Worker::hits.
  /// Tensors may lie in pages that do not adjoin in host memory. Other code refuses those.
  bool paged = false;
  bool verifies = false;  ///< Check the program after every pass. It changes no code.
  /// By parameter, the rows that were longer in the first call than what the kernel reads of them.
  std::map<int, std::int64_t> row_lengths{};
};

constexpr std::int64_t ceil_div(std::int64_t a, std::int64_t b) { return (a / b) + (a % b > 0); }
constexpr std::int64_t round_up(std::int64_t a, std::int64_t b) { return ceil_div(a, b) * b; }

}  // namespace tilewright::detail
