// OpenBLAS: f32 matmul.
#include <cblas.h>

#include "contender.hpp"

namespace bench {

std::string start(int threads) {
  openblas_set_num_threads(threads);
  return std::string(openblas_get_config()) + ", core type " + openblas_get_corename();
}

Task prepare(const Problem& p) {
  if (p.operation != "matmul") return {};
  const float* a = p.inputs[0].as();
  const float* b = p.inputs[1].as();
  float* c = p.output.as();
  const auto m = static_cast<blasint>(p.output.rows());
  const auto k = static_cast<blasint>(p.inputs[1].rows());
  const auto n = static_cast<blasint>(p.output.columns());
  if (m == 1)
    return {[=] { cblas_sgemv(CblasRowMajor, CblasTrans, k, n, 1, b, n, a, 1, 0, c, 1); }};
  return {[=] {
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, m, n, k, 1, a, k, b, n, 0, c, n);
  }};
}

}  // namespace bench
