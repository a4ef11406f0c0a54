#include "jit/llvm/codegen/accumulator.hpp"
#include "jit/llvm/codegen/places.hpp"
#include "jit/llvm/codegen/steps.hpp"
#include "jit/llvm/elementwise.hpp"
#include "jit/lower/blocking.hpp"

namespace tilewright::detail {
namespace {

class MatmulEmitter {
 public:
  MatmulEmitter(Frame& frame, const Matmul& matmul, Value* first_row)
      : frame_(frame),
        b_(frame.b),
        matmul_(matmul),
        node_(frame.graph.nodes[matmul.node]),
        size_(size_of(node_.type)),

        first_row_(first_row),
        a_(place_of(frame, matmul.a)),
        c_(place_of(frame, matmul.sink)),
        height_(frame.index(node_.dims[0].length)),
        width_(frame.index(node_.dims[1].length)),
        depth_(frame.index(matmul.depth.length)) {}

  void run() {
    frame_.at(matmul_.node);
    // Rows past the last repeat it, which keeps every read inside A and the loop free of tests.
    for (int r = 0; r < matmul_.rows; ++r) {
      Value* row = frame_.add(first_row_, r);
      if (r > 0 && !has_whole_rows()) row = frame_.min(row, frame_.add(height_, -1));
      a_rows_.push_back(pointer_to(frame_, a_, {{row}}));
    }
    switch (matmul_.form) {
      case MatmulForm::blocked: blocked(); break;
      case MatmulForm::axpy: axpy(); break;
      case MatmulForm::dot: dot(); break;
    }
  }

 private:
  using Sums = std::vector<llvm::AllocaInst*>;

  [[nodiscard]] bool has_whole_rows() const {
    return matmul_.last_rows != 0 || constant_of(height_).value_or(1) % matmul_.rows == 0;
  }

  Value* zeros(int lanes) {
    return llvm::Constant::getNullValue(with_lanes(memory_type(frame_, node_.type), lanes));
  }

  Value* widened(Value* pointer, DType type, Lanes lanes) {
    Value* value = load_adjacent(frame_, pointer, type, lanes);
    return type == node_.type
               ? value
               : emit_elementwise(b_, frame_.machine, Fn::cast, type, node_.type, {value});
  }

  Value* a_at(int r, Value* k, Lanes lanes) {
    return widened(frame_.offset(a_rows_[r], frame_.mul(k, size_of(a_.type))), a_.type, lanes);
  }

  Value* c_at(int r, Value* column) {
    return pointer_to(frame_, c_, {{frame_.add(first_row_, r)}, {column}});
  }

  void put(Value* pointer, Value* value, bool adds) {
    const Lanes lanes{lanes_of(value)};
    if (adds) {
      Value* old = load_adjacent(frame_, pointer, node_.type, lanes);
      value = emit_elementwise(b_, frame_.machine, Fn::add, node_.type, node_.type, {old, value});
    }
    store_adjacent(frame_, pointer, value, node_.type, lanes);
  }

  void when_row_lives(int r, Action action) {
    frame_.when(r == 0 ? b_.getTrue() : b_.CreateICmpSLT(frame_.add(first_row_, r), height_),
                action);
  }

  /// Runs `step` on [0, count) in runs of `size`, then on the rest one by one.
  void in_runs(Value* count, int size, llvm::function_ref<void(Value*, int)> step) {
    Value* whole = frame_.round_down(count, size);
    frame_.loop(frame_.i64(0), whole, size, [&](Value* i) { step(i, size); });
    if (size > 1) frame_.loop(whole, count, 1, [&](Value* i) { step(i, 1); });
  }

  void blocked() {
    Value* steps = b_.CreateUDiv(frame_.add(depth_, matmul_.group - 1), frame_.i64(matmul_.group));
    if (matmul_.product == Product::bf16_pairs) {
      // B's padding is zero, but zero times whatever follows an odd row of A could be NaN.
      frame_.when(b_.CreateTrunc(depth_, b_.getInt1Ty()), [&] {
        for (Value* row : a_rows_)
          b_.CreateStore(b_.getInt16(0), frame_.offset(row, frame_.mul(depth_, 2)));
      });
    }
    const Place panels = frame_.resolved.at(matmul_.node).place;
    frame_.loop(frame_.i64(0), width_, block_width(),
                [&](Value* column) { block(column, b_columns(panels, column), steps); });
  }

