// HBM addresses for memory that the allocator does not own.
#pragma once

#include <cstddef>
#include <cstdint>

#include <tilewright/error.hpp>

namespace tilewright::detail {

/// The most host memory that one borrowed tensor may span.
constexpr std::uint64_t max_borrowed_bytes = std::uint64_t{1} << 46;

/// A range of whole frames, which is backed from its start, piece by piece.
class Reservation {
 public:
  Reservation() = default;
  Reservation(const Reservation&) = delete;
  Reservation& operator=(const Reservation&) = delete;
  ~Reservation();

  /// Call it once. Throws "out-of-memory" when HBM has no addresses left.
  void reserve(std::uint64_t bytes, Location where);
  /// Backs the next `bytes` bytes. Every piece but the last is whole frames.
  void append(std::byte* host, std::uint64_t bytes, std::uint64_t shuffle = 0);

  [[nodiscard]] std::uint64_t address() const { return address_; }
  [[nodiscard]] std::uint64_t backed() const { return backed_; }

 private:
  std::uint64_t address_ = 0;
  std::uint64_t reserved_ = 0;
  std::uint64_t backed_ = 0;
};

}  // namespace tilewright::detail
