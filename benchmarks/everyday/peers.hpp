// The same work in plain C++, and in Eigen. For stencils, h and w are the sizes of the output.
#pragma once
#include <cstdint>

using u8 = std::uint8_t;
using u16 = std::uint16_t;
using i16 = std::int16_t;
using i32 = std::int32_t;

namespace peer {
void blur(const u16* x, u16* y, int h, int w);
void harris(const float* x, float* y, int h, int w);
void grey(const u8* rgb, u8* y, int n);
void resize(const float* x, int xh, int xw, float* y, int h, int w);
void downsample(const u8* x, u8* y, int h, int w);
void histogram(const u8* x, i32* bins, int n);
void integral(const u8* x, i32* y, int h, int w);

void jacobi(const double* a, double* b, int n);
void atax(const double* a, const double* x, double* y, int m, int n);
void bmm4(const float* a, const float* b, float* c, int count);
void nbody(const float* body, float* force, int n);
void mandelbrot(i32* y, int h, int w, int limit);
void black_scholes(const double* s, const double* k, const double* t, double* call, int n);
void spmv_csr(const i32* start, const i32* column, const double* value, const double* x, double* y,
              int n);
void column_stats(const double* x, double* mean, double* variance, int h, int w);
void row_sums10(const float* x, float* y, int n);
void complex_multiply(const float* a, const float* b, float* c, int n);

void box_clamped(const float* x, float* y, int h, int w);
void rotate(const float* x, float* y, int n);
}  // namespace peer

namespace eigen {
void atax(const double* a, const double* x, double* y, int m, int n);
void bmm4(const float* a, const float* b, float* c, int count);
void nbody(const float* body, float* force, int n);
void complex_multiply(const float* a, const float* b, float* c, int n);
}  // namespace eigen
