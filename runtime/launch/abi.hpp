// The contract between compiled code and the runtime. Exported kernels are linked against it, so
// layouts and signatures here may only be extended.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

namespace tilewright::detail {

constexpr int max_rank = 8;

/// Layout of the translation table at the start of a Worker, as inlined code reads it.
constexpr int window_count = 5;
constexpr int window_bytes = 32;
constexpr int window_tag_offset = 0;
constexpr int window_mask_offset = 16;
constexpr int window_host_offset = 24;  ///< The host address of the window's first byte.

/// `pack` and matmul lay B out as [ceil(N / columns)][K][columns], with this many bytes in a row.
constexpr int panel_bytes = 64;

/// What one thread holds during one launch. The runtime keeps its own state behind this.
struct Worker {
  alignas(8) std::array<std::byte, 168> table;  ///< A TranslationContext.
  std::uint64_t hits;             ///< Inlined hits; only code compiled to count adds to it.
  std::byte* arena;               ///< Tile storage, aligned to 64; contents are arbitrary.
  std::byte* packing;             ///< Packed matmul operands, aligned to 64.
  std::uint64_t shared_scratch;   ///< HBM address of kernel allocations that all workers share.
  std::uint64_t private_scratch;  ///< HBM address of this worker's own kernel allocations.
  const void* faulted;            ///< A byte that is not zero once any worker has faulted.
};

/// The memory that a kernel needs, in bytes.
struct Footprint {
  std::int64_t root_arena = 0;  ///< Tiles made outside any grid; every worker may read them.
  std::int64_t arena = 0;
  std::int64_t packing = 0;
  std::int64_t packing_tags = 0;  ///< The start of `packing` that is zero when a worker joins.
  std::int64_t shared_scratch = 0;
  std::int64_t private_scratch = 0;
};

// Arguments are 64-bit slots, in parameter order. A scalar takes one: an integer extended by its
// own signedness, or a float's bits in its own type. A tensor takes `tensor_slots(rank)`: the HBM
// address of element zero, the address of its panels (see `pack`), its sizes, then its strides in
// elements.
constexpr int address_slot = 0;
constexpr int panels_slot = 1;
constexpr int size_slot(int dim) { return 2 + dim; }
constexpr int stride_slot(int rank, int dim) { return 2 + rank + dim; }
constexpr int tensor_slots(int rank) { return 2 + (2 * rank); }

/// A kernel; runs on the calling thread. Returns zero, or non-zero after recording a fault.
using Entry = std::int32_t (*)(Worker*, const std::int64_t* arguments, std::byte* root_arena);
/// Points [begin, end) of a grid. Neighbouring points share packed operands.
using Task = std::int32_t (*)(Worker*, const std::int64_t* arguments, std::byte* root_arena,
                              std::int64_t begin, std::int64_t end);

enum class FaultKind : std::int32_t {
  none,
  out_of_bounds,
  index_out_of_range,
  unmapped_address,
  /// An argument is not one piece of host memory. Nothing has run, and other code must take over.
  paged_tensor,
};

/// Why a launch stopped. The first one recorded wins.
struct Fault {
  FaultKind kind = FaultKind::none;
  std::int32_t node = 0;   ///< The planned graph's load, store or view.
  std::int32_t bound = 0;  ///< Which of its access's bounds failed.
  std::int64_t value = 0;  ///< The offending index, or the unmapped address.
  std::int64_t limit = 0;  ///< The size that the index had to stay under.
};

/// One dimension of a staged copy. Steps are in bytes and may be negative or zero.
struct CopyDim {
  std::int64_t count;
  std::int64_t hbm_step;
  std::int64_t local_step;
};

/// One dimension of a tile that is sorted, with the steps of its three arrays in bytes.
struct SortDim {
  std::int64_t count;
  std::int64_t key_step;
  std::int64_t live_step;
  std::int64_t position_step;
};

/// The bits of a sort's `flags`. With none for wider vectors, it uses those of 16 bytes.
constexpr std::int32_t sort_descending = 1;
constexpr std::int32_t sort_with_avx2 = 2;
constexpr std::int32_t sort_with_avx512 = 4;

/// How many 64-bit words of scratch it takes to find the first `kept` of `length` elements. Only a
/// descending sort may keep fewer than all.
constexpr std::int64_t sort_scratch_words(std::int64_t length, std::int64_t kept) {
  return std::min(length, 4 * kept) + 128;
}

// Compiled code binds these by name. None throws.
extern "C" {
/// The slow half of translation, for bytes `first` to `last` inclusive that no one record covers.
/// Updates the table as TranslationContext::translate does for `first`, then for `last` if it is in
/// another page. Returns the host address of `first` if every page of the range is live and they
/// adjoin in host memory; otherwise null, with no fault.
std::byte* tw_rt_map(Worker* worker, std::uint64_t first, std::uint64_t last);
/// Copies a strided box between HBM and `local`, in index order, translating once for each run and
/// splitting runs at window edges. `rank` may be 0. Returns non-zero after recording a fault.
std::int32_t tw_rt_copy(Worker* worker, std::int32_t node, std::int32_t to_hbm,
                        std::uint64_t address, std::byte* local, std::int64_t element_bytes,
                        std::int64_t rank, const CopyDim* dims);
/// Runs `task` over [0, count) and waits. `work` estimates the cycles of one point; a small total
/// stays on the calling thread. Returns non-zero if any point faulted.
std::int32_t tw_rt_parallel(Worker* worker, Task task, std::int64_t count, std::int64_t work);
void tw_rt_fault(Worker* worker, std::int32_t kind, std::int32_t node, std::int32_t bound,
                 std::int64_t value, std::int64_t limit);
/// The launch's striped row locks. A worker holds one at most; a fault releases it.
void tw_rt_lock(Worker* worker, std::int64_t key);
void tw_rt_unlock(Worker* worker);
/// For each row of a tile of DType `type`, writes the positions of the first `kept` elements in
/// Op::sort's order. Rows lie along the last of `dims`. `live` may be null.
void tw_rt_sort(std::int32_t type, std::int32_t flags, const std::byte* keys, const std::byte* live,
                std::byte* positions, std::int64_t kept, std::byte* scratch, std::int64_t rank,
                const SortDim* dims);
/// The same from the largest down, for kernels that were exported by earlier releases. `hbm_step`
/// is that of `data`, and `local_step` that of `positions`.
void tw_rt_top_k(std::int32_t type, const std::byte* data, std::byte* positions, std::int64_t kept,
                 std::int64_t rank, const CopyDim* dims);
/// Prints a tile of DType `type` whole to standard output. `hbm_step` is unused.
void tw_rt_print(const char* label, std::int32_t type, const std::byte* data, std::int64_t rank,
                 const CopyDim* dims);
}

}  // namespace tilewright::detail
