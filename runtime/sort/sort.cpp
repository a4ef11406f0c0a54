// The first elements of each row of a tile, in order: all of them for sort, and some for top_k.
#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <limits>
#include <type_traits>
#include <vector>

#include "runtime/call/cpu.hpp"
#include "runtime/sort/network.hpp"

namespace tilewright::detail {
namespace sorting {
namespace {

/// Most runs of so many elements hold nothing that beats the last one kept, which a loop with no
/// branch finds out several elements at a time.
constexpr std::int64_t run_length = 32;
/// When no more than this are kept, each newcomer is cheaper put in its place than sorted later.
constexpr std::int64_t few = 8;

/// The widest that `flags` allow, that this CPU has, and that a row can fill.
const Network& network_for([[maybe_unused]] std::int32_t flags,
                           [[maybe_unused]] std::int64_t length) {
#if defined(__x86_64__)
  const auto suits = [&](const Network& network, std::int32_t flag, CpuFeatures feature) {
    return (flags & flag) != 0 && (host_features() & feature) != 0 && length >= network.lanes;
  };
  if (suits(avx512_network, sort_with_avx512, cpu::avx512)) return avx512_network;
  if (suits(avx2_network, sort_with_avx2, cpu::avx2)) return avx2_network;
#endif
  return baseline_network;
}

/// An unsigned number that sorts as the element does: NaN is the largest, and the zeros are equal.
template <class T>
auto key_of(T element) {
  using Key = std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>;
  constexpr Key sign = Key{1} << ((8 * sizeof(Key)) - 1);
  if constexpr (std::is_floating_point_v<T>) {
    const Key bits = std::bit_cast<Key>(element);
    const Key magnitude = bits & ~sign;
    const Key is_negative = -Key{bits >= sign};
    const Key is_nan = -Key{magnitude > std::bit_cast<Key>(std::numeric_limits<T>::infinity())};
    return (((magnitude ^ is_negative) - is_negative) ^ sign) | is_nan;
  } else {
    return static_cast<Key>(element) ^ (std::is_signed_v<T> ? sign : 0);
  }
}

/// What is the same for all of a tile's rows.
struct Job {
  DType type;
  bool descending;
  const Network& network;
  SortDim along;
  std::int64_t kept;
  Word* scratch;

  /// Whether so few are kept that it pays to leave the rest unsorted. If not, all fit the scratch.
  [[nodiscard]] bool selects() const { return along.count > std::min(16 * kept, (4 * kept) + 96); }
};

/// Where some rows start.
struct Origin {
  const std::byte* keys;
  const std::byte* live;
  std::byte* positions;

  [[nodiscard]] Origin moved(const SortDim& dim, std::int64_t by) const {
    return {keys + (by * dim.key_step), live + (by * dim.live_step),
            positions + (by * dim.position_step)};
  }
};

/// A row of any type and steps, with dead elements or not.
template <class T>
class Row {
 public:
  Row(const Job& job, Origin origin)
      : job_(job),
        origin_(origin),
        along_(job.along),
        flip_(job.descending ? ~Key{0} : 0),
        position_bits_(std::bit_width(static_cast<std::uint64_t>(along_.count - 1))),
        position_mask_((Word{1} << position_bits_) - 1) {}

  void run() const {
    Word* const words = job_.scratch;
    const std::int64_t kept = job_.kept;
    const std::int64_t found = !job_.selects() ? std::min(sort_all(words), kept)
                               : kept <= few   ? select_few(words)
                                               : std::min(select_many(words), kept);
    const auto put = [&](std::int64_t rank, Word position) {
      *reinterpret_cast<std::int32_t*>(origin_.positions + (rank * along_.position_step)) =
          static_cast<std::int32_t>(position);
    };
    for (std::int64_t rank = 0; rank < found; ++rank) put(rank, words[rank] & position_mask_);
    for (std::int64_t rank = found, i = 0; rank < kept; ++i) {
      put(rank, i);
      rank += lives(i) ? 0 : 1;
    }
  }

 private:
  using Key = decltype(key_of(T()));

