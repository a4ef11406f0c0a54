// Batcher's bitonic sort, in portable vector types: n log^2 n steps, none of which depends on the
// data. In this form every comparator puts the lesser word first, so a count that is no power of
// two only leaves out the comparators that would reach past the end.
//
// It is compiled once for each instruction set, under a pragma that must not cover the headers
// below. So a file that has such a pragma includes those first.
#pragma once

#include <bit>
#include <cstring>
#include <utility>

#include "runtime/sort/network.hpp"

namespace tilewright::detail::sorting {

template <class T, int Lanes>
using VectorOf [[gnu::vector_size(sizeof(T) * Lanes)]] = T;

/// `Isa` has `lanes`, the `min` and `max` of so many doubles, and `widen`, from 32 bits to 64.
template <class Isa>
class Bitonic {
 public:
  static constexpr Network network() { return {lanes, sort_words, sort_rows}; }

 private:
  static constexpr int lanes = Isa::lanes;
  /// So many vectors go through all their steps in registers.
  static constexpr int block = 8;
  using Vector = VectorOf<double, lanes>;
  using Words = VectorOf<Word, lanes>;
  using Keys = VectorOf<std::uint32_t, lanes>;
  using SignedKeys = VectorOf<std::int32_t, lanes>;
  using Lanes = std::make_integer_sequence<int, lanes>;

  template <class To = Vector>
  [[gnu::always_inline]] static To load(const void* from) {
    To value;
    std::memcpy(&value, from, sizeof(value));
    return value;
  }
  [[gnu::always_inline]] static void store(Word* to, Vector value) {
    std::memcpy(to, &value, sizeof(value));
  }

  /// Each lane takes the word of the lane whose number differs in these bits.
  template <int Bits, int... Lane>
  [[gnu::always_inline]] static Vector partners(Vector v, std::integer_sequence<int, Lane...>) {
    return __builtin_shufflevector(v, v, (Lane ^ Bits)...);
  }
  template <int Bits, int... Lane>
  [[gnu::always_inline]] static Vector order_lanes(Vector v, std::integer_sequence<int, Lane...>) {
    const Vector other = partners<Bits>(v, Lanes());
    return __builtin_shufflevector(Isa::min(v, other), Isa::max(v, other),
                                   (Lane < (Lane ^ Bits) ? Lane : Lane + lanes)...);
  }
  /// Sorts each `Width` lanes, which must be bitonic.
  template <int Width>
  [[gnu::always_inline]] static Vector finish_lanes(Vector v) {
    if constexpr (Width > 1) v = finish_lanes<Width / 2>(order_lanes<Width / 2>(v, Lanes()));
    return v;
  }
  template <int Width>
  [[gnu::always_inline]] static Vector sort_lanes(Vector v) {
    if constexpr (Width > 1)
      v = finish_lanes<Width / 2>(order_lanes<Width - 1>(sort_lanes<Width / 2>(v), Lanes()));
    return v;
  }

  /// The first step of sorting two sorted halves, or of finishing a bitonic whole. Either way it
  /// leaves two bitonic halves, with the lesser words in the first. Reversing the lanes of all the
  /// second half's vectors makes no difference to the steps that follow, so it is not undone.
  template <bool Mirrors>
  [[gnu::always_inline]] static void exchange(Vector& low, Vector& high) {
    const Vector other = Mirrors ? partners<lanes - 1>(high, Lanes()) : high;
    high = Isa::max(low, other);
    low = Isa::min(low, other);
  }

  /// Sorts `Count` vectors, which must be bitonic unless it is `FromScratch`.
  template <bool FromScratch, int Count>
  [[gnu::always_inline]] static void in_registers(Vector* v) {
    if constexpr (Count == 1) {
      *v = FromScratch ? sort_lanes<lanes>(*v) : finish_lanes<lanes>(*v);
    } else {
      constexpr int half = std::bit_floor(Count - 1U);
      if constexpr (FromScratch) {
        in_registers<true, half>(v);
        in_registers<true, Count - half>(v + half);
      }
#pragma GCC unroll 8
      for (int i = 0; i < Count - half; ++i)
        exchange<FromScratch>(v[FromScratch ? half - 1 - i : i], v[half + i]);
      in_registers<false, half>(v);
      in_registers<false, Count - half>(v + half);
    }
  }

