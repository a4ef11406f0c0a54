/* Calls exported kernels as a C user would, and checks them against plain loops. */
#include <math.h>

#include "check.h"
#include "matmul.h"
#include "nibbles.h"
#include "softmax.h"

enum { ROWS = 201, COLUMNS = 77, M = 130, K = 141, N = 35 };

static void check_softmax(void) {
  static float x[ROWS][COLUMNS], y[ROWS][COLUMNS];
  for (int i = 0; i < ROWS * COLUMNS; ++i) x[i / COLUMNS][i % COLUMNS] = (float)(i * 37 % 101) / 10;

  const int64_t shape[] = {ROWS, COLUMNS};
  tw_tensor in = tw_dense(x, TW_F32, 2, shape);
  tw_tensor out = tw_dense(y, TW_F32, 2, shape);
  if (tilewright_softmax(&in, &out) != TW_OK) puts(tw_last_error());

  for (int r = 0; r < ROWS; ++r) {
    double sum = 0;
    for (int c = 0; c < COLUMNS; ++c) sum += exp(x[r][c]);
    for (int c = 0; c < COLUMNS; ++c) CHECK(fabs(y[r][c] * sum / exp(x[r][c]) - 1) < 1e-5);
  }
}

static void check_matmul(void) {
  static float a[M][K], b[K][N], c[M][N];
  for (int i = 0; i < M * K; ++i) a[i / K][i % K] = (float)(i % 7 - 3);
  for (int i = 0; i < K * N; ++i) b[i / N][i % N] = (float)(i % 11 - 5);
  tw_tensor left = tw_dense(a, TW_F32, 2, (int64_t[]){M, K});
  tw_tensor right = tw_dense(b, TW_F32, 2, (int64_t[]){K, N});
  tw_tensor product = tw_dense(c, TW_F32, 2, (int64_t[]){M, N});
  CHECK(tilewright_matmul(&left, &right, &product) == TW_OK);
  for (int i = 0; i < M * N; ++i) {
    float sum = 0;
    for (int k = 0; k < K; ++k) sum += a[i / N][k] * b[k][i % N];
    CHECK(c[i / N][i % N] == sum);
  }
}

static void check_packed(void) {
  static int8_t a[3][96];
  static uint8_t b[N][48];
  static float c[3][N];
  for (int i = 0; i < 3 * 96; ++i) a[i / 96][i % 96] = (int8_t)(i * 37 % 256 - 128);
  for (int i = 0; i < N * 48; ++i) b[i / 48][i % 48] = (uint8_t)(i * 101);
  tw_tensor left = tw_dense(a, TW_I8, 2, (int64_t[]){3, 96});
  tw_tensor right = tw_dense(b, TW_U8, 2, (int64_t[]){N, 48});
  tw_tensor product = tw_dense(c, TW_F32, 2, (int64_t[]){3, N});
  CHECK(tilewright_nibbles(&left, &right, &product) == TW_BAD_ARGUMENT);

  int64_t bytes = 0;
  CHECK(tw_packed_bytes(&right, (tw_packing){1, 17, 0}, &bytes) == TW_SHAPE_MISMATCH);
  CHECK(tw_packed_bytes(&right, (tw_packing){1, 16, 0}, &bytes) == TW_OK);
  void* memory = malloc((size_t)bytes);
  tw_tensor packed;
  CHECK(tw_pack(&right, (tw_packing){1, 16, 0}, memory, &packed) == TW_OK);
  CHECK(tilewright_nibbles(&left, &packed, &product) == TW_OK);
  for (int i = 0; i < 3 * N; ++i) {
    int sum = 0;
    for (int k = 0; k < 96; ++k)
      sum += a[i / N][k] * (b[i % N][k / 32 * 16 + k % 16] >> (k % 32 / 16 * 4) & 15);
    CHECK(c[i / N][i % N] == (float)(8 * sum));
  }
  free(memory);
}

int main(void) {
  check_softmax();
  check_matmul();
  check_packed();
  puts("softmax and matmul are right");
  return 0;
}
