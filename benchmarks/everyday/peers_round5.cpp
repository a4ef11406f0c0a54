#include <algorithm>
#include <cmath>
#include <vector>

#include "loops.hpp"
#include "peers_rounds.hpp"

namespace peer {

void kalman_predict(const double* R f, const double* R p, double* R y, int n) {
  for (int at = 0; at < 36 * n; at += 36) {
    FOR(i, 6) {
      double half[6] = {};
      FOR(k, 6) FOR(j, 6) half[j] += f[at + 6 * i + k] * p[at + 6 * k + j];
      FOR(j, 6) {
        double total = 0;
        FOR(k, 6) total += half[k] * f[at + 6 * j + k];
        y[at + 6 * i + j] = total;
      }
    }
  }
}

void box_overlaps(const float* R p, const float* R q, float* R y, int n) {
  FOR(i, n) {
    const float *a = p + 4 * i, *b = q + 4 * i;
    float shared = 1;
    FOR(d, 2) {
      const float end = std::min(a[d] + a[d + 2], b[d] + b[d + 2]);
      shared *= std::max(end - std::max(a[d], b[d]), 0.F);
    }
    y[i] = shared / (a[2] * a[3] + b[2] * b[3] - shared);
  }
}

void local_contrast(const u8* R x, u8* R y, int h, int w) {
  FOR(i, h) {
    const u8* rows[3] = {x + (i == 0 ? 1 : i - 1) * w, x + i * w,
                         x + (i == h - 1 ? h - 2 : i + 1) * w};
    const auto contrast = [&](int left, int j, int right) {
      u8 low = 255, high = 0;
      FOR(r, 3) {
        low = std::min(std::min(low, rows[r][left]), std::min(rows[r][j], rows[r][right]));
        high = std::max(std::max(high, rows[r][left]), std::max(rows[r][j], rows[r][right]));
      }
      return static_cast<u8>(high - low);
    };
    y[i * w] = contrast(1, 0, 1);
    for (int j = 1; j < w - 1; ++j) y[i * w + j] = contrast(j - 1, j, j + 1);
    y[i * w + w - 1] = contrast(w - 2, w - 1, w - 2);
  }
}

void demodulate(const i16* R x, float* R y, int n) {
  FOR(i, n) {
    const float a = x[2 * i], b = x[2 * i + 1], c = x[2 * i + 2], d = x[2 * i + 3];
    y[i] = (a * d - b * c) / (a * a + b * b + 1);
  }
}

void column_deviations(const float* R x, const float* R centre, float* R y, int n) {
  float total[40] = {};
  FOR(i, n) FOR(j, 40) total[j] += std::abs(x[40 * i + j] - centre[j]);
  FOR(j, 40) y[j] = total[j] / n;
}

void deriche_rows(const float* R x, float* R y, int h, int w) {
  FOR(i, h) {
    float near = 0, far = 0;
    const auto advance = [&](int j) {
      const float next = 0.3F * x[i * w + j] - 0.2F * far + 0.8F * near;
      far = near;
      return near = next;
    };
    FOR(j, w) y[i * w + j] = advance(j);
    near = far = 0;
    for (int j = w - 1; j >= 0; --j) y[i * w + j] += advance(j);
  }
}

void bracket_depths(const u8* R text, i32* R y, int n) {
  i32 depth = 0;
  FOR(i, n) y[i] = depth += (text[i] == '(') - (text[i] == ')');
}

void page_rank(const i32* R start, const i32* R from, const float* R share, float* R y, int n) {
  FOR(i, n) {
    float total = 0;
    for (int j = start[i]; j < start[i + 1]; ++j) total += share[from[j]];
    y[i] = 0.15F + 0.85F * total;
  }
}

void ring_sums(const float* R p, const float* R light, float* R y, int n) {
  std::fill_n(y, 200, 0.F);
  FOR(i, n) {
    const float radius = std::sqrt(p[2 * i] * p[2 * i] + p[2 * i + 1] * p[2 * i + 1]);
    y[static_cast<int>(radius * 200)] += light[i];
  }
}

void hdiff(const double* R x, double* R y, int h, int w) {
  const int stride = w + 4;
  std::vector<double> lines(3 * (w + 2));
  const auto line = [&](int i) { return lines.data() + i % 3 * (w + 2); };
  FOR(i, h + 2) {
    const double* c = x + (i + 1) * stride + 1;
    double* R bend = line(i);
    FOR(j, w + 2) bend[j] = 4 * c[j] - (c[j - stride] + c[j + stride] + c[j - 1] + c[j + 1]);
    if (i < 2) continue;
    const double *up = line(i - 2) + 1, *own = line(i - 1) + 1, *down = line(i) + 1;
    const double* at = x + i * stride + 2;
    FOR(j, w) {
      const auto flux = [&](double other, double beside) {
        const double flow = other - own[j];
        return flow * (beside - at[j]) > 0 ? 0 : flow;
      };
      y[(i - 2) * w + j] =
          at[j] - 0.025 * (flux(down[j], at[j + stride]) + flux(up[j], at[j - stride]) +
                           flux(own[j + 1], at[j + 1]) + flux(own[j - 1], at[j - 1]));
    }
  }
}

}  // namespace peer