  static bool is_nan(T element) { return element != element; }  // NOLINT(*-redundant-expression)
  static T read(const std::byte* from) {
    T element;
    std::memcpy(&element, from, sizeof(T));
    return element;
  }
  [[nodiscard]] T at(std::int64_t i) const { return read(origin_.keys + (i * along_.key_step)); }
  [[nodiscard]] Word key(Word word) const { return key_of(at(word & position_mask_)) ^ flip_; }
  [[nodiscard]] bool lives(std::int64_t i) const {
    return origin_.live == nullptr || origin_.live[i * along_.live_step] != std::byte{0};
  }

  /// Sorts words of which only the positions are set. A key too wide for a word gives its leading
  /// bits, and then each group that ties in those is sorted by the rest.
  void sort(Word* words, std::int64_t count) const {
    if (count < 2) return;
    Word low = 0;
    Word high = std::numeric_limits<Key>::max();
    if (8 * sizeof(Key) + position_bits_ > word_bits) {
      std::swap(low, high);
      for (std::int64_t i = 0; i < count; ++i) {
        low = std::min(low, key(words[i]));
        high = std::max(high, key(words[i]));
      }
    }
    const int dropped =
        std::max<int>(std::bit_width(high - low) + position_bits_, word_bits) - word_bits;
    for (std::int64_t i = 0; i < count; ++i) {
      words[i] = word_base + ((key(words[i]) - low) >> dropped << position_bits_) +
                 (words[i] & position_mask_);
    }
    job_.network.sort(words, count);
    for (std::int64_t first = 0, end = 1; dropped > 0 && first < count; first = end++) {
      while (end < count && (words[first] ^ words[end]) <= position_mask_) ++end;
      if (end - first > 1) sort_within(words + first, end - first);
    }
  }

  /// The same, leaving the words after them as they are.
  void sort_within(Word* words, std::int64_t count) const {
    std::array<Word, most_lanes> after{};
    std::copy_n(words + count, after.size(), after.begin());
    sort(words, count);
    std::ranges::copy(after, words + count);
  }

  /// Whether none of a whole run of elements is greater than `bar`.
  [[nodiscard]] bool is_beaten(std::int64_t first, T bar) const {
    if (along_.key_step != sizeof(T) || along_.count - first < run_length) return false;
    const std::byte* from = origin_.keys + (first * sizeof(T));
    int matters = 0;
#pragma GCC unroll 8
    for (std::int64_t i = 0; i < run_length; ++i)
      matters |= read(from + (i * sizeof(T))) <= bar ? 0 : -1;
    return matters == 0;
  }

  /// Lists live elements from `i` on, until there are `most`. Moves `i` past them, and says how
  /// many.
  std::int64_t list(Word* words, std::int64_t& i, std::int64_t most) const {
    std::int64_t count = 0;
    for (; i < along_.count && count < most; ++i) {
      words[count] = i;
      count += lives(i) ? 1 : 0;
    }
    return count;
  }

  // Each of these puts some live elements in order, among them the first `kept`, and says how many.

  std::int64_t sort_all(Word* words) const {
    std::int64_t i = 0;
    const std::int64_t count = list(words, i, along_.count);
    sort(words, count);
    return count;
  }

  /// Whenever there are twice too many candidates, half go, and later ones must beat all of those.
  std::int64_t select_many(Word* words) const {
    const std::int64_t kept = job_.kept;
    std::int64_t i = 0;
    std::int64_t count = list(words, i, 2 * kept);
    for (sort(words, count); i < along_.count; sort(words, count)) {
      const T bar = at(words[kept - 1] & position_mask_);
      if (is_nan(bar)) break;
      for (count = kept; i < along_.count && count < 2 * kept;) {
        const std::int64_t end = std::min(i + run_length, along_.count);
        for (i = is_beaten(i, bar) ? end : i; i < end; ++i) {
          words[count] = i;
          count += static_cast<int>(!(at(i) <= bar)) & static_cast<int>(lives(i));
        }
      }
    }
    return count;
  }

