#include <algorithm>
#include <cmath>
#include <vector>

#include "loops.hpp"
#include "peers_rounds.hpp"

namespace peer {

void small_grams(const float* R x, float* R y, int n) {
  FOR(b, n) FOR(i, 5) FOR(j, 5) {
    float total = 0;
    FOR(k, 3) total += x[15 * b + 3 * i + k] * x[15 * b + 3 * j + k];
    y[25 * b + 5 * i + j] = total;
  }
}

void fir(const float* R x, const float* R taps, float* R y, int n) {
  FOR(i, n) {
    float total = 0;
    FOR(t, 16) total += x[i + t] * taps[t];
    y[i] = total;
  }
}

void opening_u8(const u8* R x, u8* R y, int h, int w) {
  const int stride = w + 4;
  std::vector<u8> memory(4 * static_cast<std::size_t>(stride));
  u8* R line = memory.data();
  const auto eroded = [&](int i) { return memory.data() + (1 + i % 3) * stride; };
  FOR(i, h + 2) {
    FOR(j, stride)
    line[j] = std::min({x[i * stride + j], x[(i + 1) * stride + j], x[(i + 2) * stride + j]});
    u8* R made = eroded(i);
    FOR(j, w + 2) made[j] = std::min({line[j], line[j + 1], line[j + 2]});
    if (i < 2) continue;
    const u8 *first = eroded(0), *second = eroded(1), *third = eroded(2);
    FOR(j, w + 2) line[j] = std::max({first[j], second[j], third[j]});
    FOR(j, w) y[(i - 2) * w + j] = std::max({line[j], line[j + 1], line[j + 2]});
  }
}

void bayer_to_rgb(const u16* R x, u8* R y, int h, int w) {
  FOR(i, h) {
    const u16 *top = x + 4 * i * w, *low = top + 2 * w;
    FOR(j, w) {
      y[3 * (i * w + j)] = top[2 * j] >> 4;
      y[3 * (i * w + j) + 1] = (top[2 * j + 1] + low[2 * j]) >> 5;
      y[3 * (i * w + j) + 2] = low[2 * j + 1] >> 4;
    }
  }
}

void arc_length(const double* R p, double* R y, int n) {
  double total = 0;
  FOR(i, n) {
    const double dx = p[2 * i + 2] - p[2 * i], dy = p[2 * i + 3] - p[2 * i + 1];
    y[i] = total += std::sqrt(dx * dx + dy * dy);
  }
}

void nonzero(const i32* R x, i32* R y, int n) {
  int found = 0;
  FOR(i, n) {
    y[found] = i;  // With no branch, since half of them would be mispredicted.
    found += x[i] != 0 ? 1 : 0;
  }
  y[found] = -1;
}

void histogram_2d(const float* R p, const float* R q, i32* R bins, int n) {
  const auto bin = [](float x) { return std::min(static_cast<int>((x + 1) * 16), 31); };
  std::fill_n(bins, 32 * 32, 0);
  FOR(i, n)++ bins[bin(p[i]) * 32 + bin(q[i])];
}

void embedding_bag(const float* R table, const i32* R ids, float* R y, int n) {
  FOR(i, n) {
    float total[16] = {};
    FOR(j, 8) FOR(d, 16) total[d] += table[16 * ids[8 * i + j] + d];
    std::copy_n(total, 16, y + 16 * i);
  }
}

void column_range(const float* R x, float* R y, int n) {
  float low[3] = {1e30F, 1e30F, 1e30F}, high[3] = {-1e30F, -1e30F, -1e30F};
  FOR(i, n) FOR(c, 3) {
    low[c] = std::min(low[c], x[3 * i + c]);
    high[c] = std::max(high[c], x[3 * i + c]);
  }
  std::copy_n(low, 3, y);
  std::copy_n(high, 3, y + 3);
}

void biquad(const float* R x, float* R y, int channels, int length) {
  FOR(c, channels) {
    float first = 0, second = 0;
    FOR(t, length) {
      const float in = x[c * length + t], out = 0.2F * in + first;
      first = 0.4F * in + 0.5F * out + second;
      second = 0.2F * in - 0.3F * out;
      y[c * length + t] = out;
    }
  }
}

}  // namespace peer
