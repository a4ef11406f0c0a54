#include <algorithm>
#include <cmath>
#include <vector>

#include "loops.hpp"
#include "peers_rounds.hpp"

namespace peer {

void dct_blocks(const float* R x, const float* R basis, float* R y, int n) {
  float turned[64];
  FOR(i, 8) FOR(j, 8) turned[8 * i + j] = basis[8 * j + i];
  FOR(b, n) FOR(i, 8) {
    float half[8] = {}, row[8] = {};
    FOR(k, 8) FOR(j, 8) half[j] += basis[8 * i + k] * x[64 * b + 8 * k + j];
    FOR(k, 8) FOR(j, 8) row[j] += half[k] * turned[8 * k + j];
    std::copy_n(row, 8, y + 64 * b + 8 * i);
  }
}

void life(const u8* R x, u8* R y, int n) {
  FOR(i, n) {
    const u8 *top = x + (i + n - 1) % n * n, *mid = x + i * n, *low = x + (i + 1) % n * n;
    const auto cell = [&](int left, int j, int right) {
      const u8 count = top[left] + top[j] + top[right] + mid[left] + mid[j] + mid[right] +
                       low[left] + low[j] + low[right];
      return static_cast<u8>((count == 3) | ((count == 4) & (mid[j] != 0)));
    };
    y[i * n] = cell(n - 1, 0, 1);
    for (int j = 1; j < n - 1; ++j) y[i * n + j] = cell(j - 1, j, j + 1);
    y[i * n + n - 1] = cell(n - 2, n - 1, 0);
  }
}

void mix_stereo(const i16* R x, i16* R y, int n) {
  FOR(i, n)
  FOR(c, 2)
  y[2 * i + c] =
      static_cast<i16>(std::clamp((5 * x[2 * i + c] + x[2 * i + 1 - c]) >> 2, -32768, 32767));
}

void unit_normals(const float* R u, const float* R v, float* R y, int n) {
  FOR(i, n) {
    const float *p = u + 3 * i, *q = v + 3 * i;
    const float normal[3] = {p[1] * q[2] - p[2] * q[1], p[2] * q[0] - p[0] * q[2],
                             p[0] * q[1] - p[1] * q[0]};
    const float scale = 1 / std::sqrt(normal[0] * normal[0] + normal[1] * normal[1] +
                                      normal[2] * normal[2] + 0.01F);
    FOR(c, 3) y[3 * i + c] = normal[c] * scale;
  }
}

void interpolate(const float* R x, const float* R knots, float* R y, int n) {
  FOR(i, n) {
    const float place = x[i] * 256;
    const int knot = static_cast<int>(place);
    y[i] = knots[knot] + (place - static_cast<float>(knot)) * (knots[knot + 1] - knots[knot]);
  }
}

void edge_forces(const i32* R ends, const double* R heat, double* R flow, int edges, int points) {
  std::fill_n(flow, points, 0.);
  FOR(i, edges) flow[ends[2 * i + 1]] += heat[ends[2 * i]] - heat[ends[2 * i + 1]];
}

void fdtd_step(const double* R ex, const double* R ey, const double* R hz, double* R y, int n) {
  const auto h = [&](int i, int j) { return hz[i * (n + 2) + j]; };
  const auto across = [&](int i, int j) {
    return ex[i * (n + 1) + j] - 0.5 * (h(i + 1, j + 1) - h(i + 1, j));
  };
  const auto down = [&](int i, int j) {
    return ey[i * (n + 1) + j] - 0.5 * (h(i + 1, j + 1) - h(i, j + 1));
  };
  FOR(i, n)
  FOR(j, n)
  y[i * n + j] =
      h(i + 1, j + 1) - 0.7 * (across(i, j + 1) - across(i, j) + down(i + 1, j) - down(i, j));
}

void channel_energy(const float* R x, const float* R weights, float* R y, int n) {
  float total[12] = {};
  FOR(i, n) FOR(c, 12) total[c] += x[12 * i + c] * x[12 * i + c] * weights[i];
  std::copy_n(total, 12, y);
}

void discounted_returns(const float* R rewards, float* R y, int n, int length) {
  FOR(i, n) {
    float total = 0;
    for (int t = length - 1; t >= 0; --t)
      y[i * length + t] = total = rewards[i * length + t] + 0.99F * total;
  }
}

void delta_decode(const i8* R x, float* R y, int n) {
  int level = 0;
  FOR(i, n) y[i] = static_cast<float>(level += x[i]) * 0.125F;
}

}  // namespace peer
