// The kernels that one would hand to Eigen.
#include <Eigen/Core>

#include "peers.hpp"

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

}  // namespace eigen
