// Plain loops for the rounds of ten kernels. For windows, h and w are the sizes of the output.
#pragma once

#include "peers.hpp"

using i8 = std::int8_t;

namespace peer {
void compact(const float* x, float* y, i32* count, int n);
void tridiagonal(const double* d, double* x, int rows, int n);
void gamma(const u8* x, const u8* table, u8* y, int n);
void depthwise(const float* x, const float* k, float* y, int side, int channels);
void average_pool(const float* x, float* y, int h, int w);
void transform(const float* points, const float* m, float* y, int n);
void premultiply(const u8* x, u8* y, int n);
void unsharp(const float* x, float* y, int h, int w);
void nearest_centre(const float* points, const float* centres, i32* y, int n);
void smooth(const float* x, float* y, int n);

void rotate_points(const float* m, const float* v, float* y, int n);
void bmm_8x8(const double* p, const double* q, double* y, int n);
void sobel_u8(const u8* x, u8* y, int h, int w);
void white_balance(const float* x, const float* gains, float* y, int n);
void column_argmax(const float* x, i32* y, int h, int w);
void cluster_sums(const float* points, const i32* labels, float* sums, int n, int clusters);
void spmv_ell(const float* value, const i32* column, const float* x, float* y, int n);
void heat_3d(const double* x, double* y, int n);
void normalise_rows_6(const float* x, float* y, int n);
void drawdown(const float* x, float* y, int n);

void small_grams(const float* x, float* y, int n);
void fir(const float* x, const float* taps, float* y, int n);
void opening_u8(const u8* x, u8* y, int h, int w);
void bayer_to_rgb(const u16* x, u8* y, int h, int w);
void arc_length(const double* p, double* y, int n);
void nonzero(const i32* x, i32* y, int n);
void histogram_2d(const float* p, const float* q, i32* bins, int n);
void embedding_bag(const float* table, const i32* ids, float* y, int n);
void column_range(const float* x, float* y, int n);
void biquad(const float* x, float* y, int channels, int length);

void dct_blocks(const float* x, const float* basis, float* y, int n);
void life(const u8* x, u8* y, int n);
void mix_stereo(const i16* x, i16* y, int n);
void unit_normals(const float* u, const float* v, float* y, int n);
void interpolate(const float* x, const float* knots, float* y, int n);
void edge_forces(const i32* ends, const double* heat, double* flow, int edges, int points);
void fdtd_step(const double* ex, const double* ey, const double* hz, double* y, int n);
void channel_energy(const float* x, const float* weights, float* y, int n);
void discounted_returns(const float* rewards, float* y, int n, int length);
void delta_decode(const i8* x, float* y, int n);

void kalman_predict(const double* f, const double* p, double* y, int n);
void box_overlaps(const float* p, const float* q, float* y, int n);
void local_contrast(const u8* x, u8* y, int h, int w);
void demodulate(const i16* x, float* y, int n);
void column_deviations(const float* x, const float* centre, float* y, int n);
void deriche_rows(const float* x, float* y, int h, int w);
void bracket_depths(const u8* text, i32* y, int n);
void page_rank(const i32* start, const i32* from, const float* share, float* y, int n);
void ring_sums(const float* p, const float* light, float* y, int n);
void hdiff(const double* x, double* y, int h, int w);
}  // namespace peer

namespace eigen {
void bmm_8x8(const double* p, const double* q, double* y, int n);
void small_grams(const float* x, float* y, int n);
void dct_blocks(const float* x, const float* basis, float* y, int n);
void kalman_predict(const double* f, const double* p, double* y, int n);
}  // namespace eigen
