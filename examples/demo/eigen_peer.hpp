// Softmax and matmul in Eigen, on dense row-major floats. Their file is built with -O3
// -march=native.
#pragma once

#include <cstdint>

namespace demo {

void eigen_softmax(const float* x, float* y, std::int64_t rows, std::int64_t columns);
void eigen_matmul(const float* a, const float* b, float* c, std::int64_t m, std::int64_t k,
                  std::int64_t n);

}  // namespace demo
