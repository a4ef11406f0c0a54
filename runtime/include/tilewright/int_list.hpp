// Shapes, strides and axis orders of host tensors.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace tilewright {

class IntList;

namespace detail {
/// How many entries the list was given, including any past its capacity.
constexpr std::size_t entries_given(const IntList& list);
}  // namespace detail

/// Up to eight integers, held inline. Write `{rows, 77}`, or pass any container of integers.
class IntList {
 public:
  using value_type = std::int64_t;            ///< The type of an entry.
  static constexpr std::size_t capacity = 8;  ///< The highest rank of a tensor.

  constexpr IntList() = default;
  /// From integers of any types.
  template <std::integral... Ints>
  constexpr IntList(Ints... values) {
    (push_back(static_cast<std::int64_t>(values)), ...);
  }
  /// From a vector, array or span.
  template <class Range>
    requires std::integral<typename Range::value_type>
  constexpr IntList(const Range& values) {
    for (const auto value : values) push_back(static_cast<std::int64_t>(value));
  }

  /// Appends. Entries past the capacity are only counted, so that the call which is given the list
  /// can refuse it with its caller's line.
  constexpr void push_back(std::int64_t value) {
    if (count_ < capacity) values_[count_] = value;
    ++count_;
  }

  /// The usual container interface.
  [[nodiscard]] constexpr std::size_t size() const { return count_ < capacity ? count_ : capacity; }
  [[nodiscard]] constexpr bool empty() const { return count_ == 0; }
  [[nodiscard]] constexpr const std::int64_t* data() const { return values_.data(); }
  [[nodiscard]] constexpr const std::int64_t* begin() const { return data(); }
  [[nodiscard]] constexpr const std::int64_t* end() const { return data() + size(); }
  [[nodiscard]] constexpr std::int64_t front() const { return values_[0]; }
  [[nodiscard]] constexpr std::int64_t back() const { return values_[size() - 1]; }
  constexpr std::int64_t operator[](std::size_t index) const { return values_[index]; }
  constexpr std::int64_t& operator[](std::size_t index) { return values_[index]; }
  friend bool operator==(const IntList&, const IntList&) = default;

  /// The entries as a vector.
  operator std::vector<std::int64_t>() const { return {begin(), end()}; }

 private:
  friend constexpr std::size_t detail::entries_given(const IntList& list);

  std::array<std::int64_t, capacity> values_{};
  std::size_t count_ = 0;
};

constexpr std::size_t detail::entries_given(const IntList& list) { return list.count_; }

/// The list as messages spell it: "[300, 77]".
std::string to_string(const IntList& list);

}  // namespace tilewright
