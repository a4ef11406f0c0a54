#include "jit/machine/instructions.hpp"

#include <algorithm>
#include <array>

namespace tilewright::detail {
namespace {

using enum DType;

// clang-format off
constexpr auto table = std::to_array<Instruction>({
  {"vpdpbusd",  cpu::avx512_vnni, 64, u8,   i8,   i32, true,  "llvm.x86.avx512.vpdpbusd.512"},
  {"vpdpbusd",  cpu::avx_vnni,    32, u8,   i8,   i32, true,  "llvm.x86.avx512.vpdpbusd.256"},
  {"sdot",      cpu::neon_dot,    16, i8,   i8,   i32, true,  "llvm.aarch64.neon.sdot.v4i32.v16i8"},
  {"udot",      cpu::neon_dot,    16, u8,   u8,   i32, true,  "llvm.aarch64.neon.udot.v4i32.v16i8"},
  {"vdpbf16ps", cpu::avx512_bf16, 64, DType::bf16, DType::bf16, f32, true, "llvm.x86.avx512bf16.dpbf16ps.512"},
  {"vpmaddubsw", cpu::avx512,     64, u8,   i8,   i16, false, "llvm.x86.avx512.pmaddubs.w.512"},
  {"vpmaddubsw", cpu::avx2,       32, u8,   i8,   i16, false, "llvm.x86.avx2.pmadd.ub.sw"},
  {"vpmaddwd",  cpu::avx512,      64, i16,  i16,  i32, false, "llvm.x86.avx512.pmaddw.d.512"},
  {"vpmaddwd",  cpu::avx2,        32, i16,  i16,  i32, false, "llvm.x86.avx2.pmadd.wd"},
  {"pmaddwd",   cpu::sse2,        16, i16,  i16,  i32, false, "llvm.x86.sse2.pmadd.wd"},
});
// clang-format on

bool is_byte(DType type) { return type == i8 || type == u8; }
bool holds(DType wide, DType type) { return wide == type || (wide == i16 && is_byte(type)); }

bool is_usable(const Machine& machine, const Instruction& row) {
  return (row.needs & ~machine.instructions) == 0 && row.vector_bytes == machine.vector_bytes;
}

/// What to add to a range of bytes so that it fits the type, and no further from zero than it must.
std::int32_t offset_into(DType type, Interval range) {
  return static_cast<std::int32_t>(type == u8 ? -range.low
                                              : std::min<std::int64_t>(INT8_MAX - range.high, 0));
}

}  // namespace

std::span<const Instruction> all_instructions() { return table; }

Product best_product(const Machine& machine, DType a, DType b, DType sum) {
  Product best{nullptr, sum, sum};
  for (const Instruction& row : table) {
    if (!is_usable(machine, row) || row.sum != sum || row.depth() <= best.depth()) continue;
    for (const bool swapped : {false, true}) {
      const DType left = swapped ? row.second : row.first;
      const DType right = swapped ? row.first : row.second;
      const bool flipped = !holds(left, a);
      if (holds(right, b) && (!flipped || (is_byte(left) && is_byte(a))))
        best = {&row, left, right, swapped, flipped};
    }
  }
  return best;
}

Product best_byte_product(const Machine& machine, DType a, Interval of_a, Interval of_b) {
  const Instruction* pairs = best_product(machine, i16, i16, i32).instruction;
  for (const Instruction& row : table) {
    if (!is_usable(machine, row) || !is_byte(row.first) || (row.first != a && row.second != a))
      continue;
    const bool swapped = row.first != a;
    Product product{&row, a, swapped ? row.first : row.second, swapped};
    product.offset = offset_into(product.b, of_b);
    if (row.sum == i32) return product;
    const std::int64_t largest = std::max(-of_a.low, of_a.high) *
                                 std::max(-(of_b.low + product.offset), of_b.high + product.offset);
    product.chain = static_cast<int>(INT16_MAX / std::max<std::int64_t>(2 * largest, 1));
    product.widens = pairs;
    if (product.chain > 0) return product;
  }
  if (pairs == nullptr) return {nullptr, i32, i32};
  return {.instruction = pairs, .a = i16, .b = of_b.low < 0 ? i8 : u8, .splits = true};
}

}  // namespace tilewright::detail
