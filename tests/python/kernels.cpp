// The kernels of the Python tests.
#include <cstdint>
#include <stdexcept>

#include <tilewright/tilewright.hpp>

namespace tw = tilewright;

const tw::Options cpu = {.target = tw::Target::cpu()};

template <class T>
auto widen(const char* name) {
  const auto body = [](tw::In<T> x, tw::Out<double> y) {
    tw::store(y(), tw::cast<double>(tw::load(x())));
  };
  return tw::kernel(name, body, cpu);
}
TILEWRIGHT_EXPORT(widen<tw::bf16>("from_bfloat16"));
TILEWRIGHT_EXPORT(widen<tw::f16>("from_float16"));
TILEWRIGHT_EXPORT(widen<tw::f8e4m3>("from_float8_e4m3fn"));
TILEWRIGHT_EXPORT(widen<std::uint8_t>("from_uint8"));
TILEWRIGHT_EXPORT(widen<std::int64_t>("from_int64"));
TILEWRIGHT_EXPORT(widen<bool>("from_bool"));

const auto add_to = tw::kernel("add_to", [](tw::InOut<std::int64_t> x, tw::Scalar<std::int64_t> n) {
  tw::store(x(tw::all), tw::load(x(tw::all)) + n);
});
TILEWRIGHT_EXPORT(add_to);

const auto both = tw::kernel(
    "both", [](tw::Out<float> sum, tw::In<float> a, tw::In<float> b, tw::Out<float> product) {
      tw::store(sum(tw::all), tw::load(a(tw::all)) + tw::load(b(tw::all)));
      tw::store(product(tw::all), tw::load(a(tw::all)) * tw::load(b(tw::all)));
    });
TILEWRIGHT_EXPORT(both);

const auto too_tall = tw::kernel("too_tall", [](tw::In<float> x, tw::Out<float> y) {
  tw::store(y(), tw::load(x()));  // The line at fault.
});
TILEWRIGHT_EXPORT(too_tall);

const auto throws = tw::kernel(
    "throws", [](tw::Out<float> /*y*/) { throw std::runtime_error("the lambda's own"); });
TILEWRIGHT_EXPORT(throws);
