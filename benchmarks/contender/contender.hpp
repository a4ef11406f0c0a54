// What each C++ contender implements. contender.cpp wraps it in the C functions that the suite
// calls.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

namespace bench {

/// A dense, row-major array that the suite owns. suite/native.py mirrors the layout.
struct Array {
  void* data;
  std::int64_t rank;
  std::array<std::int64_t, 4> sizes;

  template <class T = float>
  [[nodiscard]] T* as() const {
    return static_cast<T*>(data);
  }
  [[nodiscard]] std::vector<std::int64_t> shape() const {
    return {sizes.begin(), sizes.begin() + rank};
  }
  [[nodiscard]] std::int64_t rows() const { return sizes[0]; }
  [[nodiscard]] std::int64_t columns() const { return sizes[rank - 1]; }
  [[nodiscard]] std::int64_t size() const {
    std::int64_t count = 1;
    for (const std::int64_t size : std::span(sizes).first(rank)) count *= size;
    return count;
  }
};

/// suite/problems.py defines each operation and its arrays.
struct Problem {
  std::string operation;
  std::string variant;  ///< Which of its ways the contender should use; often empty.
  std::vector<Array> inputs;
  Array output;
};

/// Only `run` is timed. A task without one says that the contender lacks the operation.
struct Task {
  std::function<void()> run{};
  std::function<void()> before{};  ///< Precedes each run.
  std::function<void()> finish{};  ///< Fills in the output, where `run` does not.
};

/// Called first. Returns the contender's version, with anything else that decides its speed.
std::string start(int threads);

/// Does all that a user would do once, such as compiling and packing weights.
Task prepare(const Problem& problem);

}  // namespace bench
