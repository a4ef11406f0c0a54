// SLEEF's and glibc's vector functions. They are found when the program runs, so that it builds
// without them.
#pragma once

#include <cstddef>
#include <functional>
#include <string>

namespace maths {

/// Fills `count` results from two arrays, of which a function of one operand reads the first.
using Loop = std::function<void(const void* a, const void* b, void* results, std::size_t count)>;

struct Form {
  std::string name;  ///< In C, such as "exp".
  int operands;
  int element_bytes;
  int vector_bytes;
};

// Each is empty if the library or the function is missing.

/// glibc's, which are within 4 ulp.
Loop libmvec(const Form& form);
/// SLEEF's least accurate form that is within 3.5 ulp.
Loop sleef(const Form& form);

}  // namespace maths
