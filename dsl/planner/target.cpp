#include <tilewright/target.hpp>

namespace tilewright {
namespace {
constexpr std::int64_t kib = 1024;
}

Target Target::tonga() {
  return {.name = "tonga",
          .sbuf_bytes = 96 * kib,
          .psum_partitions = 64,
          .psum_banks = 4,
          .matmul_m = 64};
}

Target Target::sunda() { return {.name = "sunda"}; }

Target Target::cayman() {
  return {.name = "cayman", .sbuf_bytes = 224 * kib, .sbuf_reserved_bytes = 16'392};
}

Target Target::mariana() {
  return {
      .name = "mariana", .sbuf_bytes = 256 * kib, .sbuf_reserved_bytes = 16'392, .matmul_n = 4096};
}

Target Target::cpu() {
  return {.name = "cpu",
          .sbuf_partitions = unlimited,
          .sbuf_bytes = unlimited,
          .sbuf_reserved_bytes = 0,
          .psum_partitions = unlimited,
          .psum_banks = unlimited,
          .matmul_m = unlimited,
          .matmul_k = unlimited,
          .matmul_n = unlimited,
          .free_dims = unlimited,
          .indirect_free_axis = true,
          .indirect_dims = unlimited,
          .any_axis = true};
}

}  // namespace tilewright
