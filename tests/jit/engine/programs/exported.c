/* Calls exported kernels as a C user would, and checks them against plain loops. */
#include <math.h>

#include "check.h"
#include "matmul.h"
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

int main(void) {
  check_softmax();
  check_matmul();
  puts("softmax and matmul are right");
  return 0;
}
