// Eigen. It threads only its matrix product, so OpenMP shares out the rest.
#include <omp.h>

#include <Eigen/Core>
#include <cmath>
#include <map>
#include <numbers>
#include <unsupported/Eigen/SpecialFunctions>

#include "contender.hpp"

namespace bench {
namespace {

using Eigen::Index;
using Matrix = Eigen::Map<Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>>;
using Row = Eigen::Map<Eigen::ArrayXf>;

constexpr float epsilon = 1e-5F;
constexpr Index block_rows = 128;  // The suite's row counts are multiples of it.

Matrix matrix(const Array& x) { return {x.as(), x.size() / x.columns(), x.columns()}; }
Row row(const Array& x, Index i = 0) { return {x.as() + (i * x.columns()), x.columns()}; }

template <class Body>
void parallel(Index count, Body body) {
#pragma omp parallel for
  for (Index i = 0; i < count; ++i) body(i);
}

/// Calls body(x, y) on each row of the first input and of the output.
template <class Body>
void each_row(const Problem& p, Body body) {
  parallel(p.output.rows(), [&](Index i) { body(row(p.inputs[0], i), row(p.output, i)); });
}

void matmul(const Problem& p) {
  const Matrix a = matrix(p.inputs[0]);
  const Matrix b = matrix(p.inputs[1]);
  Matrix c = matrix(p.output);
  if (c.rows() > 1) {
    c.noalias() = a * b;
    return;
  }
  const Index parts = omp_get_max_threads();
  parallel(parts, [&](Index part) {
    const Index begin = c.cols() * part / parts;
    const Index count = (c.cols() * (part + 1) / parts) - begin;
    c.row(0).segment(begin, count).noalias() = a.row(0) * b.middleCols(begin, count);
  });
}

void softmax(const Problem& p) {
  each_row(p, [](const Row& x, Row y) {
    y = (x - x.maxCoeff()).exp();
    y *= 1 / y.sum();
  });
}

void layer_norm(const Problem& p) {
  each_row(p, [&](const Row& x, Row y) {
    const float mean = x.mean();
    const float scale = 1 / std::sqrt((x - mean).square().mean() + epsilon);
    y = (x - mean) * scale * row(p.inputs[1]) + row(p.inputs[2]);
  });
}

void rms_norm(const Problem& p) {
  each_row(p, [&](const Row& x, Row y) {
    y = x * (1 / std::sqrt(x.square().mean() + epsilon)) * row(p.inputs[1]);
  });
}

void gelu(const Problem& p) {
  each_row(p, [](const Row& x, Row y) {
    y = 0.5F * x * (1 + (x * (1 / std::numbers::sqrt2_v<float>)).erf());
  });
}

void add(const Problem& p) {
  parallel(p.output.rows(),
           [&](Index i) { row(p.output, i) = row(p.inputs[0], i) + row(p.inputs[1], i); });
}

void transpose(const Problem& p) {
  constexpr Index block = 16;  // A cache line; the suite's sizes are multiples of it.
  const Matrix x = matrix(p.inputs[0]);
  Matrix y = matrix(p.output);
  parallel(y.rows() / block, [&](Index i) {
    for (Index j = 0; j < y.cols(); j += block) {
      y.block<block, block>(i * block, j) = x.block<block, block>(j, i * block).transpose();
    }
  });
}

/// One sequence, vectorised across channels, with a block's state held in L1.
void mamba_scan(const Problem& p) {
  constexpr Index block = 64;
  using Channels = Eigen::Array<float, block, 1>;
  using States = Eigen::Array<float, block, Eigen::Dynamic>;
  const Matrix b = matrix(p.inputs[3]);
  const Matrix c = matrix(p.inputs[4]);
  parallel(p.output.columns() / block, [&](Index part) {
    const auto own = [&](const Array& x, Index t) {
      return Eigen::Map<Channels>(row(x, t).data() + (part * block));
    };
    const States a = matrix(p.inputs[2]).middleRows(part * block, block);
    States h = States::Zero(block, a.cols());
    for (Index t = 0; t < b.rows(); ++t) {
      const Channels delta = own(p.inputs[1], t);
      const Channels input = delta * own(p.inputs[0], t);
      Channels y = own(p.inputs[5], 0) * own(p.inputs[0], t);
      for (Index n = 0; n < a.cols(); ++n) {
        h.col(n) = (delta * a.col(n)).exp() * h.col(n) + input * b(t, n);
        y += h.col(n) * c(t, n);
      }
      own(p.output, t) = y;
    }
  });
}

void cosine_similarity(const Problem& p) {
  parallel(p.output.rows(), [&](Index i) {
    const auto a = row(p.inputs[0], i).matrix();
    const auto b = row(p.inputs[1], i).matrix();
    p.output.as()[i] = a.dot(b) / std::sqrt(a.squaredNorm() * b.squaredNorm());
  });
}

// Row by row, which is several times faster than Eigen's own colwise() on a row-major matrix.
void standardise_columns(const Problem& p) {
  const Index parts = omp_get_max_threads();
  const Index rows = p.output.rows();
  const Index width = p.output.columns() / parts;
  parallel(parts, [&](Index part) {
    const Index count = part + 1 == parts ? p.output.columns() - (part * width) : width;
    const auto piece = [&](const Array& x, Index i) {
      return Row(row(x, i).data() + (part * width), count);
    };
    Eigen::ArrayXf centre = Eigen::ArrayXf::Zero(count);
    Eigen::ArrayXf scale = Eigen::ArrayXf::Zero(count);
    for (Index i = 0; i < rows; ++i) centre += piece(p.inputs[0], i);
    centre /= static_cast<float>(rows);
    for (Index i = 0; i < rows; ++i) scale += (piece(p.inputs[0], i) - centre).square();
    scale = (scale / static_cast<float>(rows)).rsqrt();
    for (Index i = 0; i < rows; ++i) piece(p.output, i) = (piece(p.inputs[0], i) - centre) * scale;
  });
}

void mixture_density(const Problem& p) {
  const Matrix x = matrix(p.inputs[0]);
  const Matrix means = matrix(p.inputs[1]);
  const Eigen::RowVectorXf offsets = 0.5F * means.colwise().squaredNorm();
  parallel(x.rows() / block_rows, [&](Index part) {
    const Matrix::PlainObject products = x.middleRows(part * block_rows, block_rows) * means;
    Eigen::ArrayXf logits;
    for (Index i = 0; i < block_rows; ++i) {
      logits = (products.row(i) - offsets).array();
      const float peak = logits.maxCoeff();
      const Index at = (part * block_rows) + i;
      p.output.as()[at] =
          peak + std::log((logits - peak).exp().sum()) - (0.5F * x.row(at).squaredNorm());
    }
  });
}

void gated_projection(const Problem& p) {
  static Matrix::PlainObject gates;
  gates.noalias() = matrix(p.inputs[0]) * matrix(p.inputs[1]);
  matrix(p.output).noalias() = matrix(p.inputs[0]) * matrix(p.inputs[2]);
  parallel(gates.rows(), [&](Index i) {
    const Row g(gates.row(i).data(), gates.cols());
    row(p.output, i) *= g / (1 + (-g).exp());
  });
}

void logistic_loss(const Problem& p) {
  parallel(p.output.rows(), [&](Index i) {
    const Row z = row(p.inputs[0], i);
    p.output.as()[i] = (z.max(0) + (1 + (-z.abs()).exp()).log() - z * row(p.inputs[1], i)).mean();
  });
}

/// As many elements as the output has in a row, from this place in the first input.
Row window(const Problem& p, Index i, Index first) {
  return {row(p.inputs[0], i).data() + first, p.output.columns()};
}

void edge_strength(const Problem& p) {
  parallel(p.output.rows(), [&](Index i) {
    const auto at = [&](int down, int right) { return window(p, i + down, right); };
    row(p.output, i) =
        ((at(0, 2) - at(0, 0) + 2 * (at(1, 2) - at(1, 0)) + at(2, 2) - at(2, 0)).square() +
         (at(2, 0) - at(0, 0) + 2 * (at(2, 1) - at(0, 1)) + at(2, 2) - at(0, 2)).square())
            .sqrt();
  });
}

void kl_divergence(const Problem& p) {
  parallel(p.output.rows(), [&](Index i) {
    thread_local Eigen::ArrayXf weights;
    const Row a = row(p.inputs[0], i);
    const Row b = row(p.inputs[1], i);
    const float top_a = a.maxCoeff();
    const float top_b = b.maxCoeff();
    weights = (a - top_a).exp();
    const float total = weights.sum();
    p.output.as()[i] = ((weights * (a - b)).sum() / total) + top_b - top_a +
                       std::log((b - top_b).exp().sum() / total);
  });
}

void gaussian_gram(const Problem& p) {
  const Matrix a = matrix(p.inputs[0]);
  const Matrix b = matrix(p.inputs[1]);
  const Eigen::ArrayXf offsets = 0.5F * b.rowwise().squaredNorm();
  matrix(p.output).noalias() = a * b.transpose();
  parallel(a.rows(), [&](Index i) {
    Row y = row(p.output, i);
    y = (y - (0.5F * a.row(i).squaredNorm()) - offsets).exp();
  });
}

void lstm_cell(const Problem& p) {
  const Index width = p.output.columns();
  parallel(p.output.rows(), [&](Index i) {
    const auto gate = [&](int g) { return Row(row(p.inputs[0], i).data() + (g * width), width); };
    row(p.output, i) =
        gate(3).logistic() *
        (gate(1).logistic() * row(p.inputs[1], i) + gate(0).logistic() * gate(2).tanh()).tanh();
  });
}

void alpha_blend(const Problem& p) {
  using Pixel = Eigen::Map<Eigen::Array4f>;
  constexpr Index run = 1024;  // The suite's size is a multiple of it.
  parallel(p.output.rows() / run, [&](Index part) {
    float* front = p.inputs[0].as();
    float* back = p.inputs[1].as();
    float* out = p.output.as();
    for (Index i = 4 * part * run; i < 4 * (part + 1) * run; i += 4)
      Pixel(out + i) = Pixel(front + i) + (1 - front[i + 3]) * Pixel(back + i);
  });
}

void option_price(const Problem& p) {
  constexpr float rate = 0.05F;
  constexpr float volatility = 0.3F;
  constexpr float root_half = std::numbers::sqrt2_v<float> / 2;
  parallel(p.output.rows(), [&](Index i) {
    thread_local Eigen::ArrayXf discounted;
    thread_local Eigen::ArrayXf spread;
    thread_local Eigen::ArrayXf d;
    const Row s = row(p.inputs[0], i);
    const Row t = row(p.inputs[2], i);
    discounted = row(p.inputs[1], i) * (-rate * t).exp();
    spread = volatility * t.sqrt();
    d = (s / discounted).log() / spread + 0.5F * spread;
    row(p.output, i) = s * (0.5F + 0.5F * (d * root_half).erf()) -
                       discounted * (0.5F + 0.5F * ((d - spread) * root_half).erf());
  });
}

void label_gradient(const Problem& p) {
  parallel(p.output.rows(), [&](Index i) {
    const Row x = row(p.inputs[0], i);
    Row y = row(p.output, i);
    y = (x - x.maxCoeff()).exp();
    y *= 1 / y.sum();
    y[static_cast<Index>(p.inputs[1].as()[i])] -= 1;
  });
}

void decibels(const Problem& p) {
  const Index bins = p.output.columns();
  parallel(p.output.rows(), [&](Index i) {
    const Eigen::Map<Eigen::Array2Xf> z(p.inputs[0].as() + (2 * i * bins), 2, bins);
    Row y = row(p.output, i);
    y = z.row(0).square() + z.row(1).square();
    y = 10 * std::numbers::log10e_v<float> * (y + 1e-10F).log();
  });
}

void low_rank_update(const Problem& p) {
  parallel(p.output.rows() / block_rows, [&](Index part) {
    const Matrix::PlainObject code =
        matrix(p.inputs[0]).middleRows(part * block_rows, block_rows) * matrix(p.inputs[1]);
    Matrix y(row(p.output, part * block_rows).data(), block_rows, p.output.columns());
    y = matrix(p.inputs[0]).middleRows(part * block_rows, block_rows);
    y.noalias() += code * matrix(p.inputs[2]);
  });
}

void reaction_step(const Problem& p) {
  parallel(p.output.rows(), [&](Index i) {
    const auto at = [&](int down, int right) { return window(p, i + down, right); };
    const Row centre = at(1, 1);
    row(p.output, i) = centre + 0.2F * (at(0, 1) + at(2, 1) + at(1, 0) + at(1, 2) - 4 * centre) +
                       0.1F * centre * (1 - centre.square());
  });
}

void mahalanobis(const Problem& p) {
  const Matrix x = matrix(p.inputs[0]);
  parallel(x.rows() / block_rows, [&](Index part) {
    const Matrix::PlainObject z = (x.middleRows(part * block_rows, block_rows).rowwise() -
                                   row(p.inputs[1]).matrix().transpose()) *
                                  matrix(p.inputs[2]);
    row(p.output).segment(part * block_rows, block_rows) = z.rowwise().norm();
  });
}

void clipped_step(const Problem& p) {
  parallel(p.output.rows(), [&](Index i) {
    const Row w = row(p.inputs[0], i);
    const Row g = row(p.inputs[1], i);
    row(p.output, i) = w - std::min(0.01F * w.matrix().norm() / g.matrix().norm(), 1.0F) * g;
  });
}

}  // namespace

std::string start(int threads) {
  omp_set_num_threads(threads);
  return std::to_string(EIGEN_WORLD_VERSION) + "." + std::to_string(EIGEN_MAJOR_VERSION) + "." +
         std::to_string(EIGEN_MINOR_VERSION);
}

Task prepare(const Problem& p) {
  const std::map<std::string, void (*)(const Problem&)> operations{
      {"matmul", matmul},
      {"softmax", softmax},
      {"layer_norm", layer_norm},
      {"rms_norm", rms_norm},
      {"gelu", gelu},
      {"add", add},
      {"transpose", transpose},
      {"mamba_scan", mamba_scan},
      {"cosine_similarity", cosine_similarity},
      {"standardise_columns", standardise_columns},
      {"mixture_density", mixture_density},
      {"gated_projection", gated_projection},
      {"logistic_loss", logistic_loss},
      {"edge_strength", edge_strength},
      {"kl_divergence", kl_divergence},
      {"gaussian_gram", gaussian_gram},
      {"lstm_cell", lstm_cell},
      {"alpha_blend", alpha_blend},
      {"option_price", option_price},
      {"label_gradient", label_gradient},
      {"decibels", decibels},
      {"low_rank_update", low_rank_update},
      {"reaction_step", reaction_step},
      {"mahalanobis", mahalanobis},
      {"clipped_step", clipped_step}};
  const auto found = operations.find(p.operation);
  if (found == operations.end()) return {};
  return {[p, run = found->second] { run(p); }};
}

}  // namespace bench
