// Halide's JIT, with schedules written by hand for the suite's shapes, which are constants here as
// they are in Tilewright. HL_NUM_THREADS and HL_JIT_TARGET give its options.
#include <Halide.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <stdexcept>

#include "contender.hpp"

namespace bench {
namespace {

using Halide::Buffer;
using Halide::Expr;
using Halide::Func;
using Halide::ImageParam;
using Halide::RDom;
using Halide::Var;
using Inputs = std::vector<ImageParam>;

/// Halide lists dimensions from the innermost out.
std::vector<int> extents(const Array& array) {
  const std::vector<std::int64_t> shape = array.shape();
  return {shape.rbegin(), shape.rend()};
}

/// The pipelines of one problem. Each is written for sizes that its vectors divide.
struct Pipelines {
  const Problem& p;
  Inputs in;
  int lanes = Halide::get_jit_target_from_environment().natural_vector_size<float>();
  int width = static_cast<int>(p.inputs[0].columns());
  int block_columns = lanes * (lanes == 16 ? 4 : 2);
  Var x, y, z, w, xi, yi, yo;
  Func out;

  /// Folds `term(column)` over a row, in four vectors of accumulators. `at` holds the other
  /// indices.
  template <class Term, class Fold>
  Func fold_row(const std::vector<Var>& at, int length, float identity, Fold fold, Term term,
                const Halide::LoopLevel& level) {
    const int step = 4 * lanes;
    std::vector<Expr> lane_at(at.begin(), at.end());
    lane_at.insert(lane_at.begin(), x);
    const RDom chunk(0, length / step);
    Func partial;
    partial(lane_at) = identity;
    partial(lane_at) = fold(partial(lane_at), term(chunk * step + x));
    partial.compute_at(level)
        .bound(x, 0, step)
        .vectorize(x)
        .update()
        .reorder(x, chunk)
        .vectorize(x);
    const RDom lane(0, step);
    lane_at[0] = lane;
    Func total;
    total(at) = identity;
    total(at) = fold(total(at), partial(lane_at));
    total.compute_at(level).update().atomic().vectorize(lane);
    return total;
  }

  static Expr plus(const Expr& a, const Expr& b) { return a + b; }
  static Expr larger(const Expr& a, const Expr& b) { return Halide::max(a, b); }

  template <class Term>
  Expr row_mean(Term term) {
    return fold_row({y}, width, 0, plus, term, {out, y})(y) / width;
  }

  void by_rows() { out.split(y, yo, y, 8).parallel(yo).vectorize(x, 2 * lanes); }

  void softmax() {
    Func e;
    e(x, y) = Halide::exp(in[0](x, y) - fold_row({y}, width, -INFINITY, larger,
                                                 [&](Expr i) { return in[0](i, y); }, {out, y})(y));
    out(x, y) =
        e(x, y) * (1 / fold_row({y}, width, 0, plus, [&](Expr i) { return e(i, y); }, {out, y})(y));
    by_rows();
    e.compute_at(out, y).vectorize(x, 2 * lanes);
  }

  void layer_norm() {
    const Expr mean = row_mean([&](Expr i) { return in[0](i, y); });
    const Expr variance = row_mean([&](Expr i) { return Halide::pow(in[0](i, y) - mean, 2); });
    out(x, y) = (in[0](x, y) - mean) * (1 / Halide::sqrt(variance + 1e-5F)) * in[1](x) + in[2](x);
    by_rows();
  }

  void rms_norm() {
    const Expr square = row_mean([&](Expr i) { return in[0](i, y) * in[0](i, y); });
    out(x, y) = in[0](x, y) * (1 / Halide::sqrt(square + 1e-5F)) * in[1](x);
    by_rows();
  }

  /// Takes strips of rows, down which each stage slides in a line buffer. The variant with fewer
  /// stages keeps only the first `kept`, and works the others out again.
  void slide(std::vector<Func> stages, std::size_t kept) {
    out.split(y, yo, y, 120).parallel(yo).vectorize(x, 2 * lanes);
    if (p.variant == "fewer stages") stages.resize(kept);
    for (Func& stage : stages)
      stage.store_at(out, yo).compute_at(out, y).vectorize(x, 2 * lanes).align_storage(x, 16);
  }

  void blur() {
    Func down;
    down(x, y) = in[0](x, y) + in[0](x, y + 1) + in[0](x, y + 2);
    out(x, y) = (down(x, y) + down(x + 1, y) + down(x + 2, y)) * (1.F / 9);
    slide({down}, 0);
  }

