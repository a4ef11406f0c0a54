/* Exported by Tilewright. Link with lookup.o -ltilewright_runtime -lm. */

/* What exported kernels share. Each one's header holds a copy, so C programs need no include path.
 */
#ifndef TILEWRIGHT_EXPORT_H
#define TILEWRIGHT_EXPORT_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Element types. */
enum tw_dtype {
  TW_F32,
  TW_F64,
  TW_BF16,
  TW_F16,
  TW_F8E4M3,
  TW_F8E5M2,
  TW_I8,
  TW_I16,
  TW_I32,
  TW_I64,
  TW_U8,
  TW_U16,
  TW_U32,
  TW_U64,
  TW_BOOL
};

/** What a call returns. Up to TW_OUT_OF_MEMORY, nothing was written. */
enum tw_status {
  TW_OK,
  TW_UNSUPPORTED_VERSION, /* The kernel needs a newer runtime library. */
  TW_UNSUPPORTED_CPU,     /* This CPU lacks instructions that the kernel uses. */
  TW_BAD_ARGUMENT,        /* A null pointer, a negative size, or strides that do not suit. */
  TW_DTYPE_MISMATCH,
  TW_SHAPE_MISMATCH,
  TW_BAD_DESTINATION,   /* Elements of an output share memory. */
  TW_ALIASED_ARGUMENTS, /* An output overlaps another argument. */
  TW_OUT_OF_MEMORY,
  TW_OUT_OF_BOUNDS,
  TW_INDEX_OUT_OF_RANGE,
  TW_UNMAPPED_ADDRESS,
  TW_INTERNAL_ERROR
};

/** The caller's memory, seen as a tensor. */
typedef struct tw_tensor {
  void* data;         /**< The first element. */
  int32_t dtype;      /**< A tw_dtype. */
  int32_t rank;       /**< From 0 to 8. */
  int64_t shape[8];   /**< The size of each dimension. */
  int64_t strides[8]; /**< In elements; they may be negative or zero. */
} tw_tensor;

/** A dense, row-major tensor. Kernels write only to their outputs, so an input may be const. */
tw_tensor tw_dense(const void* data, int32_t dtype, int32_t rank, const int64_t* shape);

/** Why this thread's last call of a kernel failed, in words; empty if it did not. */
const char* tw_last_error(void);

#ifdef __cplusplus
}
#endif
#endif

#ifndef TILEWRIGHT_KERNEL_lookup
#define TILEWRIGHT_KERNEL_lookup
#ifdef __cplusplus
extern "C" {
#endif

/** Runs the kernel, and returns a tw_status.
 *   arg0: input, f32, shape [any, 2], strides: [any, 1]
 *   arg1: input, i32, shape [any], strides: [1]
 *   arg2: i8
 *   arg3: f32
 *   arg4: output, f32, shape [any, 2], strides: [any, 1]
 * For x86_64-unknown-linux-gnu with +sse2.
 */
int tilewright_lookup(const tw_tensor* arg0, const tw_tensor* arg1, int8_t arg2, float arg3,
                      const tw_tensor* arg4);

#ifdef __cplusplus
}
#endif
#endif
