#include "odd_kernels.hpp"

#include <cstdint>
#include <stdexcept>
#include <vector>

#include <tilewright/tilewright.hpp>

namespace tw = tilewright;

namespace {

/// Two outputs, the second of a type that NumPy lacks; a form for doubles; an optional input.
template <class T>
tw::Call make_pick(const tw::Request& request) {
  const auto body = [](tw::In<T> table, tw::In<std::int32_t> ids, tw::Out<T> rows,
                       tw::Out<tw::bf16> rounded) {
    const tw::Tile picked = tw::load(table(tw::load(ids(tw::all, tw::new_axis)), tw::all));
    tw::store(rows(tw::all, tw::all), picked);
    tw::store(rounded(tw::all, tw::all), tw::cast<tw::bf16>(picked));
  };
  const tw::Tensor& table = request.inputs[0];
  const tw::Tensor ids =
      request.inputs.size() > 1 ? request.inputs[1] : tw::Tensor::zeros<std::int32_t>({1});
  const tw::IntList shape = {ids.shape(0), table.shape(1)};
  return tw::Call(tw::kernel("pick", body, request.options),
                  {table, ids, tw::Tensor::empty<T>(shape), tw::Tensor::empty<tw::bf16>(shape)});
}

/// Right only when `fault` is 0. Its result is handed back in the input's shape.
tw::Call make_faulty(const tw::Request& request) {
  if (request.settings.flag("throws")) throw std::runtime_error("first line\nsecond line");
  const auto body = [](tw::In<float> x, tw::Scalar<float> fault, tw::Out<float> y) {
    tw::store(y(tw::all), tw::load(x(tw::all)) + fault);
  };
  const tw::Tensor& x = request.inputs[0];
  const tw::Tensor y = tw::Tensor::empty<float>({x.size()});
  return tw::Call(tw::kernel("faulty", body, request.options),
                  {x.reshape({-1}), request.settings.real("fault"), y})
      .returning({y.reshape(x.shape())});
}

tw::Tile<float> from_a_lost_file(const tw::Tile<float>& t);

/// Has markup in every text that reaches the report, a tile in PSUM, a warning and a remark.
tw::Call make_markup(const tw::Request& request) {
  const auto body = [](tw::In<float> x, tw::Out<float> y) {
    // </div></script><script>document.title = "ran"</script> &amp; <!--
    const tw::Tile t = tw::load(x(tw::all, tw::all)).named("<img src=x>\"'");
    const tw::Tile product = from_a_lost_file(t);
    tw::store(y(tw::all, tw::all), tw::cumsum(product, 1) + tw::cumsum(tw::load(x(0, tw::all))));
  };
  tw::Options options = request.options;
  options.target.name = "<u>tiny</u>";
  options.target.sbuf_bytes = 256;
  options.target.sbuf_reserved_bytes = 200;
  const tw::Tensor& x = request.inputs[0];
  return tw::Call(tw::kernel("</title><img src=x onerror=\"document.title='ran'\">", body, options),
                  {x, tw::Tensor::empty<float>(x.shape())});
}

}  // namespace

void register_odd_kernels(tw::Registry& registry) {
  registry.add({.name = "pick",
                .summary = "Rows of a table",
                .inputs = {{"table", {4, 6}, {tw::DType::f32, tw::DType::f64}},
                           {"ids", {9}, {tw::DType::i32}, true}},
                .make = [](const tw::Request& request) {
                  const bool wide = request.inputs[0].dtype() == tw::DType::f64;
                  return wide ? make_pick<double>(request) : make_pick<float>(request);
                }});
  registry.add({.name = "faulty",
                .inputs = {{"x"}},
                .settings = {{"fault", 1, {0, 2}}, {"throws", 0}},
                .make = make_faulty,
                .samples = [] { return std::vector{tw::Tensor::zeros<float>({2, 3})}; },
                .reference = [](const tw::Request& request) { return request.inputs; },
                .tolerance = 0});
  registry.add({.name = "markup", .inputs = {{"x", {24, 24}}}, .make = make_markup});
}

namespace {
#line 7 "<s>lost.cpp"
tw::Tile<float> from_a_lost_file(const tw::Tile<float>& t) { return tw::matmul(t, t); }
}  // namespace
