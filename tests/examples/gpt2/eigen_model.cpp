// GPT-2's forward pass over the whole sequence, with no cache and no kernel.
#include <cmath>
#include <numbers>

#include <Eigen/Core>

#include "tiny.hpp"

namespace {

using Matrix = Eigen::MatrixXd;

Matrix causal_attention(const Matrix& q, const Matrix& k, const Matrix& v) {
  Matrix weights = q.lazyProduct(k.transpose());
  for (Eigen::Index i = 0; i < q.rows(); ++i) {
    for (Eigen::Index j = 0; j < k.rows(); ++j) {
      weights(i, j) = j <= i ? std::exp(weights(i, j) / std::sqrt(q.cols())) : 0;
    }
    weights.row(i) /= weights.row(i).sum();
  }
  return weights.lazyProduct(v);
}

double gelu(double x) {
  return x / 2 * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x)));
}

}  // namespace

std::vector<double> TinyModel::logits(const std::vector<gpt2::Token>& tokens) const {
  const auto get = [&](const std::string& name) -> Matrix {
    const Parameter& p = parameters_.at(name);
    return Eigen::MatrixXf::Map(p.values.data(), p.columns, std::max<Eigen::Index>(p.rows, 1))
        .transpose()
        .cast<double>();
  };
  const auto linear = [&](const Matrix& x, const std::string& name) -> Matrix {
    return x.lazyProduct(get(name + ".weight")) + get(name + ".bias").replicate(x.rows(), 1);
  };
  const auto norm = [&](Matrix x, const std::string& name) -> Matrix {
    for (auto row : x.rowwise()) {
      row.array() -= row.mean();
      row /= std::sqrt(row.squaredNorm() / static_cast<double>(row.size()) + config.epsilon);
      row = row.cwiseProduct(get(name + ".weight")) + get(name + ".bias");
    }
    return x;
  };

  const Matrix table = get("wte.weight");
  Matrix x = get("wpe.weight").topRows(std::ssize(tokens));
  for (Eigen::Index i = 0; i < x.rows(); ++i) x.row(i) += table.row(tokens[i]);
  const Eigen::Index size = config.width / config.heads;
  for (int i = 0; i < config.layers; ++i) {
    const std::string layer = "h." + std::to_string(i) + ".";
    const Matrix qkv = linear(norm(x, layer + "ln_1"), layer + "attn.c_attn");
    Matrix mixed(x.rows(), x.cols());
    for (Eigen::Index at = 0; at < config.width; at += size) {
      mixed.middleCols(at, size) =
          causal_attention(qkv.middleCols(at, size), qkv.middleCols(config.width + at, size),
                           qkv.middleCols(2 * config.width + at, size));
    }
    x += linear(mixed, layer + "attn.c_proj");
    const Matrix hidden = linear(norm(x, layer + "ln_2"), layer + "mlp.c_fc").unaryExpr(&gelu);
    x += linear(hidden, layer + "mlp.c_proj");
  }
  const Matrix last = norm(x.bottomRows(1), "ln_f").lazyProduct(table.transpose());
  return {last.data(), last.data() + last.size()};
}
