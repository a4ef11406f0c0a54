// What the runtime's tests share.
#pragma once

#include <sys/mman.h>

#include <cstdint>
#include <numeric>
#include <vector>

#include <tilewright/runtime.hpp>

#include "tests/support/catch.hpp"
#include "tests/support/tensors.hpp"
#include "tests/support/throws.hpp"

namespace tw = tilewright;

/// Checks that the expression throws `code` with this line, and that the message has each part.
#define CHECK_ERROR(expression, code, ...) \
  tw::test::check_throws([&] { static_cast<void>(expression); }, code, __LINE__, {__VA_ARGS__})

namespace tilewright::test {

constexpr std::int64_t page = std::int64_t{16} << 20;

/// The real device, for a test of its figures, whatever the environment asks for.
struct FullPages : detail::ScopedDevice {
  FullPages() : ScopedDevice({}) {}
};

template <class T>
std::vector<T> counting(std::size_t count) {
  std::vector<T> values(count);
  std::iota(values.begin(), values.end(), T{0});
  return values;
}

/// Zeros that take no memory until they are written.
template <class T>
class Sparse {
 public:
  explicit Sparse(std::int64_t count)
      : bytes_(static_cast<std::size_t>(count) * sizeof(T)),
        data_(mmap(nullptr, bytes_, PROT_READ | PROT_WRITE,
                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)) {
    REQUIRE(data_ != MAP_FAILED);
  }
  Sparse(const Sparse&) = delete;
  Sparse& operator=(const Sparse&) = delete;
  ~Sparse() { munmap(data_, bytes_); }

  [[nodiscard]] T* data() const { return static_cast<T*>(data_); }

 private:
  std::size_t bytes_;
  void* data_;
};

}  // namespace tilewright::test
