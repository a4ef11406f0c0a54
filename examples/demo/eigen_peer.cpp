#include "eigen_peer.hpp"

#include <Eigen/Core>

namespace demo {

void eigen_softmax(const float* x, float* y, std::int64_t rows, std::int64_t columns) {
  for (std::int64_t row = 0; row < rows; ++row) {
    const Eigen::Map<const Eigen::ArrayXf> in(x + row * columns, columns);
    Eigen::Map<Eigen::ArrayXf> out(y + row * columns, columns);
    out = (in - in.maxCoeff()).exp();
    out *= 1 / out.sum();
  }
}

void eigen_matmul(const float* a, const float* b, float* c, std::int64_t m, std::int64_t k,
                  std::int64_t n) {
  using Matrix = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  Eigen::Map<Matrix>(c, m, n).noalias() =
      Eigen::Map<const Matrix>(a, m, k) * Eigen::Map<const Matrix>(b, k, n);
}

}  // namespace demo
