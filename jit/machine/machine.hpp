// The CPU that code is made for.
#pragma once

#include <string>

namespace tilewright::detail {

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
  bool masked_bytes = false;  ///< And of 8-bit and 16-bit ones (AVX-512).
  bool dot_int8 = false;      ///< VNNI at the full vector width, or Arm's dot product.
  bool dot_bf16 = false;      ///< AVX512-BF16.
  int l1_bytes = 32 << 10;
  int l2_bytes = 512 << 10;
};

}  // namespace tilewright::detail