  /// Where each vector of a block starts. Panels past the last repeat it.
  std::vector<Value*> b_columns(const Place& panels, Value* column) {
    const int per_panel = panel_bytes / size_;
    Value* first = b_.CreateUDiv(column, frame_.i64(per_panel));
    Value* last = b_.CreateUDiv(frame_.add(width_, -1), frame_.i64(per_panel));
    const bool part_of_panel = matmul_.vectors * matmul_.lanes % per_panel != 0;
    Value* within = part_of_panel ? b_.CreateURem(column, frame_.i64(per_panel)) : frame_.i64(0);
    std::vector<Value*> columns;
    for (int v = 0; v < matmul_.vectors; ++v) {
      const int lane = v * matmul_.lanes;
      if (lane % per_panel != 0) {
        columns.push_back(frame_.offset(columns.back(), std::int64_t{matmul_.lanes} * size_));
        continue;
      }
      Value* panel = lane == 0 ? first : frame_.min(frame_.add(first, lane / per_panel), last);
      columns.push_back(
          frame_.offset(frame_.offset(panels.base, frame_.mul(panel, panels.steps[0])),
                        frame_.mul(within, size_)));
    }
    return columns;
  }

  /// Each block along the band fetches one of the next band's rows of A.
  Value* row_to_prefetch(Value* column) {
    Value* number = b_.CreateUDiv(column, frame_.i64(block_width()));
    Value* row = frame_.add(first_row_, frame_.min(number, frame_.i64(matmul_.rows - 1)));
    return pointer_to(frame_, a_, {{frame_.add(row, matmul_.rows)}});
  }

  void block(Value* column, const std::vector<Value*>& b_columns, Value* steps) {
    const DType word = matmul_.group == 1 ? node_.type : DType::i32;
    const auto b_at = [&](int v, Value* first, std::int64_t i) {
      Value* row = frame_.offset(b_columns[v], frame_.mul(first, panel_bytes));
      return load_adjacent(frame_, frame_.offset(row, i * panel_bytes), word, {matmul_.lanes});
    };
    Sums sums;
    for (int r = 0; r < matmul_.rows; ++r) {
      if (matmul_.accumulates) prefetch(frame_, c_at(r, column), true);
      for (int v = 0; v < matmul_.vectors; ++v)
        sums.push_back(frame_.variable(matmul_.flipped ? b_at(v, steps, 0) : zeros(matmul_.lanes)));
    }

    Value* ahead = matmul_.prefetches_a ? row_to_prefetch(column) : nullptr;
    in_runs(steps, matmul_.rows * matmul_.vectors > 12 ? 2 : 4, [&](Value* first, int count) {
      if (ahead != nullptr) prefetch(frame_, frame_.offset(ahead, frame_.mul(first, size_)), false);
      for (int i = 0; i < count; ++i) {
        // LLVM would bunch the loads of several steps together, and spill them.
        frame_.barrier();
        Value* k = frame_.add(first, i);
        std::vector<Value*> b_vectors(matmul_.vectors);
        for (int v = 0; v < matmul_.vectors; ++v) b_vectors[v] = b_at(v, first, i);
        for (int r = 0; r < matmul_.rows; ++r) {
          Value* a = frame_.splat(
              load_adjacent(frame_, frame_.offset(a_rows_[r], frame_.mul(k, size_)), word, {}),
              matmul_.lanes);
          for (int v = 0; v < matmul_.vectors; ++v) {
            llvm::AllocaInst* sum = sums[(r * matmul_.vectors) + v];
            frame_.set(sum, multiply_add(frame_, matmul_, frame_.get(sum), a, b_vectors[v]));
          }
        }
      }
    });
    if (c_.in_arena) {
      put_block(sums, c_at(0, column), c_.steps[0]);
    } else {
      put_live_part(sums, column);
    }
  }

  [[nodiscard]] std::int64_t block_width() const {
    return std::int64_t{matmul_.vectors} * matmul_.lanes;
  }

  void put_block(const Sums& sums, Value* corner, Value* row_step) {
    for (int r = 0; r < matmul_.rows; ++r) {
      Value* row = frame_.offset(corner, frame_.mul(row_step, r));
      for (int v = 0; v < matmul_.vectors; ++v) {
        put(frame_.offset(row, std::int64_t{v} * matmul_.lanes * size_),
            frame_.get(sums[(r * matmul_.vectors) + v]), matmul_.accumulates);
      }
    }
  }

