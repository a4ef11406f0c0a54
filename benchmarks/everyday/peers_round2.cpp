#include <algorithm>
#include <cstdlib>
#include <vector>

#include "loops.hpp"
#include "peers_rounds.hpp"

namespace peer {

void rotate_points(const float* R m, const float* R v, float* R y, int n) {
  FOR(i, n) FOR(r, 3) {
    const float* row = m + 9 * i + 3 * r;
    y[3 * i + r] = row[0] * v[3 * i] + row[1] * v[3 * i + 1] + row[2] * v[3 * i + 2];
  }
}

void bmm_8x8(const double* R p, const double* R q, double* R y, int n) {
  FOR(b, n) FOR(i, 8) {
    double row[8] = {};
    FOR(k, 8) FOR(j, 8) row[j] += p[64 * b + 8 * i + k] * q[64 * b + 8 * k + j];
    std::copy_n(row, 8, y + 64 * b + 8 * i);
  }
}

void sobel_u8(const u8* R x, u8* R y, int h, int w) {
  FOR(i, h) {
    const u8 *top = x + std::max(i - 1, 0) * w, *mid = x + i * w,
             *low = x + std::min(i + 1, h - 1) * w;
    const auto pixel = [&](int left, int j, int right) {
      const int gx =
          top[right] + 2 * mid[right] + low[right] - top[left] - 2 * mid[left] - low[left];
      const int gy = low[left] + 2 * low[j] + low[right] - top[left] - 2 * top[j] - top[right];
      return static_cast<u8>(std::min(std::abs(gx) + std::abs(gy), 255));
    };
    y[i * w] = pixel(0, 0, 1);
    for (int j = 1; j < w - 1; ++j) y[i * w + j] = pixel(j - 1, j, j + 1);
    y[i * w + w - 1] = pixel(w - 2, w - 1, w - 1);
  }
}

void white_balance(const float* R x, const float* R gains, float* R y, int n) {
  FOR(i, n) FOR(c, 3) y[3 * i + c] = std::min(x[3 * i + c] * gains[c], 0.5F);
}

void column_argmax(const float* R x, i32* R y, int h, int w) {
  std::vector<float> best(x, x + w);
  std::fill_n(y, w, 0);
  FOR(i, h) FOR(j, w) {
    y[j] = x[i * w + j] > best[j] ? i : y[j];
    best[j] = std::max(best[j], x[i * w + j]);
  }
}

void cluster_sums(const float* R points, const i32* R labels, float* R sums, int n, int clusters) {
  std::fill_n(sums, clusters * 8, 0.F);
  FOR(i, n) FOR(d, 8) sums[labels[i] * 8 + d] += points[i * 8 + d];
}

void spmv_ell(const float* R value, const i32* R column, const float* R x, float* R y, int n) {
  FOR(i, n) {
    float total = 0;
    FOR(k, 7) total += value[7 * i + k] * x[column[7 * i + k]];
    y[i] = total;
  }
}

void heat_3d(const double* R x, double* R y, int n) {
  const int row = n + 2, plane = row * row;
  FOR(i, n) FOR(j, n) FOR(k, n) {
    const double* c = x + (i + 1) * plane + (j + 1) * row + k + 1;
    y[(i * n + j) * n + k] =
        0.25 * *c + 0.125 * (c[-plane] + c[plane] + c[-row] + c[row] + c[-1] + c[1]);
  }
}

void normalise_rows_6(const float* R x, float* R y, int n) {
  FOR(i, n) {
    float least = x[6 * i], total = 0;
    FOR(j, 6) least = std::min(least, x[6 * i + j]);
    FOR(j, 6) total += x[6 * i + j] - least;
    FOR(j, 6) y[6 * i + j] = (x[6 * i + j] - least) / (total + 1);
  }
}

void drawdown(const float* R x, float* R y, int n) {
  float peak = 0;
  FOR(i, n) {
    peak = std::max(peak, x[i]);
    y[i] = 1 - x[i] / peak;
  }
}

}  // namespace peer
