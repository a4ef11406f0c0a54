#include "unseen_kernels.hpp"

#include <map>
#include <numbers>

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

AnyKernel kl_divergence() {
  return kernel("kl_divergence", [](In<float> teacher, In<float> student, Out<float> y) {
    parallel_for(tiles(teacher.shape(0), 128), [&](Slice rows) {
      const Tile a = load(teacher(rows, all));
      const Tile b = load(student(rows, all));
      const Tile top_a = max(a, 1);
      const Tile top_b = max(b, 1);
      const Tile p = exp(a - top_a);
      const Tile total = sum(p, 1);
      store(y(rows, new_axis),
            sum(p * (a - b), 1) / total + top_b - top_a + log(sum(exp(b - top_b), 1) / total));
    });
  });
}

AnyKernel gaussian_gram() {
  return kernel("gaussian_gram", [](In<float> a, In<float> b, Out<float> y) {
    parallel_for(tiles(a.shape(0), 128), [&](Slice m) {
      parallel_for(tiles(b.shape(0), 128), [&](Slice n) {
        const Tile p = load(a(m, all));
        const Tile q = load(b(n, all));
        store(y(m, n), exp(matmul(p, transpose(q)) - 0.5F * sum(p * p, 1) -
                           0.5F * transpose(sum(q * q, 1))));
      });
    });
  });
}

AnyKernel lstm_cell() {
  return kernel("lstm_cell", [](In<float> gates, In<float> cell, Out<float> y) {
    const std::int64_t width = cell.shape(1);
    parallel_for(tiles(cell.shape(0), 128), [&](Slice rows) {
      const auto gate = [&](int i) { return load(gates(rows, slice(i * width, width))); };
      const Tile next = sigmoid(gate(1)) * load(cell(rows, all)) + sigmoid(gate(0)) * tanh(gate(2));
      store(y(rows, all), sigmoid(gate(3)) * tanh(next));
    });
  });
}

AnyKernel alpha_blend() {
  return kernel("alpha_blend", [](In<float> front, In<float> back, Out<float> y) {
    parallel_for(tiles(front.shape(0), 128), [&](Slice pixels) {
      const Tile rgba = load(front(pixels, all));
      store(y(pixels, all), rgba + (1 - rgba(all, slice(3, 1))) * load(back(pixels, all)));
    });
  });
}

AnyKernel option_price() {
  return kernel("option_price",
                [](In<float> spot, In<float> strike, In<float> years, Out<float> y) {
                  constexpr float rate = 0.05F;
                  constexpr float volatility = 0.3F;
                  parallel_for(tiles(spot.shape(0), 128), [&](Slice rows) {
                    const auto normal = [](const Tile<float>& d) {
                      return 0.5F + 0.5F * erf(d * (std::numbers::sqrt2_v<float> / 2));
                    };
                    const Tile s = load(spot(rows, all));
                    const Tile t = load(years(rows, all));
                    const Tile discounted = load(strike(rows, all)) * exp(-rate * t);
                    const Tile spread = volatility * sqrt(t);
                    const Tile d = log(s / discounted) / spread + 0.5F * spread;
                    store(y(rows, all), s * normal(d) - discounted * normal(d - spread));
                  });
                });
}

AnyKernel label_gradient() {
  return kernel("label_gradient", [](In<float> logits, In<float> labels, Out<float> y) {
    parallel_for(tiles(logits.shape(0), 128), [&](Slice rows) {
      const Tile t = load(logits(rows, all));
      const Tile e = exp(t - max(t, 1));
      const auto chosen = iota<float>({1, logits.shape(1)}, 1) == load(labels(rows, new_axis));
      store(y(rows, all), e / sum(e, 1) - cast<float>(chosen));
    });
  });
}

AnyKernel decibels() {
  return kernel("decibels", [](In<float> spectrum, Out<float> y) {
    parallel_for(tiles(spectrum.shape(0), 128), [&](Slice frames) {
      const Tile z = load(spectrum(frames, all, all));
      store(y(frames, all, new_axis),
            10 * std::numbers::log10e_v<float> * log(sum(z * z, 2) + 1e-10F));
    });
  });
}

AnyKernel low_rank_update() {
  return kernel("low_rank_update", [](In<float> x, In<float> down, In<float> up, Out<float> y) {
    parallel_for(tiles(x.shape(0), 128), [&](Slice m) {
      Tile code = zeros<float>({m, down.shape(1)}, psum);
      serial_for(tiles(x.shape(1), 128),
                 [&](Slice k) { code += matmul(load(x(m, k)), load(down(k, all))); });
      serial_for(tiles(x.shape(1), 512),
                 [&](Slice n) { store(y(m, n), load(x(m, n)) + matmul(code, load(up(all, n)))); });
    });
  });
}

AnyKernel reaction_step() {
  return kernel("reaction_step", [](In<float> u, Out<float> y) {
    parallel_for(tiles(y.shape(0), 128), [&](Slice rows) {
      const auto at = [&](int down, int right) {
        return load(u(rows + down, slice(right, y.shape(1))));
      };
      const Tile centre = at(1, 1);
      const Tile spread = at(0, 1) + at(2, 1) + at(1, 0) + at(1, 2) - 4 * centre;
      store(y(rows, all), centre + 0.2F * spread + 0.1F * centre * (1 - centre * centre));
    });
  });
}

AnyKernel mahalanobis() {
  return kernel(
      "mahalanobis", [](In<float> x, In<float> centre, In<float> whitening, Out<float> y) {
        parallel_for(tiles(x.shape(0), 128), [&](Slice rows) {
          const Tile z = matmul(load(x(rows, all)) - load(centre(all)), load(whitening(all, all)));
          store(y(rows, new_axis), sqrt(sum(z * z, 1)));
        });
      });
}

AnyKernel clipped_step() {
  return kernel("clipped_step", [](In<float> weights, In<float> gradient, Out<float> y) {
    parallel_for(tiles(weights.shape(0), 128), [&](Slice rows) {
      const Tile w = load(weights(rows, all));
      const Tile g = load(gradient(rows, all));
      const Tile trust = minimum(0.01F * sqrt(sum(w * w, 1) / sum(g * g, 1)), 1);
      store(y(rows, all), w - trust * g);
    });
  });
}

}  // namespace

std::optional<AnyKernel> unseen_kernel(const std::string& operation) {
  const std::map<std::string, AnyKernel (*)()> makers{{"cosine_similarity", cosine_similarity},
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
  const auto found = makers.find(operation);
  if (found == makers.end()) return std::nullopt;
  return found->second();
}

}  // namespace bench
