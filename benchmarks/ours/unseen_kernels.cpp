#include "unseen_kernels.hpp"

namespace bench {
namespace {

using namespace tilewright;

AnyKernel cosine_similarity() {
  return kernel("cosine_similarity", [](In<float> a, In<float> b, Out<float> y) {
    parallel_for(tiles(a.shape(0), 128), [&](Slice rows) {
      const Tile p = load(a(rows, all));
      const Tile q = load(b(rows, all));
      store(y(rows, new_axis), sum(p * q, 1) * rsqrt(sum(p * p, 1) * sum(q * q, 1)));
    });
  });
}

AnyKernel standardise_columns() {
  return kernel("standardise_columns", [](In<float> x, Out<float> y) {
    const auto count = static_cast<float>(x.shape(0));
    parallel_for(tiles(x.shape(1), 512), [&](Slice columns) {
      const auto mean_of = [&](const auto& f) -> Tile<float> {
        Tile total = zeros<float>({1, columns});
        serial_for(tiles(x.shape(0), 128),
                   [&](Slice rows) { total += partition_sum(f(load(x(rows, columns)))); });
        return total / count;
      };
      const Tile centre = mean_of([](const Tile<float>& t) { return t; });
      const Tile scale =
          rsqrt(mean_of([&](const Tile<float>& t) { return (t - centre) * (t - centre); }));
      serial_for(tiles(x.shape(0), 128), [&](Slice rows) {
        store(y(rows, columns), (load(x(rows, columns)) - centre) * scale);
      });
    });
  });
}

AnyKernel mixture_density() {
  return kernel("mixture_density", [](In<float> x, In<float> centres, Out<float> y) {
    parallel_for(tiles(x.shape(0), 128), [&](Slice rows) {
      const Tile points = load(x(rows, all));
      const Tile means = load(centres(all, all));
      const Tile logits = matmul(points, means) - 0.5F * partition_sum(means * means);
      const Tile peak = max(logits, 1);
      store(y(rows, new_axis),
            peak + log(sum(exp(logits - peak), 1)) - 0.5F * sum(points * points, 1));
    });
  });
}

AnyKernel gated_projection() {
  return kernel("gated_projection", [](In<float> x, In<float> gate, In<float> up, Out<float> y) {
    parallel_for(tiles(x.shape(0), 128), [&](Slice m) {
      parallel_for(tiles(gate.shape(1), 512), [&](Slice n) {
        Tile g = zeros<float>({m, n}, psum);
        Tile u = zeros<float>({m, n}, psum);
        serial_for(tiles(x.shape(1), 128), [&](Slice k) {
          const Tile left = load(x(m, k));
          g += matmul(left, load(gate(k, n)));
          u += matmul(left, load(up(k, n)));
        });
        store(y(m, n), silu(g) * u);
      });
    });
  });
}

AnyKernel logistic_loss() {
  return kernel("logistic_loss", [](In<float> logits, In<float> targets, Out<float> y) {
    parallel_for(tiles(logits.shape(0), 128), [&](Slice rows) {
      const Tile z = load(logits(rows, all));
      store(y(rows, new_axis), mean(softplus(z) - z * load(targets(rows, all)), 1));
    });
  });
}

AnyKernel edge_strength() {
  return kernel("edge_strength", [](In<float> x, Out<float> y) {
    parallel_for(tiles(y.shape(0), 128), [&](Slice rows) {
      const auto at = [&](int down, int right) {
        return load(x(rows + down, slice(right, y.shape(1))));
      };
      const Tile across = at(0, 2) - at(0, 0) + 2 * (at(1, 2) - at(1, 0)) + at(2, 2) - at(2, 0);
      const Tile along = at(2, 0) - at(0, 0) + 2 * (at(2, 1) - at(0, 1)) + at(2, 2) - at(0, 2);
      store(y(rows, all), sqrt(across * across + along * along));
    });
  });
}

}  // namespace

std::optional<AnyKernel> unseen_kernel(const std::string& operation) {
  if (operation == "cosine_similarity") return cosine_similarity();
  if (operation == "standardise_columns") return standardise_columns();
  if (operation == "mixture_density") return mixture_density();
  if (operation == "gated_projection") return gated_projection();
  if (operation == "logistic_loss") return logistic_loss();
  if (operation == "edge_strength") return edge_strength();
  return std::nullopt;
}

}  // namespace bench
