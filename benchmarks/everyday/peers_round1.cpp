#include "peers_rounds.hpp"

#include <algorithm>
#include <vector>

#include "loops.hpp"

namespace peer {

void compact(const float* R x, float* R y, i32* count, int n) {
  int kept = 0;
  FOR(i, n) {
    y[kept] = x[i];  // With no branch, since half of them would be mispredicted.
    kept += x[i] > 0 ? 1 : 0;
  }
  y[kept] = 0;
  *count = kept;
}

// Thomas's algorithm for the matrix with 4 on its diagonal and -1 beside it.
void tridiagonal(const double* R d, double* R x, int rows, int n) {
  std::vector<double> c(n);
  FOR(j, n) c[j] = 1 / (4 - (j > 0 ? c[j - 1] : 0));
  FOR(i, rows) {
    double last = 0;
    FOR(j, n) x[i * n + j] = last = (d[i * n + j] + last) * c[j];
    for (int j = n - 2; j >= 0; --j) x[i * n + j] = last = x[i * n + j] + c[j] * last;
  }
}

void gamma(const u8* R x, const u8* R table, u8* R y, int n) { FOR(i, n) y[i] = table[x[i]]; }

void depthwise(const float* R x, const float* R k, float* R y, int side, int channels) {
  FOR(i, side) FOR(j, side) {
    float* out = y + (i * side + j) * channels;
    std::fill_n(out, channels, 0.F);
    for (int p = std::max(i - 1, 0); p < std::min(i + 2, side); ++p) {
      for (int q = std::max(j - 1, 0); q < std::min(j + 2, side); ++q) {
        const float* weights = k + ((p - i + 1) * 3 + q - j + 1) * channels;
        FOR(c, channels) out[c] += x[(p * side + q) * channels + c] * weights[c];
      }
    }
  }
}

void average_pool(const float* R x, float* R y, int h, int w) {
  FOR(i, h) {
    const float* top = x + 4 * i * w;
    const float* low = top + 2 * w;
    FOR(j, w) y[i * w + j] = (top[2 * j] + top[2 * j + 1] + low[2 * j] + low[2 * j + 1]) / 4;
  }
}

void transform(const float* R points, const float* R m, float* R y, int n) {
  FOR(i, n) {
    const float* p = points + 3 * i;
    FOR(j, 3) y[3 * i + j] = p[0] * m[j] + p[1] * m[3 + j] + p[2] * m[6 + j];
  }
}

void premultiply(const u8* R x, u8* R y, int n) {
  FOR(i, n) {
    FOR(c, 3) y[4 * i + c] = (x[4 * i + c] * x[4 * i + 3] + 128) >> 8;
    y[4 * i + 3] = x[4 * i + 3];
  }
}

void unsharp(const float* R x, float* R y, int h, int w) {
  const int stride = w + 4;
  std::vector<float> down(stride);
  const auto blur = [](const float* p, int step) {
    return p[0] + p[4 * step] + 4 * (p[step] + p[3 * step]) + 6 * p[2 * step];
  };
  FOR(i, h) {
    FOR(j, stride) down[j] = blur(x + i * stride + j, stride);
    FOR(j, w) y[i * w + j] = 2 * x[(i + 2) * stride + j + 2] - blur(&down[j], 1) / 256;
  }
}

void nearest_centre(const float* R points, const float* R centres, i32* R y, int n) {
  FOR(i, n) {
    float least = 1e30F;
    int best = 0;
    FOR(c, 8) {
      float distance = 0;
      FOR(d, 4) {
        const float gap = points[4 * i + d] - centres[4 * c + d];
        distance += gap * gap;
      }
      best = distance < least ? c : best;
      least = std::min(least, distance);
    }
    y[i] = best;
  }
}

void smooth(const float* R x, float* R y, int n) {
  float state = 0;
  FOR(i, n) y[i] = state = 0.9F * state + 0.1F * x[i];
}

}  // namespace peer