  /// HBM has no room for the dead part of a block, so one at an edge is spilled and then copied.
  void put_live_part(const Sums& sums, Value* column) {
    if (has_whole_rows() && constant_of(width_).value_or(1) % block_width() == 0)
      return put_block(sums, c_at(0, column), c_.steps[0]);
    Value* rows = frame_.sub(height_, first_row_);
    Value* columns = frame_.min(frame_.sub(width_, column), frame_.i64(block_width()));
    Value* at_edge = b_.CreateOr(b_.CreateICmpSLT(rows, frame_.i64(matmul_.rows)),
                                 b_.CreateICmpSLT(columns, frame_.i64(block_width())));
    const std::int64_t row_bytes = block_width() * size_;
    Value* spill = frame_.variable(llvm::ArrayType::get(b_.getInt8Ty(), matmul_.rows * row_bytes));
    put_block(sums, b_.CreateSelect(at_edge, spill, c_at(0, column)),
              b_.CreateSelect(at_edge, frame_.i64(row_bytes), c_.steps[0]));
    frame_.rarely(at_edge, [&] {
      frame_.loop(frame_.min(rows, frame_.i64(matmul_.rows)), [&](Value* r) {
        copy_row(frame_.offset(spill, frame_.mul(r, row_bytes)),
                 frame_.offset(c_at(0, column), frame_.mul(r, c_.steps[0])), columns);
      });
    });
  }

  /// `from` may be read up to the end of its last vector.
  void copy_row(Value* from, Value* to, Value* count) {
    const auto copy = [&](Value* i, Lanes lanes) {
      Value* bytes = frame_.mul(i, size_);
      Value* value = load_adjacent(frame_, frame_.offset(from, bytes), node_.type, {lanes.count});
      store_adjacent(frame_, frame_.offset(to, bytes), value, node_.type, lanes);
    };
    if (!has_masked_moves(frame_.machine, size_))
      return in_runs(count, matmul_.lanes, [&](Value* i, int lanes) { copy(i, {lanes}); });
    frame_.loop(frame_.i64(0), count, matmul_.lanes, [&](Value* i) {
      copy(i, {matmul_.lanes, first_lanes(frame_, matmul_.lanes, frame_.sub(count, i))});
    });
  }

  /// B is read once, several whole rows side by side, while the sums stay in the first-level cache.
  /// Those rows are far apart, so that each walks one long run of memory, which hardware can
  /// follow.
  void axpy() {
    const Place b = place_of(frame_, matmul_.b);
    if (!matmul_.accumulates) {
      in_runs(width_, matmul_.lanes, [&](Value* n, int lanes) {
        for (int r = 0; r < matmul_.rows; ++r) put(c_at(r, n), zeros(lanes), false);
      });
    }
    const int side_by_side = matmul_.rows == 1 ? 6 : matmul_.rows == 2 ? 4 : 2;
    Value* apart = b_.CreateUDiv(depth_, frame_.i64(side_by_side));
    frame_.loop(apart, [&](Value* k) { add_rows(b, k, apart, side_by_side); });
    frame_.loop(frame_.mul(apart, side_by_side), depth_, 1,
                [&](Value* k) { add_rows(b, k, apart, 1); });
  }

  /// Adds what `count` rows of B give: row `first`, and those that follow it `apart`.
  void add_rows(const Place& b, Value* first, Value* apart, int count) {
    std::vector<Value*> factors;
    std::vector<Value*> b_rows;
    for (int i = 0; i < count; ++i) {
      Value* k = frame_.add(first, frame_.mul(apart, i));
      b_rows.push_back(pointer_to(frame_, b, {{k}}));
      for (int r = 0; r < matmul_.rows; ++r) factors.push_back(a_at(r, k, {}));
    }
    // Taking a row's cache line at once leaves room for more lines to be on their way.
    const bool in_pairs = count > 4 && constant_of(width_).value_or(1) % (2L * matmul_.lanes) == 0;
    in_runs(width_, matmul_.lanes * (in_pairs ? 2 : 1), [&](Value* n, int lanes) {
      std::vector<Value*> sums(matmul_.rows);
      for (int r = 0; r < matmul_.rows; ++r)
        sums[r] = load_adjacent(frame_, c_at(r, n), node_.type, {lanes});
      for (int i = 0; i < count; ++i) {
        Value* at = frame_.offset(b_rows[i], frame_.mul(n, size_of(b.type)));
        Value* row = widened(at, b.type, {lanes});
        for (int r = 0; r < matmul_.rows; ++r) {
          sums[r] = multiply_add(frame_, matmul_, sums[r],
                                 frame_.splat(factors[(i * matmul_.rows) + r], lanes), row);
        }
      }
      for (int r = 0; r < matmul_.rows; ++r) put(c_at(r, n), sums[r], false);
    });
  }

