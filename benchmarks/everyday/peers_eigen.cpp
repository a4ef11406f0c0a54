// The kernels that one would hand to Eigen.
#include <Eigen/Core>

#include "peers_rounds.hpp"

namespace eigen {
using namespace Eigen;
using Rows = Matrix<double, Dynamic, Dynamic, RowMajor>;
using In = Map<const VectorXd>;

void atax(const double* a, const double* x, double* y, int m, int n) {
  const Map<const Rows> matrix(a, m, n);
  Map<VectorXd>(y, n).noalias() = matrix.transpose() * (matrix * In(x, n));
}

template <int N>
static void bmm(const float* a, const float* b, float* c, int count) {
  using M = Matrix<float, N, N, RowMajor>;
  for (int i = 0; i < count * N * N; i += N * N)
    Map<M>(c + i).noalias() = Map<const M>(a + i).lazyProduct(Map<const M>(b + i));
}
void bmm4(const float* a, const float* b, float* c, int count) { bmm<4>(a, b, c, count); }

void nbody(const float* body, float* force, int n) {
  const Map<const ArrayXf> x(body, n), y(body + n, n), z(body + 2 * n, n), mass(body + 3 * n, n);
  ArrayXf s(n);
  for (int i = 0; i < n; ++i) {
    s = mass *
        ((x - x[i]).square() + (y - y[i]).square() + (z - z[i]).square() + 0.01F).rsqrt().cube();
    force[i] = (s * (x - x[i])).sum(), force[n + i] = (s * (y - y[i])).sum(),
    force[2 * n + i] = (s * (z - z[i])).sum();
  }
}

void complex_multiply(const float* a, const float* b, float* c, int n) {
  using C = std::complex<float>;
  Map<ArrayXcf>(reinterpret_cast<C*>(c), n) =
      Map<const ArrayXcf>(reinterpret_cast<const C*>(a), n) *
      Map<const ArrayXcf>(reinterpret_cast<const C*>(b), n);
}

template <class T, int Rows, int Columns>
using Fixed = Eigen::Matrix<T, Rows, Columns, Eigen::RowMajor>;

void bmm_8x8(const double* p, const double* q, double* y, int n) {
  using Block = Fixed<double, 8, 8>;
  for (std::int64_t at = 0; at < 64L * n; at += 64)
    Block::Map(y + at) = Block::Map(p + at).lazyProduct(Block::Map(q + at));
}

void small_grams(const float* x, float* y, int n) {
  for (std::int64_t i = 0; i < n; ++i) {
    const auto m = Fixed<float, 5, 3>::Map(x + 15 * i);
    Fixed<float, 5, 5>::Map(y + 25 * i) = m.lazyProduct(m.transpose());
  }
}

void dct_blocks(const float* x, const float* basis, float* y, int n) {
  using Block = Fixed<float, 8, 8>;
  const Block c = Block::Map(basis), turned = c.transpose();
  for (std::int64_t at = 0; at < 64L * n; at += 64) {
    const Block half = c.lazyProduct(Block::Map(x + at));
    Block::Map(y + at) = half.lazyProduct(turned);
  }
}

void kalman_predict(const double* f, const double* p, double* y, int n) {
  using Block = Fixed<double, 6, 6>;
  for (std::int64_t at = 0; at < 36L * n; at += 36) {
    const Block turned = Block::Map(f + at).transpose();
    const Block half = Block::Map(f + at).lazyProduct(Block::Map(p + at));
    Block::Map(y + at) = half.lazyProduct(turned);
  }
}

}  // namespace eigen
