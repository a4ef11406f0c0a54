// Plain loops in a good order, with no intrinsics. These are also the reference answers.
#include "peers.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <vector>

#include "loops.hpp"

namespace peer {

void blur(const u16* R x, u16* R y, int h, int w) {
  std::vector<u16> ring(3 * w);
  FOR(i, h + 2) {
    const u16* p = x + i * (w + 2);
    u16* row = &ring[i % 3 * w];
    FOR(j, w) row[j] = u16(p[j] + p[j + 1] + p[j + 2]) / 3;
    if (i >= 2) FOR(j, w) y[(i - 2) * w + j] = u16(ring[j] + ring[w + j] + ring[2 * w + j]) / 3;
  }
}

void harris(const float* R x, float* R y, int h, int w) {
  const int s = w + 4, g = w + 2;
  std::vector<float> gx(3 * g), gy(3 * g);
  FOR(i, h + 2) {
    const float *a = x + i * s, *b = a + s, *c = b + s;
    float *R px = &gx[i % 3 * g], *R py = &gy[i % 3 * g];
    FOR(j, g) {
      px[j] = (a[j + 2] - a[j] + 2 * (b[j + 2] - b[j]) + c[j + 2] - c[j]) * (1.F / 12);
      py[j] = (c[j] - a[j] + 2 * (c[j + 1] - a[j + 1]) + c[j + 2] - a[j + 2]) * (1.F / 12);
    }
    if (i >= 2) FOR(j, w) {
        float xx = 0, yy = 0, xy = 0;
        FOR(r, 3) FOR(k, 3) {
          const float u = gx[r * g + j + k], v = gy[r * g + j + k];
          xx += u * u, yy += v * v, xy += u * v;
        }
        y[(i - 2) * w + j] = xx * yy - xy * xy - 0.04F * (xx + yy) * (xx + yy);
      }
  }
}

void grey(const u8* R rgb, u8* R y, int n) {
  FOR(i, n) y[i] = (77 * rgb[3 * i] + 150 * rgb[3 * i + 1] + 29 * rgb[3 * i + 2] + 128) >> 8;
}

void resize(const float* R x, int xh, int xw, float* R y, int h, int w) {
  std::vector<int> left(w);
  std::vector<float> fx(w), line(xw);
  const float sx = float(xw - 1) / (w - 1), sy = float(xh - 1) / (h - 1);
  FOR(j, w) left[j] = std::min(int(j * sx), xw - 2), fx[j] = j * sx - left[j];
  FOR(i, h) {
    const int top = std::min(int(i * sy), xh - 2);
    const float fy = i * sy - top, *a = x + top * xw, *b = a + xw;
    FOR(j, xw) line[j] = a[j] + fy * (b[j] - a[j]);
    FOR(j, w) y[i * w + j] = line[left[j]] + fx[j] * (line[left[j] + 1] - line[left[j]]);
  }
}

void downsample(const u8* R x, u8* R y, int h, int w) {
  FOR(i, h) {
    const u8 *a = x + 4 * i * w, *b = a + 2 * w;
    FOR(j, w) y[i * w + j] = (a[2 * j] + a[2 * j + 1] + b[2 * j] + b[2 * j + 1] + 2) >> 2;
  }
}

void histogram(const u8* R x, i32* R bins, int n) {
  std::fill_n(bins, 256, 0);
  FOR(i, n)++ bins[x[i]];
}

void integral(const u8* R x, i32* R y, int h, int w) {
  FOR(i, h) {
    i32 run = 0;
    FOR(j, w) run += x[i * w + j], y[i * w + j] = run + (i ? y[(i - 1) * w + j] : 0);
  }
}

void jacobi(const double* R a, double* R b, int n) {
  for (int i = 1; i < n - 1; ++i)
    for (int j = i * n + 1; j < i * n + n - 1; ++j)
      b[j] = 0.2 * (a[j] + a[j - 1] + a[j + 1] + a[j + n] + a[j - n]);
}

void atax(const double* R a, const double* R x, double* R y, int m, int n) {
  std::fill_n(y, n, 0);
  FOR(i, m) {
    double t = 0;
    FOR(j, n) t += a[i * n + j] * x[j];
    FOR(j, n) y[j] += t * a[i * n + j];
  }
}

template <int N>
static void bmm(const float* R a, const float* R b, float* R c, int count) {
  for (; count > 0; --count, a += N * N, b += N * N, c += N * N) FOR(i, N) {
      float row[N] = {};
      FOR(k, N) FOR(j, N) row[j] += a[i * N + k] * b[k * N + j];
      FOR(j, N) c[i * N + j] = row[j];
    }
}
void bmm4(const float* a, const float* b, float* c, int count) { bmm<4>(a, b, c, count); }

void nbody(const float* R body, float* R force, int n) {
  const float *x = body, *y = x + n, *z = y + n, *mass = z + n;
  FOR(i, n) {
    float fx = 0, fy = 0, fz = 0;
    FOR(j, n) {
      const float dx = x[j] - x[i], dy = y[j] - y[i], dz = z[j] - z[i];
      const float r2 = dx * dx + dy * dy + dz * dz + 0.01F, s = mass[j] / (r2 * std::sqrt(r2));
      fx += s * dx, fy += s * dy, fz += s * dz;
    }
    force[i] = fx, force[n + i] = fy, force[2 * n + i] = fz;
  }
}

void mandelbrot(i32* R y, int h, int w, int limit) {
  FOR(i, h) FOR(j, w) {
    const float cr = j * (3.F / w) - 2, ci = i * (2.5F / h) - 1.25F;
    float re = 0, im = 0;
    int count = 0;
    for (; count < limit && re * re + im * im <= 4; ++count) {
      const float next = re * re - im * im + cr;
      im = 2 * re * im + ci, re = next;
    }
    y[i * w + j] = count;
  }
}

void black_scholes(const double* R s, const double* R k, const double* R t, double* R call, int n) {
  const auto normal = [](double d) { return 0.5 + 0.5 * std::erf(d * M_SQRT1_2); };
  FOR(i, n) {
    const double spread = 0.3 * std::sqrt(t[i]),
                 d = (std::log(s[i] / k[i]) + 0.095 * t[i]) / spread;
    call[i] = s[i] * normal(d) - k[i] * std::exp(-0.05 * t[i]) * normal(d - spread);
  }
}

void spmv_csr(const i32* R start, const i32* R column, const double* R value, const double* R x,
              double* R y, int n) {
  FOR(i, n) {
    double t = 0;
    for (int j = start[i]; j < start[i + 1]; ++j) t += value[j] * x[column[j]];
    y[i] = t;
  }
}

void column_stats(const double* R x, double* R mean, double* R variance, int h, int w) {
  FOR(j, w) mean[j] = variance[j] = 0;
  FOR(i, h) FOR(j, w) mean[j] += x[i * w + j];
  FOR(j, w) mean[j] /= h;
  FOR(i, h) FOR(j, w) variance[j] += (x[i * w + j] - mean[j]) * (x[i * w + j] - mean[j]);
  FOR(j, w) variance[j] /= h;
}

void row_sums10(const float* R x, float* R y, int n) {
  FOR(i, n) {
    float t = 0;
    FOR(j, 10) t += x[i * 10 + j];
    y[i] = t;
  }
}

void complex_multiply(const float* R a, const float* R b, float* R c, int n) {
  FOR(i, n) {
    c[2 * i] = a[2 * i] * b[2 * i] - a[2 * i + 1] * b[2 * i + 1];
    c[2 * i + 1] = a[2 * i] * b[2 * i + 1] + a[2 * i + 1] * b[2 * i];
  }
}

void box_clamped(const float* R x, float* R y, int h, int w) {
  std::vector<float> line(w + 2);
  FOR(i, h) {
    const float *a = x + std::max(i - 1, 0) * w, *b = x + i * w,
                *c = x + std::min(i + 1, h - 1) * w;
    FOR(j, w) line[j + 1] = a[j] + b[j] + c[j];
    line[0] = line[1], line[w + 1] = line[w];
    FOR(j, w) y[i * w + j] = (line[j] + line[j + 1] + line[j + 2]) * (1.F / 9);
  }
}

void rotate(const float* R x, float* R y, int n) {
  FOR(i, n) FOR(j, n) {
    const float u = std::min(std::max(0.96F * j - 0.28F * i + 80, 0.F), n - 1.001F);
    const float v = std::min(std::max(0.28F * j + 0.96F * i - 60, 0.F), n - 1.001F);
    const int iu = u, iv = v, at = iv * n + iu;
    const float top = x[at] + (u - iu) * (x[at + 1] - x[at]),
                bottom = x[at + n] + (u - iu) * (x[at + n + 1] - x[at + n]);
    y[i * n + j] = top + (v - iv) * (bottom - top);
  }
}

}  // namespace peer