  void harris() {
    const auto at = [&](int i, int j) { return in[0](x + j, y + i); };
    Func gx, gy, xx, yy, xy;
    gx(x, y) = (at(0, 2) - at(0, 0) + 2 * (at(1, 2) - at(1, 0)) + at(2, 2) - at(2, 0)) * (1.F / 12);
    gy(x, y) = (at(2, 0) - at(0, 0) + 2 * (at(2, 1) - at(0, 1)) + at(2, 2) - at(0, 2)) * (1.F / 12);
    xx(x, y) = gx(x, y) * gx(x, y);
    yy(x, y) = gy(x, y) * gy(x, y);
    xy(x, y) = gx(x, y) * gy(x, y);
    const auto box = [&](const Func& f) {
      Expr total = f(x, y);
      for (int tap = 1; tap < 9; ++tap) total += f(x + (tap % 3), y + (tap / 3));
      return total;
    };
    const Expr trace = box(xx) + box(yy);
    out(x, y) = box(xx) * box(yy) - box(xy) * box(xy) - 0.04F * trace * trace;
    slide({gx, gy, xx, yy, xy}, 2);
    gx.compute_with(gy, x);
  }

  void unsharp() {
    const auto smooth = [](auto at) { return at(0) + at(4) + 4 * (at(1) + at(3)) + 6 * at(2); };
    Func down;
    down(x, y) = smooth([&](int i) { return Expr(in[0](x, y + i)); });
    out(x, y) =
        2 * in[0](x + 2, y + 2) - smooth([&](int j) { return Expr(down(x + j, y)); }) * (1.F / 256);
    slide({down}, 0);
  }

  void resize() {
    const auto height = static_cast<int>(p.inputs[0].rows());
    const auto place = [](const Var& i, int from, std::int64_t to) {
      return i * (static_cast<float>(from - 1) / static_cast<float>(to - 1));
    };
    const Expr sy = place(y, height, p.output.rows());
    const Expr top = Halide::clamp(Halide::cast<int>(sy), 0, height - 2);
    Func line, left, share;
    left(x) = Halide::min(Halide::cast<int>(place(x, width, p.output.columns())), width - 2);
    share(x) = place(x, width, p.output.columns()) - left(x);
    line(x, y) = in[0](x, top) + (sy - top) * (in[0](x, top + 1) - in[0](x, top));
    const Expr first = Halide::unsafe_promise_clamped(left(x), 0, width - 2);
    out(x, y) = line(first, y) + share(x) * (line(first + 1, y) - line(first, y));
    slide({line}, 1);
    if (p.variant == "fewer stages") return;
    left.compute_root().vectorize(x, lanes);
    share.compute_root().vectorize(x, lanes);
  }

  void gelu() {
    out(x, y) = 0.5F * in[0](x, y) * (1 + Halide::erf(in[0](x, y) * std::sqrt(0.5F)));
    by_rows();
  }

  void add() {
    out(x, y) = in[0](x, y) + in[1](x, y);
    if (p.output.rows() > 1) return by_rows();
    out.vectorize(x, lanes);
  }

  void transpose() {
    out(x, y) = in[0](y, x);
    out.tile(x, y, xi, yi, 16, 16).vectorize(xi).unroll(yi).parallel(y);
    Func block = in[0].in();
    block.compute_at(out, x).vectorize(block.args()[0]).unroll(block.args()[1]);
  }

  void max_pool() {
    const Func padded = Halide::BoundaryConditions::repeat_edge(in[0]);
    Func tall;
    tall(x, y, z, w) =
        Halide::max(padded(x, 2 * y - 1, z, w), padded(x, 2 * y, z, w), padded(x, 2 * y + 1, z, w));
    out(x, y, z, w) =
        Halide::max(tall(2 * x - 1, y, z, w), tall(2 * x, y, z, w), tall(2 * x + 1, y, z, w));
    out.fuse(z, w, yo).parallel(yo).vectorize(x, lanes);
    tall.compute_at(out, y).vectorize(x, lanes);
  }

  /// Holds a block of `sum`, a sum over `k`, in registers for each tile of `consumer`.
  void block_in_registers(Func consumer, Func sum, const RDom& k, int rows) {
    consumer.tile(x, y, xi, yi, block_columns, rows).vectorize(xi).unroll(yi).reorder(xi, yi, y, x);
    sum.compute_at(consumer, y).vectorize(x).unroll(y);
    sum.update().reorder(x, y, k).vectorize(x).unroll(y).unroll(k, 2);
  }

  void matmul() {
    const RDom k(0, width);
    Func panel, sum;
    panel(x, y) = in[1](x, y);
    sum(x, y) += in[0](k, y) * panel(x, k);
    out(x, y) = sum(x, y);
    block_in_registers(out, sum, k, 6);
    out.parallel(x);
    panel.compute_at(out, x).vectorize(x, lanes);
  }

