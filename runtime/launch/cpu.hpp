// What differs between processors.
#pragma once

#include <sched.h>

#include <cstddef>
#include <cstdint>

namespace tilewright::detail {

constexpr std::size_t cache_line_pair = 128;  // Prefetchers pull lines in twos.

/// Rounds to nearest, keeps subnormals and masks traps until the end of the scope. As after any
/// function, exception flags may stay raised.
class DefaultFloatMode {
 public:
  DefaultFloatMode() {
    if (!was_default()) write(default_mode);
  }
  DefaultFloatMode(const DefaultFloatMode&) = delete;
  DefaultFloatMode& operator=(const DefaultFloatMode&) = delete;
  ~DefaultFloatMode() {
    if (!was_default()) write(saved_);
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

  [[nodiscard]] bool was_default() const { return (saved_ & ~status_flags) == default_mode; }

  Word saved_ = read();
};

/// Waits a little in a loop that watches another thread.
class Backoff {
 public:
  void wait() {
    if (spins_ == most_spins) {
      sched_yield();  // The other thread may have lost its core.
      return;
    }
    ++spins_;
#if defined(__x86_64__)
    __builtin_ia32_pause();
#else
    asm volatile("yield");
#endif
  }

 private:
  static constexpr int most_spins = 200;
  int spins_ = 0;
};

}  // namespace tilewright::detail
