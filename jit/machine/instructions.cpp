#include "jit/machine/instructions.hpp"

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
  {"vpmaddwd",  cpu::avx512,      64, i16,  i16,  i32, false, "llvm.x86.avx512.pmaddw.d.512"},
  {"vpmaddwd",  cpu::avx2,        32, i16,  i16,  i32, false, "llvm.x86.avx2.pmadd.wd"},
  {"pmaddwd",   cpu::sse2,        16, i16,  i16,  i32, false, "llvm.x86.sse2.pmadd.wd"},
});
// clang-format on

bool is_byte(DType type) { return type == i8 || type == u8; }
bool holds(DType wide, DType type) { return wide == type || (wide == i16 && is_byte(type)); }

}  // namespace

std::span<const Instruction> all_instructions() { return table; }

Product best_product(const Machine& machine, DType a, DType b, DType sum) {
  Product best{nullptr, sum, sum};
  for (const Instruction& row : table) {
    if ((row.needs & ~machine.instructions) != 0 || row.vector_bytes != machine.vector_bytes ||
        row.sum != sum || row.depth() <= best.depth())
      continue;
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

}  // namespace tilewright::detail
