#include "jit/llvm/codegen/memory.hpp"
#include "jit/llvm/codegen/places.hpp"
#include "jit/llvm/codegen/shuffles.hpp"
#include "jit/llvm/codegen/steps.hpp"
#include "jit/lower/access.hpp"

namespace tilewright::detail {
namespace {

/// `lanes` rows of one piece each become a piece's worth of vectors.
void transpose_block(Frame& frame, DType type, int lanes, Value* row, Value* column,
                     Addressing source, Addressing target) {
  const int piece = piece_bytes / size_of(type);
  std::vector<Value*> vectors;
  for (int r = 0; r < piece; ++r) {
    std::vector<Value*> pieces;
    for (int from = r; from < lanes; from += piece) {
      pieces.push_back(load_adjacent(frame, source(frame.add(row, from), column), type, {piece}));
    }
    vectors.push_back(concatenated(frame, pieces));
  }
  vectors = interleave_pieces(frame, vectors, piece);
  for (int c = 0; c < piece; ++c)
    store_adjacent(frame, target(row, frame.add(column, c)), vectors[c], type, {lanes});
}

// These two transpose a narrow tile by whole vectors, and return how far along it they got.

Value* split_columns(Frame& frame, const Place& source, const Place& target, Value* rows,
                     std::int64_t columns) {
  const Lanes lanes{frame.machine.vector_bytes / size_of(source.type)};
  Value* whole = frame.round_down(rows, lanes.count);
  frame.loop(frame.i64(0), whole, lanes.count, [&](Value* row) {
    for (std::int64_t c = 0; c < columns; ++c) {
      store(frame, target, {{frame.i64(c)}, {row, 1}}, lanes,
            load(frame, source, {{row, 1}, {frame.i64(c)}}, lanes));
    }
  });
  return whole;
}

Value* weave_rows(Frame& frame, const Place& source, const Place& target, std::int64_t rows,
                  Value* columns) {
  const Lanes lanes{frame.machine.vector_bytes / size_of(source.type)};
  Value* whole = frame.round_down(columns, lanes.count);
  frame.loop(frame.i64(0), whole, lanes.count, [&](Value* column) {
    std::vector<Strand> strands;
    strands.reserve(rows);
    for (std::int64_t r = 0; r < rows; ++r) {
      strands.push_back({target,
                         {{column, 1}, {frame.i64(r)}},
                         load(frame, source, {{frame.i64(r)}, {column, 1}}, lanes)});
    }
    store_woven(frame, strands, lanes, frame.b.getFalse());
  });
  return whole;
}

}  // namespace

std::pair<Value*, Value*> transpose_blocks(Frame& frame, DType type, Value* rows, Value* columns,
                                           Addressing source, Addressing target) {
  if (type == DType::boolean) type = DType::u8;
  const int piece = piece_bytes / size_of(type);
  int lanes = std::min(frame.machine.vector_bytes / size_of(type), std::max(16, piece));
  while (lanes > piece && lanes > constant_of(rows).value_or(lanes)) lanes /= 2;
  Value* whole_rows = frame.round_down(rows, lanes);
  Value* whole_columns = frame.round_down(columns, piece);
  // A cache line's worth of rows at a time, so that each line of the target is written whole.
  const std::int64_t line = cache_line / size_of(type);
  const bool is_even = constant_of(whole_rows).value_or(1) % line == 0;
  frame.loop(frame.i64(0), whole_rows, line, [&](Value* top) {
    Value* below = frame.add(top, line);
    frame.loop(frame.i64(0), whole_columns, piece, [&](Value* column) {
      // The hardware follows neither side: fetch the source two lines on, and the target's next
      // lines.
      Value* ahead = frame.add(frame.round_down(column, line), 2 * line);
      Value* first = frame.add(top, frame.b.CreateAnd(column, line - 1));
      for (int i = 0; i < piece; ++i) {
        prefetch(frame, source(frame.add(first, i), ahead), false);
        prefetch(frame, target(below, frame.add(column, i)), true);
      }
      frame.loop(top, is_even ? below : frame.min(below, whole_rows), lanes, [&](Value* row) {
        transpose_block(frame, type, lanes, row, column, source, target);
      });
    });
  });
  return {whole_rows, whole_columns};
}

void for_each_outside(Frame& frame, std::pair<Value*, Value*> done, Value* rows, Value* columns,
                      llvm::function_ref<void(Value* row, Value* column)> visit) {
  Value* first_row =
      frame.b.CreateSelect(frame.b.CreateICmpEQ(done.second, columns), done.first, frame.i64(0));
  frame.loop(first_row, rows, 1, [&](Value* row) {
    Value* first =
        frame.b.CreateSelect(frame.b.CreateICmpSLT(row, done.first), done.second, frame.i64(0));
    frame.loop(first, columns, 1, [&](Value* column) { visit(row, column); });
  });
}

void for_each_offset(Frame& frame, const Dims& dims, std::size_t first, std::size_t last,
                     const Place& source, const Place& target,
                     llvm::function_ref<void(Value* source, Value* target)> visit) {
  if (first >= last) return visit(source.base, target.base);
  frame.loop(frame.index(dims[first].length), [&](Value* i) {
    const auto advanced = [&](Place place) {
      place.base = frame.offset(place.base, frame.mul(i, place.steps[first]));
      return place;
    };
    for_each_offset(frame, dims, first + 1, last, advanced(source), advanced(target), visit);
  });
}

void emit_transposition(Frame& frame, const Transposition& transposition) {
  const Dims& dims = frame.graph.nodes[transposition.sink].dims;
  const Place source = place_of(frame, transposition.source);
  const Place target = place_of(frame, transposition.sink);
  frame.at(transposition.sink);
  Value* rows = frame.index(dims.back().length);
  Value* columns = frame.index(dims.front().length);
  for_each_offset(frame, dims, 1, dims.size() - 1, source, target, [&](Value* from, Value* to) {
    const auto element = [&](Value* base, const Place& place, Value* outer, Value* inner) {
      return frame.offset(frame.offset(base, frame.mul(outer, place.steps.front())),
                          frame.mul(inner, place.steps.back()));
    };
    const auto source_at = [&](Value* row, Value* column) {
      return element(from, source, row, column);
    };
    const auto target_at = [&](Value* row, Value* column) {
      return element(to, target, column, row);
    };
    std::pair<Value*, Value*> done = {frame.i64(0), frame.i64(0)};
    const auto flat = [](Place place, Value* base) {
      place.base = base;
      place.steps = {place.steps.front(), place.steps.back()};
      return place;
    };
    if (is_narrow(frame.graph, {dims.back(), dims.front()})) {
      done = {
          split_columns(frame, flat(source, from), flat(target, to), rows, dims.front().capacity),
          columns};
    } else if (is_narrow(frame.graph, {dims.front(), dims.back()})) {
      done = {rows, weave_rows(frame, flat(source, from), flat(target, to), dims.back().capacity,
                               columns)};
    } else if (std::min(dims.front().capacity, dims.back().capacity) * size_of(source.type) >=
               piece_bytes) {
      done = transpose_blocks(frame, source.type, rows, columns, source_at, target_at);
    }
    for_each_outside(frame, done, rows, columns, [&](Value* row, Value* column) {
      Value* value = load_adjacent(frame, source_at(row, column), source.type, {});
      store_adjacent(frame, target_at(row, column), value, source.type, {});
    });
  });
}

}  // namespace tilewright::detail
