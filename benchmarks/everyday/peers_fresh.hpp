// Plain loops for kernels_fresh.cpp. For windows, h and w are the sizes of the output.
#pragma once

#include "peers.hpp"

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
}  // namespace peer
