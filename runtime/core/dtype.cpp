#include <array>

#include <tilewright/dtype.hpp>

namespace tilewright {

std::string_view name_of(DType type) {
  static constexpr std::array<std::string_view, 15> names = {
      "f32", "f64", "bf16", "f16", "f8e4m3", "f8e5m2", "i8",  "i16",
      "i32", "i64", "u8",   "u16", "u32",    "u64",    "bool"};
  const auto index = static_cast<std::size_t>(type);
  return index < names.size() ? names[index] : "unknown";
}

}  // namespace tilewright