  std::int64_t select_few(Word* words) const {
    std::array<T, few> best{};
    const auto insert = [&](std::int64_t slot, std::int64_t position) {
      const T element = at(position);
      for (; slot > 0 && !(element <= best[slot - 1]) && !is_nan(best[slot - 1]); --slot) {
        best[slot] = best[slot - 1];
        words[slot] = words[slot - 1];
      }
      best[slot] = element;
      words[slot] = position;
    };
    const std::int64_t length = along_.count;
    const std::int64_t last = job_.kept - 1;
    std::int64_t start = 0;
    const std::int64_t count = list(words, start, job_.kept);
    for (std::int64_t slot = 0; slot < count; ++slot) insert(slot, words[slot]);
    for (T bar = best[last]; start < length && !is_nan(bar); start += run_length) {
      if (is_beaten(start, bar)) continue;
      for (std::int64_t i = start, end = std::min(start + run_length, length); i < end; ++i) {
        if (at(i) <= bar || !lives(i) || is_nan(bar)) continue;
        insert(last, i);
        bar = best[last];
      }
    }
    return count;
  }

  const Job& job_;
  Origin origin_;
  SortDim along_;
  Key flip_;
  int position_bits_;
  Word position_mask_;
};

template <class T>
void sort_each(const Job& job, Origin origin, const SortDim& rows) {
  for (std::int64_t row = 0; row < rows.count; ++row) Row<T>(job, origin.moved(rows, row)).run();
}

void sort_rows(const Job& job, Origin origin, const SortDim& rows) {
  const SortDim& along = job.along;
  if (size_of(job.type) == 4 && origin.live == nullptr && along.key_step == 4 &&
      along.position_step == 4 && along.count >= job.network.lanes &&
      along.count <= 1 << dense_position_bits && !job.selects()) {
    return job.network.sort_rows(
        {job.type, job.descending, origin.keys, origin.positions, rows, along.count, job.kept},
        job.scratch);
  }
  // The compiler has widened narrow floats.
  switch (job.type) {
    case DType::f32: return sort_each<float>(job, origin, rows);
    case DType::f64: return sort_each<double>(job, origin, rows);
    case DType::i8: return sort_each<std::int8_t>(job, origin, rows);
    case DType::i16: return sort_each<std::int16_t>(job, origin, rows);
    case DType::i32: return sort_each<std::int32_t>(job, origin, rows);
    case DType::i64: return sort_each<std::int64_t>(job, origin, rows);
    case DType::u16: return sort_each<std::uint16_t>(job, origin, rows);
    case DType::u32: return sort_each<std::uint32_t>(job, origin, rows);
    case DType::u64: return sort_each<std::uint64_t>(job, origin, rows);
    default: return sort_each<std::uint8_t>(job, origin, rows);
  }
}

/// `dims` are all but the one that is sorted.
void sort_tile(const Job& job, Origin origin, std::int64_t rank, const SortDim* dims) {
  if (rank <= 1) return sort_rows(job, origin, rank == 1 ? *dims : SortDim{1, 0, 0, 0});
  for (std::int64_t i = 0; i < dims->count; ++i)
    sort_tile(job, origin.moved(*dims, i), rank - 1, dims + 1);
}

}  // namespace
}  // namespace sorting

void tw_rt_sort(std::int32_t type, std::int32_t flags, const std::byte* keys, const std::byte* live,
                std::byte* positions, std::int64_t kept, std::byte* scratch, std::int64_t rank,
                const SortDim* dims) {
  if (kept == 0) return;
  const SortDim& along = dims[rank - 1];
  const sorting::Job job{static_cast<DType>(type),
                         (flags & sort_descending) != 0,
                         sorting::network_for(flags, along.count),
                         along,
                         kept,
                         reinterpret_cast<sorting::Word*>(scratch)};
  sorting::sort_tile(job, {keys, live, positions}, rank - 1, dims);
}

void tw_rt_top_k(std::int32_t type, const std::byte* data, std::byte* positions, std::int64_t kept,
                 std::int64_t rank, const CopyDim* dims) {
  std::array<SortDim, max_rank> steps{};
  for (std::int64_t d = 0; d < rank; ++d)
    steps[d] = {dims[d].count, dims[d].hbm_step, 0, dims[d].local_step};
  // These kernels bring no scratch.
  std::vector<sorting::Word> scratch(sort_scratch_words(dims[rank - 1].count, kept));
  tw_rt_sort(type, sort_descending | sort_with_avx2 | sort_with_avx512, data, nullptr, positions,
             kept, reinterpret_cast<std::byte*>(scratch.data()), rank, steps.data());
}

}  // namespace tilewright::detail
