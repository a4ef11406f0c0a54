// Operations on whole values. A result is undefined wherever it depends on an undefined element.
#pragma once

#include <vector>

#include "jit/interpreter/value.hpp"

namespace tilewright::detail::interpreter {

/// `fn` of operands that all have one box, giving elements of type `to`.
Value map(Fn fn, DType to, std::vector<Value> operands);
/// The rest follow Op's words for `node`, and give a value of that `box`.
Value reduce(const Node& node, const Box& box, const Value& operand);
/// The operands have the result's box, `initial` too.
Value scan(const Node& node, const std::vector<Value>& operands);
Value transpose(const Box& box, const Value& operand);
/// `live` is the second operand, or null.
Value sort(const Node& node, const Box& box, const Value& keys, const Value* live);
Value matmul(DType type, const Box& box, const Value& left, const Value& right);
/// `operands` are the two of bytes, then their scales.
Value scaled_matmul(Scaling scaling, const Box& box, const std::vector<Value>& operands);
/// The same as `matmul` at rank 3.
Value matmuls(DType type, const Box& box, const Value& left, const Value& right);

}  // namespace tilewright::detail::interpreter
