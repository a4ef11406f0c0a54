// LLVM takes it that memory never runs out, and that nobody calls it once exit has begun.
#pragma once

#include <cstddef>
#include <string_view>

namespace tilewright::detail {

/// Held by a thread for as long as it uses LLVM; scopes may nest. Inside one,
/// - the statics that LLVM makes on first use are never destroyed, so they serve during exit;
/// - the rest of LLVM's statics are safe, because exit waits for the scope to end;
/// - a failed allocation throws std::bad_alloc. LLVM cleans nothing up as that passes through it,
///   so the objects that it was working on must be neither used nor destroyed afterwards.
class LlvmScope {
 public:
  LlvmScope() noexcept;
  LlvmScope(const LlvmScope&) = delete;
  LlvmScope& operator=(const LlvmScope&) = delete;
  ~LlvmScope();

  /// False once exit has got as far as this library's own statics. LLVM's go next.
  [[nodiscard]] bool is_usable() const { return usable_; }
  /// Call it before each step. Throws std::bad_alloc unless the system has `bytes` to spare, which
  /// is better found out here than halfway through. If LLVM is no longer usable, it throws an Error
  /// on the thread that is exiting, and stops any other for the moment that the process has left.
  void require(std::size_t bytes) const;

 private:
  bool usable_;
};

/// What LLVM is expected to need to link an object or to read its line tables, with some to spare.
inline std::size_t bytes_to_read(std::string_view object) {
  return (1 << 20) + (16 * object.size());
}

}  // namespace tilewright::detail
