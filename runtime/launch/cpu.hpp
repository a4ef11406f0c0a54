// What differs between processors.
#pragma once

#include <cstdint>

namespace tilewright::detail {

/// Rounds to nearest, keeps subnormals and masks traps until the end of the scope.
class DefaultFloatMode {
 public:
  DefaultFloatMode() {
    if ((saved_ & ~status_flags) != default_mode) write(default_mode);
  }
  DefaultFloatMode(const DefaultFloatMode&) = delete;
  DefaultFloatMode& operator=(const DefaultFloatMode&) = delete;
  ~DefaultFloatMode() {
    if (read() != saved_) write(saved_);
  }

 private:
#if defined(__x86_64__)
  using Word = std::uint32_t;
  static constexpr Word default_mode = 0x1F80;
  static constexpr Word status_flags = 0x3F;
  static Word read() { return __builtin_ia32_stmxcsr(); }
  static void write(Word mode) { __builtin_ia32_ldmxcsr(mode); }
#elif defined(__aarch64__)
  using Word = std::uint64_t;
  static constexpr Word default_mode = 0;
  static constexpr Word status_flags = 0;
  static Word read() {
    Word mode = 0;
    asm volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
  }
  static void write(Word mode) { asm volatile("msr fpcr, %0" : : "r"(mode)); }
#else
#error "Tilewright runs on x86-64 and AArch64"
#endif

  Word saved_ = read();
};

/// Tells the processor that this thread is waiting in a loop.
inline void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#else
  asm volatile("yield");
#endif
}

}  // namespace tilewright::detail