  /// Blocks of 32 queries, each with its whole rows of scores.
  void attention() {
    const int keys = static_cast<int>(p.inputs[1].sizes[2]);
    const RDom d(0, width), key(0, keys);
    const Halide::LoopLevel block(out, yo);
    Func keys_across, dots, scores, e, weighted, mixed;
    keys_across(x, y, z, w) = in[1](y, x, z, w);
    dots(x, y, z, w) += in[0](d, y, z, w) * keys_across(x, d, z, w);
    scores(x, y, z, w) = dots(x, y, z, w) / std::sqrt(static_cast<float>(width));
    const Func top = fold_row(
        {y, z, w}, keys, -INFINITY, larger, [&](Expr i) { return scores(i, y, z, w); }, block);
    e(x, y, z, w) = Halide::exp(scores(x, y, z, w) - top(y, z, w));
    const Func total =
        fold_row({y, z, w}, keys, 0, plus, [&](Expr i) { return e(i, y, z, w); }, block);
    weighted(x, y, z, w) += e(key, y, z, w) * in[2](x, key, z, w);
    mixed(x, y, z, w) = weighted(x, y, z, w);
    out(x, y, z, w) = mixed(x, y, z, w) / total(y, z, w);
    out.split(y, yo, y, 32).vectorize(x, lanes).parallel(z);
    keys_across.compute_at(out, z).align_storage(x, keys + 16).vectorize(x, lanes);
    block_in_registers(scores.compute_at(block), dots, d, 4);
    e.compute_at(block).vectorize(x, 2 * lanes);
    block_in_registers(mixed.compute_at(block), weighted, key, 4);
  }
};

void fix_shape(Halide::OutputImageParam image, const Array& array) {
  int dimension = 0;
  int stride = 1;
  for (const int extent : extents(array)) {
    image.dim(dimension++).set_bounds(0, extent).set_stride(stride);
    stride *= extent;
  }
  image.set_host_alignment(64);
}

using Definition = void (Pipelines::*)();

Halide::Callable compile(const Problem& p, Definition define) {
  Inputs inputs;
  for (const Array& array : p.inputs) {
    fix_shape(inputs.emplace_back(Halide::Float(32), static_cast<int>(array.rank)), array);
  }
  Pipelines pipelines{p, inputs};
  (pipelines.*define)();
  fix_shape(pipelines.out.output_buffer(), p.output);
  return pipelines.out.compile_to_callable({inputs.begin(), inputs.end()});
}

std::function<void()> calling(const Problem& p, const Halide::Callable& callable) {
  std::vector<Buffer<float>> b;
  b.reserve(p.inputs.size());
  for (const Array& array : p.inputs) b.emplace_back(array.as(), extents(array));
  b.emplace_back(p.output.as(), extents(p.output));
  if (b.size() == 2) return [=] { callable(b[0], b[1]); };
  if (b.size() == 3) return [=] { callable(b[0], b[1], b[2]); };
  return [=] { callable(b[0], b[1], b[2], b[3]); };
}

}  // namespace

std::string start(int /*threads*/) {
  return std::to_string(HALIDE_VERSION_MAJOR) + "." + std::to_string(HALIDE_VERSION_MINOR) + "." +
         std::to_string(HALIDE_VERSION_PATCH);
}

Task prepare(const Problem& p) {
  const std::map<std::string, Definition> definitions{{"softmax", &Pipelines::softmax},
                                                      {"layer_norm", &Pipelines::layer_norm},
                                                      {"rms_norm", &Pipelines::rms_norm},
                                                      {"gelu", &Pipelines::gelu},
                                                      {"add", &Pipelines::add},
                                                      {"blur", &Pipelines::blur},
                                                      {"harris", &Pipelines::harris},
                                                      {"unsharp", &Pipelines::unsharp},
                                                      {"resize", &Pipelines::resize},
                                                      {"transpose", &Pipelines::transpose},
                                                      {"max_pool", &Pipelines::max_pool},
                                                      {"matmul", &Pipelines::matmul},
                                                      {"attention", &Pipelines::attention}};
  const auto found = definitions.find(p.operation);
  if (found == definitions.end() || (p.operation == "matmul" && p.output.rows() < 6)) return {};
  try {
    const auto call = calling(p, compile(p, found->second));
    if (p.variant != "cold") return {call};
    return {.run = [p, define = found->second] { compile(p, define); }, .finish = call};
  } catch (const Halide::Error& error) {  // It is no std::exception.
    throw std::runtime_error(error.what());
  }
}

}  // namespace bench
