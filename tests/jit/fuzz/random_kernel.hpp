// A valid random kernel whose results are exact, so that every engine must give the same.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <tilewright/detail/body.hpp>
#include <tilewright/tensor.hpp>

#include "tests/jit/fuzz/choices.hpp"

namespace tilewright::fuzz {

/// One dimension of an argument, as a slice of a dimension of its storage.
struct Cut {
  std::int64_t size = 1;
  std::int64_t margin = 0;  ///< Spare positions at each end.
  std::int64_t step = 1;    ///< Zero broadcasts.
};

/// How to make one argument.
struct Recipe {
  std::string name;
  detail::ParameterType type;
  std::int64_t value = 0;      ///< Of a scalar.
  std::optional<double> real;  ///< Replaces `value`.
  std::vector<Cut> cuts;
  std::vector<int> order;  ///< Dimension d is dimension order[d] of the storage.
  int magnitude = 4;       ///< Of its elements.
  int special_one_in = 0;  ///< How rare NaN and infinities are among them; 0 for none.
  std::optional<Packing> packing;
  int alias_of = -1;  ///< An earlier parameter that gets the very same tensor.
};

struct RandomKernel {
  std::string text;  ///< As a user would write it, with its arguments in comments.
  detail::Body body;
  std::vector<Recipe> recipes;
  /// An argument was made a little too small, or a number too large. If an access then leaves its
  /// tensor, every engine must say so.
  bool sabotaged = false;
};

RandomKernel generate(Chooser& choose);

}  // namespace tilewright::fuzz
