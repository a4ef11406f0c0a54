// Pointers into HBM, the 64-bit space that the device reaches through a few address windows.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>

#include <tilewright/error.hpp>

namespace tilewright {

/// The handle of the device's translation context. Each thread resolves it to a table of its own.
std::uint32_t current_context() noexcept;

/// The host location of an HBM address, good until this thread's next translation.
/// Throws "unmapped-address" where no storage is live.
void* translate(std::uint32_t context, std::uint64_t address,
                std::source_location where = std::source_location::current());

struct Q7Ptr;

namespace detail {

/// Translates the object of `bytes` bytes at `offset` from `pointer`; it must lie in one window.
void* translate_object(Q7Ptr pointer, std::uint64_t offset, std::size_t bytes, Location where);

/// An index that knows its caller's line, since an operator can have no default argument.
struct LocatedIndex {
  std::int64_t value;
  Location where;

  template <std::integral Int>
  LocatedIndex(Int index, std::source_location caller = std::source_location::current())
      : value(static_cast<std::int64_t>(index)), where(caller) {}
};

}  // namespace detail

/// An untyped HBM address with its translation context. Pass it by value.
struct Q7Ptr {
  std::uint64_t hbm_addr = 0;             ///< Any value can be live, zero too.
  std::uint32_t ctx = current_context();  ///< The handle of the translation context.
  bool is_nullptr = true;                 ///< The only sign of null.

  /// Null.
  Q7Ptr() = default;
  /// Null. It is a template so that `Q7Ptr(0)` means address zero.
  Q7Ptr(std::same_as<std::nullptr_t> auto /*null*/) noexcept {}
  /// Points at `address`.
  explicit Q7Ptr(std::uint64_t address) noexcept : hbm_addr(address), is_nullptr(false) {}
  /// Points at `address` in the given context.
  Q7Ptr(std::uint64_t address, std::uint32_t context) noexcept
      : hbm_addr(address), ctx(context), is_nullptr(false) {}

  /// Translates element `index` now. The reference lasts until this thread's next translation.
  template <class T>
  [[nodiscard]] T& at(detail::LocatedIndex index) const {
    const std::uint64_t offset = sizeof(T) * static_cast<std::uint64_t>(index.value);
    return *static_cast<T*>(detail::translate_object(*this, offset, sizeof(T), index.where));
  }
  /// The same as `at`.
  template <class T>
  T& operator[](detail::LocatedIndex index) const {
    return at<T>(index);
  }

  /// `count` elements further on, in the same context. Translates nothing, and is never null.
  template <class T>
  [[nodiscard]] Q7Ptr advanced(std::int64_t count) const noexcept {
    return {hbm_addr + (sizeof(T) * static_cast<std::uint64_t>(count)), ctx};
  }
  /// The same as `advanced`.
  template <class T>
  Q7Ptr operator+(std::int64_t count) const noexcept {
    return advanced<T>(count);
  }

  /// True unless null.
  explicit operator bool() const noexcept { return !is_nullptr; }
  /// Reads the flag.
  friend bool operator==(Q7Ptr pointer, std::nullptr_t) noexcept { return pointer.is_nullptr; }
  /// All nulls are equal, whatever their addresses.
  friend bool operator==(Q7Ptr a, Q7Ptr b) noexcept {
    if (a.is_nullptr || b.is_nullptr) return a.is_nullptr == b.is_nullptr;
    return a.hbm_addr == b.hbm_addr && a.ctx == b.ctx;
  }
};

using Q7PtrType = Q7Ptr;  ///< Another name for Q7Ptr.

/// The deleter of borrowed memory.
void delete_nothing(Q7Ptr pointer) noexcept;
/// The deleter of allocated memory. It cannot throw, so it reports a double free on stderr.
void delete_allocation(Q7Ptr pointer) noexcept;

/// Makes `std::unique_ptr` hold a Q7Ptr.
struct Q7Deleter {
  using pointer = Q7Ptr;             ///< What `std::unique_ptr` holds.
  using Function = void (*)(Q7Ptr);  ///< Such as `delete_nothing`.

  Function function = delete_nothing;  ///< What frees the pointer.

  Q7Deleter() = default;
  /// Frees with `deleter`.
  Q7Deleter(Function deleter) noexcept : function(deleter) {}
  /// Frees `target`.
  void operator()(Q7Ptr target) const { function(target); }
};

/// Sole ownership of HBM.
using UniqueQ7Ptr = std::unique_ptr<void, Q7Deleter>;

/// Allocates HBM, with undefined contents, and returns its address. `alignment` is a power of two.
/// Throws "out-of-memory".
std::uint64_t hbm_allocate(std::size_t bytes, std::size_t alignment = 64,
                           std::source_location where = std::source_location::current());
/// Frees what `hbm_allocate` gave. Throws "bad-argument" for a double free or any other address.
void hbm_deallocate(std::uint64_t address,
                    std::source_location where = std::source_location::current());

/// The device's allocator, which reuses and merges freed space. Any thread may use it.
class HbmAllocator {
 public:
  /// Allocates HBM that the result frees.
  [[nodiscard]] UniqueQ7Ptr allocate(
      std::size_t bytes, std::size_t alignment = 64,
      std::source_location where = std::source_location::current()) const;
  /// The bytes in live allocations, each rounded up to 64.
  [[nodiscard]] std::size_t bytes_in_use() const;
};

/// The allocator that owned tensors come from.
HbmAllocator& hbm_allocator() noexcept;

static_assert(sizeof(Q7Ptr) == 16 && alignof(Q7Ptr) == 8 && std::is_trivially_copyable_v<Q7Ptr>);
static_assert(offsetof(Q7Ptr, hbm_addr) == 0 && offsetof(Q7Ptr, ctx) == 8 &&
              offsetof(Q7Ptr, is_nullptr) == 12);
static_assert(sizeof(Q7Deleter) == 8 && sizeof(UniqueQ7Ptr) == 24);

}  // namespace tilewright
