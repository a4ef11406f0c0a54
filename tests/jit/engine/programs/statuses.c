/* Meets each status that a caller can earn. It also runs against the stored version-1 object. */
#include <string.h>

#include "check.h"
#include "lookup.h"

static float table_data[3][2] = {{1, 2}, {3, 4}, {5, 6}};
static int32_t id_data[2] = {3, 1};
static float y_data[2][2];
static tw_tensor table, ids, y;

static int with_output(tw_tensor output) {
  return tilewright_lookup(&table, &ids, -1, 0.5F, &output);
}

static void check_refusals(void) {
  CHECK(tilewright_lookup(&table, NULL, 0, 1, &y) == TW_BAD_ARGUMENT);
  CHECK(with_output(tw_dense(NULL, TW_F32, 2, y.shape)) == TW_BAD_ARGUMENT);
  CHECK(with_output(tw_dense(y_data, 99, 2, y.shape)) == TW_BAD_ARGUMENT);
  CHECK(with_output(tw_dense(y_data, TW_F32, 9, y.shape)) == TW_BAD_ARGUMENT);
  CHECK(with_output(tw_dense(y_data, TW_F32, 2, (int64_t[]){-2, 2})) == TW_BAD_ARGUMENT);
  CHECK(with_output((tw_tensor){y_data, TW_F32, 2, {2, 2}, {1, 2}}) == TW_BAD_ARGUMENT);
  CHECK(with_output(tw_dense(y_data, TW_I32, 2, y.shape)) == TW_DTYPE_MISMATCH);
  CHECK(with_output(tw_dense(y_data, TW_F32, 2, (int64_t[]){1, 4})) == TW_SHAPE_MISMATCH);
  CHECK(strstr(tw_last_error(), "has shape [1, 4], but the kernel was exported for [any, 2]"));
  CHECK(with_output((tw_tensor){y_data, TW_F32, 2, {2, 2}, {0, 1}}) == TW_BAD_DESTINATION);
  CHECK(with_output(tw_dense(table_data[1], TW_F32, 2, y.shape)) == TW_ALIASED_ARGUMENTS);
  CHECK(with_output(table) == TW_ALIASED_ARGUMENTS);
  CHECK(y_data[0][0] == 0 && y_data[1][1] == 0 && table_data[1][0] == 3);
}

int main(void) {
  table = tw_dense(table_data, TW_F32, 2, (int64_t[]){3, 2});
  ids = tw_dense(id_data, TW_I32, 1, (int64_t[]){2});
  y = tw_dense(y_data, TW_F32, 2, (int64_t[]){2, 2});
  if (tilewright_lookup(NULL, NULL, 0, 0, NULL) == TW_UNSUPPORTED_CPU)
    return printf("%s\n", tw_last_error()) > 0 ? 3 : 1;
  check_refusals();

  CHECK(with_output(tw_dense(y_data, TW_F32, 2, (int64_t[]){1, 2})) == TW_OUT_OF_BOUNDS);
  CHECK(tilewright_lookup(&table, &ids, 4, 1, &y) == TW_INDEX_OUT_OF_RANGE);
  puts(tw_last_error());

  CHECK(with_output(y) == TW_OK);
  CHECK(tw_last_error()[0] == '\0');
  CHECK(y_data[0][0] == 2.5F && y_data[0][1] == 3 && y_data[1][0] == 0.5F && y_data[1][1] == 1);
  return 0;
}
