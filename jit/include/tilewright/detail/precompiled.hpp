// What is precompiled for kernel files. GCC leaves the templates that a header uses to be
// instantiated again for every source, unless a constant expression has run them. So these
// functions run the commonest, which saves an eighth of the time of a small file.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <tilewright/tilewright.hpp>

namespace tilewright::detail::precompiled {

template <class Letter>
constexpr bool use_string() {
  constexpr int length = 40;  // Too long to be kept inside the string.
  const Letter letters[length + 1] = {};
  const std::basic_string<Letter> counted(letters, length);
  std::basic_string<Letter> text(counted);
  text = std::basic_string<Letter>(letters, letters + length);
  text.append(letters, length);
  text += counted;
  text = counted;
  return text == std::basic_string<Letter>(std::basic_string_view<Letter>(letters));
}

template <class T>
constexpr bool use_vector() {
  const T value{};
  std::vector<T> values{value, value};
  values.push_back(value);
  values.push_back(T{});
  const std::vector<T> range(values.begin(), values.end());
  std::vector<T> copy(range);
  copy = std::move(values);
  return copy.empty();
}

// With a library that cannot run them at compile time, these are false and no harm is done.
template <class T>
concept StringRuns = requires { typename std::bool_constant<use_string<T>()>; };
template <class T>
concept VectorRuns = requires { typename std::bool_constant<use_vector<T>()>; };

// <string> has literals of every kind of letter.
inline constexpr bool have_run[] = {
    StringRuns<char>,     StringRuns<wchar_t>,      StringRuns<char8_t>,
    StringRuns<char16_t>, StringRuns<char32_t>,     VectorRuns<int>,
    VectorRuns<DType>,    VectorRuns<std::int64_t>, VectorRuns<ParameterType>};

}  // namespace tilewright::detail::precompiled
