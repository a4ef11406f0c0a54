// Loops over plain pointers, vectorised by the C++ compiler and threaded by OpenMP.
#include <omp.h>

#include <algorithm>
#include <vector>

#include "contender.hpp"

namespace bench {
namespace {

void add_range(const float* __restrict a, const float* __restrict b, float* __restrict sum,
               std::int64_t count) {
  for (std::int64_t i = 0; i < count; ++i) sum[i] = a[i] + b[i];
}

void add(const Array& a, const Array& b, const Array& sum) {
  const std::int64_t size = sum.size();
  // Even one thread pays for a parallel region, which a short loop would show.
  if (omp_get_max_threads() == 1) return add_range(a.as(), b.as(), sum.as(), size);
#pragma omp parallel
  {
    const std::int64_t begin = size * omp_get_thread_num() / omp_get_num_threads();
    const std::int64_t end = size * (omp_get_thread_num() + 1) / omp_get_num_threads();
    add_range(a.as() + begin, b.as() + begin, sum.as() + begin, end - begin);
  }
}

void gather(const Array& table, const Array& ids, const Array& out) {
  const std::int64_t width = table.columns();
#pragma omp parallel for
  for (std::int64_t i = 0; i < ids.rows(); ++i) {
    std::copy_n(table.as() + (ids.as<std::int32_t>()[i] * width), width, out.as() + (i * width));
  }
}

/// Each thread owns some of the table's rows, so none needs a lock.
void scatter_add(const Array& ids, const Array& values, const Array& table) {
  const std::int64_t width = table.columns();
#pragma omp parallel
  for (std::int64_t i = 0; i < ids.rows(); ++i) {
    const std::int32_t id = ids.as<std::int32_t>()[i];
    if (id % omp_get_num_threads() != omp_get_thread_num()) continue;
    float* row = table.as() + (id * width);
    const float* value = values.as() + (i * width);
#pragma omp simd
    for (std::int64_t j = 0; j < width; ++j) row[j] += value[j];
  }
}

void mandelbrot(const Array& c, const Array& out) {
  const float* cr = c.as();
  const float* ci = cr + out.size();
#pragma omp parallel for
  for (std::int64_t i = 0; i < out.size(); ++i) {
    float re = 0;
    float im = 0;
    int steps = 0;
    for (; steps < 200 && (re * re) + (im * im) <= 4; ++steps) {
      const float next = (re * re) - (im * im) + cr[i];
      im = (2 * re * im) + ci[i];
      re = next;
    }
    out.as()[i] = steps == 200 ? 1 : 0;
  }
}

struct Ranked {
  float value;
  std::int32_t position;
};

/// Puts each row through `order`, and writes the values and then the positions that come first.
template <class Order>
void rank_rows(const Array& x, const Array& out, const Order& order) {
  const std::int64_t kept = out.columns();
#pragma omp parallel
  {
    std::vector<Ranked> row(x.columns());
#pragma omp for
    for (std::int64_t i = 0; i < x.rows(); ++i) {
      for (std::int32_t j = 0; j < x.columns(); ++j) row[j] = {x.as()[(i * x.columns()) + j], j};
      order(row);
      for (std::int64_t j = 0; j < kept; ++j) {
        out.as()[(i * kept) + j] = row[j].value;
        out.as()[((x.rows() + i) * kept) + j] = static_cast<float>(row[j].position);
      }
    }
  }
}

void sort(const Array& x, const Array& out) {
  rank_rows(x, out, [](std::vector<Ranked>& row) {
    std::stable_sort(row.begin(), row.end(), [](Ranked a, Ranked b) { return a.value < b.value; });
  });
}

void top_k(const Array& x, const Array& out) {
  rank_rows(x, out, [&](std::vector<Ranked>& row) {
    std::partial_sort(row.begin(), row.begin() + out.columns(), row.end(), [](Ranked a, Ranked b) {
      return a.value > b.value || (a.value == b.value && a.position < b.position);
    });
  });
}

}  // namespace

std::string start(int threads) {
  omp_set_num_threads(threads);
  return "compiler " __VERSION__;
}

Task prepare(const Problem& p) {
  if (p.operation == "add") return {[p] { add(p.inputs[0], p.inputs[1], p.output); }};
  if (p.operation == "add_16_times") {
    return {[=] {
      for (int pass = 0; pass < 16; ++pass) add(p.inputs[0], p.inputs[1], p.output);
    }};
  }
  if (p.operation == "mandelbrot") return {[p] { mandelbrot(p.inputs[0], p.output); }};
  if (p.operation == "sort") return {[p] { sort(p.inputs[0], p.output); }};
  if (p.operation == "top_k") return {[p] { top_k(p.inputs[0], p.output); }};
  if (p.operation == "gather") return {[p] { gather(p.inputs[0], p.inputs[1], p.output); }};
  if (p.operation == "scatter_add")
    return {[p] { scatter_add(p.inputs[0], p.inputs[1], p.output); }};
  return {};
}

}  // namespace bench
