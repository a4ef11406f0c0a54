#include "peers.hpp"

#include <dlfcn.h>

namespace maths {
namespace {

// Vectors travel in registers only between functions that are compiled for their width. Those of
// floats and of doubles travel alike.
#define STREAM(name, width, attributes)                                                      \
  attributes void name(void* function, int operands, const char* a, const char* b, char* to, \
                       std::size_t bytes) {                                                  \
    using Vector = float __attribute__((vector_size(width)));                                \
    using Loose = float __attribute__((vector_size(width), aligned(1), may_alias));          \
    const auto* x = reinterpret_cast<const Loose*>(a);                                       \
    const auto* y = reinterpret_cast<const Loose*>(b);                                       \
    auto* z = reinterpret_cast<Loose*>(to);                                                  \
    const std::size_t count = bytes / (width);                                               \
    if (operands == 1) {                                                                     \
      const auto call = reinterpret_cast<Vector (*)(Vector)>(function);                      \
      for (std::size_t i = 0; i < count; ++i) z[i] = call(x[i]);                             \
    } else {                                                                                 \
      const auto call = reinterpret_cast<Vector (*)(Vector, Vector)>(function);              \
      for (std::size_t i = 0; i < count; ++i) z[i] = call(x[i], y[i]);                       \
    }                                                                                        \
  }
// NOLINTBEGIN(bugprone-macro-parentheses)
STREAM(stream_16, 16, )
#ifdef __x86_64__
STREAM(stream_32, 32, [[gnu::target("avx2")]])
STREAM(stream_64, 64, [[gnu::target("avx512f")]])
#endif
// NOLINTEND(bugprone-macro-parentheses)
#undef STREAM

struct Width {
  decltype(&stream_16) stream;
  const char* abi_letter;
  const char* sleef_suffix;
};

Width width_of([[maybe_unused]] const Form& form) {
#ifdef __x86_64__
  if (form.vector_bytes == 64) return {stream_64, "e", "avx512f"};
  if (form.vector_bytes == 32) return {stream_32, "d", "avx2"};
  return {stream_16, "b", "sse2"};
#else
  return {stream_16, "n", "advsimd"};
#endif
}

Loop find(const char* library, const std::string& symbol, const Form& form) {
  void* handle = dlopen(library, RTLD_NOW);
  void* function = handle != nullptr ? dlsym(handle, symbol.c_str()) : nullptr;
  if (function == nullptr) return {};
  return [=](const void* a, const void* b, void* results, std::size_t count) {
    width_of(form).stream(function, form.operands, static_cast<const char*>(a),
                          static_cast<const char*>(b), static_cast<char*>(results),
                          count * form.element_bytes);
  };
}

std::string lanes_of(const Form& form) {
  return std::to_string(form.vector_bytes / form.element_bytes);
}

}  // namespace

Loop libmvec(const Form& form) {
  return find("libmvec.so.1",
              std::string("_ZGV") + width_of(form).abi_letter + "N" + lanes_of(form) +
                  std::string(form.operands, 'v') + "_" + form.name +
                  (form.element_bytes == 4 ? "f" : ""),
              form);
}

Loop sleef(const Form& form) {
  const std::string stem =
      "Sleef_" + form.name + (form.element_bytes == 4 ? "f" : "d") + lanes_of(form);
  for (const char* bound : {"_u35", "_u15", "_u10", "_"}) {
    if (Loop loop = find("libsleef.so", stem + bound + width_of(form).sleef_suffix, form))
      return loop;
  }
  return {};
}

}  // namespace maths
