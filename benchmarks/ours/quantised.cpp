#include "quantised.hpp"

#include <tilewright/quantised.hpp>

namespace bench {

namespace tw = tilewright;

Task quantised_task(const Problem& problem) {
  const tw::kernels::BlockFormat& format =
      tw::kernels::block_format(problem.operation.substr(problem.operation.find('_') + 1));
  const Array& x = problem.inputs[0];
  const Array& stored = problem.inputs[1];
  const tw::Tensor weights =
      tw::pack(tw::borrow(stored.as<std::uint8_t>(), stored.shape()), format.packing(false));
  return {
      [product = tw::kernels::quantised_matmul(format), x = tw::borrow(x.as(), x.shape()), weights,
       y = tw::borrow(problem.output.as(), problem.output.shape())] { product(x, weights, y); }};
}

}  // namespace bench
