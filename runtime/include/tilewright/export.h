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

/* With a guard of its own, since an older kernel's header may have come first. */
#ifndef TILEWRIGHT_EXPORT_PACK_H
#define TILEWRIGHT_EXPORT_PACK_H

#ifdef __cplusplus
extern "C" {
#endif

/** How a matrix is laid out in panels. A kernel's header gives the one that it expects. */
typedef struct tw_packing {
  int32_t axis;  /**< The dimension that the product sums over. */
  int32_t block; /**< The bytes in a block of a block format, or 0. */
  int32_t head;  /**< Those of them that come before its first group of four. */
} tw_packing;

/** Gives the size of the matrix's panels in `bytes`. Returns a tw_status. */
int32_t tw_packed_bytes(const tw_tensor* matrix, tw_packing packing, int64_t* bytes);

/** Fills `memory` of that size, and makes `packed` the tensor to pass to a kernel. It does not
 * need the matrix afterwards. Returns a tw_status. */
int32_t tw_pack(const tw_tensor* matrix, tw_packing packing, void* memory, tw_tensor* packed);

#ifdef __cplusplus
}
#endif

#endif
