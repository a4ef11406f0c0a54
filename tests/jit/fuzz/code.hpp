// Pieces of a random kernel. Each is both its C++ text and a function that traces it.
#pragma once

#include <fmt/core.h>

#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "tests/jit/fuzz/typed.hpp"

namespace tilewright::fuzz {

/// What the kernel's names stand for during one trace.
struct Names {
  std::map<int, Slice> slices;
  std::map<int, Index> indices;
  std::map<int, std::shared_ptr<AnyTile>> tiles;
  std::map<int, AnyView> tensors;
};

template <class T>
struct Code {
  std::string text;
  std::function<T(Names&)> trace;
};
using Statement = Code<void>;

/// Applies `function` to what the parts trace; their texts fill the braces of `format`.
template <class T, class Function, class... Parts>
Code<T> code(const std::string& format, const Function& function, const Parts&... parts) {
  return {fmt::format(fmt::runtime(format), parts.text...),
          [function = function, parts...]([[maybe_unused]] Names& names) -> T {
            return function(parts.trace(names)...);
          }};
}

/// The same text, converted to a T.
template <class T, class From>
Code<T> as(const Code<From>& from) {
  return {from.text, [trace = from.trace](Names& names) { return T(trace(names)); }};
}

template <class T>
Code<T> number(std::int64_t value) {
  return {std::to_string(value), [value](Names&) { return T(value); }};
}

/// The items with commas between them.
template <class T>
Code<std::vector<T>> listed(const std::vector<Code<T>>& items) {
  std::string text;
  for (const Code<T>& item : items) text += (text.empty() ? "" : ", ") + item.text;
  return {text, [items](Names& names) {
            std::vector<T> values;
            values.reserve(items.size());
            for (const Code<T>& item : items) values.push_back(item.trace(names));
            return values;
          }};
}

/// The numbers with commas between them.
template <class T>
std::string commas(const std::vector<T>& numbers) {
  std::string text;
  for (const T item : numbers) text += (text.empty() ? "" : ", ") + std::to_string(item);
  return text;
}

/// A tile, or a number or Index that stands for one. Floats hold whole numbers no larger than
/// `bound`, which stays low enough for every order of adding them to give the same result. NaN and
/// infinities may be among them, since they too give the same in every order.
struct Expr : Code<Operand> {
  DType type = DType::f32;
  double bound = 0;
};

/// Floats may reach twice this, in a sum of two.
constexpr double exact_limit = 1 << 22;
/// The bound of floats that may be anything, fractions included. They are tamed before any sum.
constexpr double unbounded = std::numeric_limits<double>::infinity();

Expr literal(DType type, std::int64_t value);
Expr unary(const std::string& name, const Expr& a);
/// Tames floats as far as the result needs. `name` is an operator, or a function with its "tw::".
Expr binary(const std::string& name, Expr a, Expr b);
Expr where(const Expr& condition, const Expr& a, const Expr& b);
Expr cast(DType type, Expr a);
/// `a`, or if it is a float that may exceed `limit`, its remainder by 7.
Expr tamed(const Expr& a, double limit);
/// `a`, tamed so that rounding it to `type` cannot overflow, with the bound that it will then have.
/// An unbounded one may overflow.
Expr ready_for(DType type, Expr a);

Statement sequence(const std::vector<Statement>& statements);
/// The text of a lambda's body, with its braces.
std::string braced(const Statement& body);

}  // namespace tilewright::fuzz