  void dot() {
    const Place b = place_of(frame_, matmul_.b);
    const int columns = static_cast<int>(
        std::min<std::int64_t>(node_.dims[1].capacity, std::max(8 / matmul_.rows, 1)));
    frame_.loop(frame_.i64(0), width_, columns, [&](Value* first) {
      // Columns past the last repeat it.
      std::vector<Value*> b_columns;
      for (int c = 0; c < columns; ++c) {
        Value* column = frame_.min(frame_.add(first, c), frame_.add(width_, -1));
        b_columns.push_back(matmul_.b_transposed ? pointer_to(frame_, b, {{column}}) : b.base);
      }
      const std::vector<Value*> totals = dot_block(b_columns, b.type);
      for (int r = 0; r < matmul_.rows; ++r) {
        when_row_lives(r, [&] {
          for (int c = 0; c < columns; ++c) {
            Value* column = frame_.add(first, c);
            frame_.when(c == 0 ? b_.getTrue() : b_.CreateICmpSLT(column, width_), [&] {
              put(c_at(r, column), totals[(r * columns) + c], matmul_.accumulates);
            });
          }
        });
      }
    });
  }

  std::vector<Value*> dot_block(const std::vector<Value*>& b_columns, DType b_type) {
    const std::size_t count = b_columns.size() * matmul_.rows;
    Sums vectors;
    Sums scalars;
    for (std::size_t i = 0; i < count; ++i) {
      vectors.push_back(frame_.variable(zeros(matmul_.lanes)));
      scalars.push_back(frame_.variable(zeros(1)));
    }
    in_runs(depth_, matmul_.lanes, [&](Value* k, int lanes) {
      for (int r = 0; r < matmul_.rows; ++r) {
        Value* a = a_at(r, k, {lanes});
        for (std::size_t c = 0; c < b_columns.size(); ++c) {
          Value* b =
              widened(frame_.offset(b_columns[c], frame_.mul(k, size_of(b_type))), b_type, {lanes});
          llvm::AllocaInst* sum = (lanes == 1 ? scalars : vectors)[(r * b_columns.size()) + c];
          frame_.set(sum, multiply_add(frame_, matmul_, frame_.get(sum), a, b));
        }
      }
    });
    Node adding;
    adding.type = node_.type;
    std::vector<Value*> totals;
    for (std::size_t i = 0; i < count; ++i) {
      Accumulator total(frame_, adding, 1);
      total.add(frame_.get(vectors[i]), {matmul_.lanes});
      total.add(frame_.get(scalars[i]), {});
      totals.push_back(total.total());
    }
    return totals;
  }

  Frame& frame_;
  llvm::IRBuilder<>& b_;
  const Matmul& matmul_;
  const Node& node_;
  int size_;
  Value* first_row_;
  Place a_;
  Place c_;
  Value* height_;
  Value* width_;
  Value* depth_;
  std::vector<Value*> a_rows_;
};

}  // namespace

void emit_matmul(Frame& frame, const Matmul& matmul, Value* first_row) {
  const auto whole_block = [&] { MatmulEmitter(frame, matmul, first_row).run(); };
  if (matmul.last_rows == 0) return whole_block();
  Matmul last = matmul;
  last.rows = matmul.last_rows;
  last.vectors = matmul.last_vectors;
  Value* last_start =
      frame.add(frame.index(frame.graph.nodes[matmul.node].dims[0].length), -last.rows);
  frame.when(frame.b.CreateICmpSLT(first_row, last_start), whole_block,
             [&] { MatmulEmitter(frame, last, first_row).run(); });
}

}  // namespace tilewright::detail
