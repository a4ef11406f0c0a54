// The `print` statement.
#include <fmt/core.h>

#include <cstdio>
#include <cstring>
#include <span>
#include <string>

#include <tilewright/element.hpp>

#include "runtime/launch/abi.hpp"

namespace tilewright::detail {
namespace {

std::string element_text(DType type, const std::byte* data) {
  return visit_dtype(type, [&]<class T>(T value) -> std::string {
    if constexpr (std::is_same_v<T, bool>) {
      return *data != std::byte{0} ? "true" : "false";
    } else {
      std::memcpy(&value, data, sizeof value);
      return fmt::format("{}", +value);
    }
  });
}

void append_box(std::string& text, DType type, const std::byte* data, std::span<const CopyDim> dims,
                std::size_t depth) {
  if (dims.empty()) {
    text += element_text(type, data);
    return;
  }
  text += '[';
  for (std::int64_t i = 0; i < dims[0].count; ++i) {
    if (i > 0) text += dims.size() == 1 ? ", " : ",\n" + std::string(depth + 1, ' ');
    append_box(text, type, data + (i * dims[0].local_step), dims.subspan(1), depth + 1);
  }
  text += ']';
}

}  // namespace

void tw_rt_print(const char* label, std::int32_t type, const std::byte* data, std::int64_t rank,
                 const CopyDim* dims) {
  try {
    const auto element = static_cast<DType>(type);
    const std::span<const CopyDim> box(dims, static_cast<std::size_t>(rank));
    std::string text = fmt::format("{}{}{}[", label, *label != '\0' ? ": " : "", name_of(element));
    for (const CopyDim& dim : box) text += fmt::format("{}{}", &dim != dims ? ", " : "", dim.count);
    text += "]\n";
    append_box(text, element, data, box, 0);
    text += '\n';
    // One write, so that the tiles of parallel iterations do not interleave.
    std::fwrite(text.data(), 1, text.size(), stdout);
    std::fflush(stdout);
  } catch (const std::exception&) {
    std::fputs("tilewright: no memory to print a tile\n", stderr);
  }
}

}  // namespace tilewright::detail
