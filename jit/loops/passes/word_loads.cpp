#include "jit/loops/passes/word_loads.hpp"

#include <algorithm>

namespace tilewright::detail::loops {
namespace {

constexpr int word_bytes = 4;
constexpr int words_in_piece = piece_bytes / word_bytes;

}  // namespace

std::int64_t WordLoads::elements_in(const Part& part, std::int64_t bytes) const {
  return bytes / size_of(program_[part.pointer].type);
}

void WordLoads::note(const Part& part) {
  const std::int64_t last = part.start + elements_in(part, size_of(part.type)) - 1;
  Interval& read = read_.try_emplace(part.family(), part.start, last).first->second;
  read = {std::min(read.low, part.start), std::max(read.high, last)};
}

/// `count` values of `type` from `start` on, in each of the lanes `first`, `first + step`...
VarId WordLoads::lane_by_lane(const Part& part, std::int64_t start, DType type, int count,
                              int first, int step) {
  std::vector<VarId> values;
  for (int lane = first; lane < part.lanes; lane += step) {
    Address from = part.run_at_lane(program_, lane, start, 1);
    from.offset =
        program_.integer(from.offset) + (program_.lane(count) * elements_in(part, size_of(type)));
    values.push_back(b_.let("", type, count, Load{from}));
  }
  return b_.concatenate(values);
}

VarId WordLoads::adjoining(const Part& part, std::int64_t start, DType type) {
  const Integer steps = program_.lane(part.lanes) * elements_in(part, size_of(type));
  return b_.let("", type, part.lanes,
                Load{{part.pointer, program_.integer(part.base) + steps + start}});
}

VarId WordLoads::words(const Part& part, std::int64_t start) {
  const std::int64_t word = elements_in(part, word_bytes);
  const std::int64_t piece = elements_in(part, piece_bytes);
  if (program_.constant(word).id == part.stride) return adjoining(part, start, DType::u32);
  // Pieces line up with this word, and with one another as far as the end allows.
  const Interval read = read_.at(part.family());
  const std::int64_t origin = read.low + ((start - read.low) % word);
  const std::int64_t latest = origin + ((read.high + 1 - origin) / word * word) - piece;
  if (latest < origin || part.lanes < words_in_piece)
    return lane_by_lane(part, start, DType::u32, 1, 0, 1);
  const std::int64_t from = std::min(origin + ((start - origin) / piece * piece), latest);
  std::vector<VarId>& columns = transposed_[{part.family(), from}];
  if (columns.empty()) {
    for (int first = 0; first < words_in_piece; ++first)
      columns.push_back(
          lane_by_lane(part, from, DType::u32, words_in_piece, first, words_in_piece));
    columns = interleave_pieces(b_, columns, words_in_piece);
  }
  return columns[(start - from) / word];
}

VarId WordLoads::load(const Part& part) {
  if (size_of(part.type) == word_bytes) return words(part, part.start);
  const VarId value = cut_from_word(part);
  return value != none ? value : lane_by_lane(part, part.start, part.type, 1, 0, 1);
}

VarId WordLoads::cut_from_word(const Part& part) {
  const int bytes = size_of(part.type);
  const int element = size_of(program_[part.pointer].type);
  const bool are_pairs = bytes == 1 && program_.constant(2).id == part.stride;
  const DType whole = are_pairs ? DType::u16 : DType::u32;
  if (bytes >= word_bytes || part.type == DType::boolean ||
      part.lanes * size_of(whole) > program_.options.machine.vector_bytes)
    return none;
  const Interval read = read_.at(part.family());
  const std::int64_t word = size_of(whole) / element;
  const bool adjoins = program_.constant(word).id == part.stride;
  const bool is_far = part.offsets.empty() || part.offsets[1] * element >= piece_bytes;
  if ((!adjoins && !is_far) ||
      (read.high + 1 - read.low) * element < (adjoins ? size_of(whole) : 2 * word_bytes))
    return none;
  std::int64_t start = read.low + ((part.start - read.low) / word * word);
  if ((part.start - start) * element + bytes > size_of(whole)) start = part.start;
  start = std::min(start, read.high + 1 - word);
  const VarId count = b_.literal(whole, 8 * (part.start - start) * element);
  const VarId shifted =
      b_.apply(Fn::shift_right, whole,
               {adjoins ? adjoining(part, start, whole) : words(part, start), count});
  return b_.apply(Fn::bitcast, part.type,
                  {b_.apply(Fn::cast, bytes == 1 ? DType::u8 : DType::u16, {shifted})});
}

}  // namespace tilewright::detail::loops
