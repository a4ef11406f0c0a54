// Host memory straight from the system.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include <tilewright/error.hpp>

namespace tilewright::detail {

/// An anonymous mapping, committed as it is touched, on huge pages if large. A few freed ones are
/// kept for reuse, since faulting in fresh memory costs more than most kernels.
class HostBlock {
 public:
  enum class Contents : std::uint8_t { any, zeros };

  HostBlock() = default;
  /// At least `bytes` bytes. Throws std::bad_alloc.
  explicit HostBlock(std::uint64_t bytes, Contents contents = Contents::any);
  HostBlock(HostBlock&& other) noexcept : memory_(std::exchange(other.memory_, {})) {}
  HostBlock& operator=(HostBlock&& other) noexcept {
    std::swap(memory_, other.memory_);
    return *this;
  }
  ~HostBlock();

  [[nodiscard]] std::byte* data() const { return memory_.data(); }
  [[nodiscard]] std::uint64_t size() const { return memory_.size(); }

 private:
  std::span<std::byte> memory_;
};

[[noreturn]] void throw_out_of_memory(std::uint64_t bytes, Location where);

}  // namespace tilewright::detail