  template <bool FromScratch, int Most = block>
  [[gnu::always_inline]] static void in_one_block(Word* words, std::int64_t count) {
    if constexpr (Most > 1) {
      if (count < Most) return in_one_block<FromScratch, Most - 1>(words, count);
    }
    Vector v[Most];  // NOLINT(*-c-arrays): std::array would drop the type's attribute.
#pragma GCC unroll 8
    for (std::int64_t i = 0; i < Most; ++i) v[i] = load(words + (i * lanes));
    in_registers<FromScratch, Most>(v);
#pragma GCC unroll 8
    for (std::int64_t i = 0; i < Most; ++i) store(words + (i * lanes), v[i]);
  }

  /// The same as `in_registers`, for any count. Going depth first keeps most steps in the caches.
  template <bool FromScratch>
  [[gnu::noinline]] static void in_memory(Word* words, std::int64_t count) {
    if (count <= block) return in_one_block<FromScratch>(words, count);
    const auto half = static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(count - 1));
    Word* const upper = words + (half * lanes);
    if constexpr (FromScratch) {
      in_memory<true>(words, half);
      in_memory<true>(upper, count - half);
    }
    for (std::int64_t i = 0; i < count - half; ++i) {
      Word* const lower = words + ((FromScratch ? half - 1 - i : i) * lanes);
      Vector low = load(lower);
      Vector high = load(upper + (i * lanes));
      exchange<FromScratch>(low, high);
      store(lower, low);
      store(upper + (i * lanes), high);
    }
    in_memory<false>(words, half);
    in_memory<false>(upper, count - half);
  }

  static void sort_words(Word* words, std::int64_t count) {
    store(words + count, Vector(Words{} + padding));
    in_memory<true>(words, (count + lanes - 1) / lanes);
  }

  /// The words of a vector of elements, with the keys that `key_of` in sort.cpp gives.
  template <DType Type>
  [[gnu::always_inline]] static Words pack(const std::byte* elements, Keys flip, Words positions) {
    constexpr std::uint32_t sign = 1U << 31;
    Keys keys = load<Keys>(elements);
    if constexpr (Type == DType::f32) {
      const Keys magnitude = keys & ~sign;
      const Keys is_negative = Keys(SignedKeys(keys) >> 31);
      const Keys is_nan = Keys(SignedKeys(magnitude) > 0x7F80'0000);
      keys = (((magnitude ^ is_negative) - is_negative) ^ sign) | is_nan;
    } else if constexpr (Type == DType::i32) {
      keys ^= sign;
    }
    return (Isa::widen(keys ^ flip) << dense_position_bits) + positions;
  }

  template <DType Type, int... Lane>
  static void sort_rows_of(const DenseRows& job, Word* words, std::integer_sequence<int, Lane...>) {
    const auto [type, descending, keys, positions, rows, length, kept] = job;
    const Keys flip = Keys{} - (descending ? 1U : 0U);
    const Words first = Words{Lane...} + word_base;
    // The last vector ends where the row does, and the lanes that it repeats become padding.
    const std::int64_t last = (length - 1) / lanes * lanes;
    const auto repeated = static_cast<Word>(last + lanes - length);
    const Words is_repeated = Words{(Lane < repeated ? ~Word{0} : 0)...};
    for (std::int64_t row = 0; row < rows.count; ++row) {
      const std::byte* from = keys + (row * rows.key_step);
      Words places = first;
      for (std::int64_t i = 0; i < last; i += lanes, places += lanes)
        store(words + i, Vector(pack<Type>(from + (4 * i), flip, places)));
      const Words tail = pack<Type>(from + (4 * (length - lanes)), flip, places - repeated);
      store(words + last, Vector((tail & ~is_repeated) | (is_repeated & padding)));
      in_memory<true>(words, (last / lanes) + 1);

      constexpr std::uint32_t mask = (1U << dense_position_bits) - 1;
      auto* to = reinterpret_cast<std::uint32_t*>(positions + (row * rows.position_step));
      std::int64_t i = 0;
      for (; i + lanes <= kept; i += lanes) {
        const Keys some = __builtin_convertvector(load<Words>(words + i), Keys) & mask;
        std::memcpy(to + i, &some, sizeof(some));
      }
      for (; i < kept; ++i) to[i] = words[i] & mask;
    }
  }

  static void sort_rows(const DenseRows& job, Word* scratch) {
    if (job.type == DType::f32) return sort_rows_of<DType::f32>(job, scratch, Lanes());
    if (job.type == DType::i32) return sort_rows_of<DType::i32>(job, scratch, Lanes());
    sort_rows_of<DType::u32>(job, scratch, Lanes());
  }
};

}  // namespace tilewright::detail::sorting
