#include "jit/llvm/codegen/memory.hpp"
#include "jit/llvm/codegen/places.hpp"
#include "jit/llvm/codegen/steps.hpp"
#include "jit/llvm/elementwise.hpp"

namespace tilewright::detail {
namespace {

/// Rows of B are too short and too far apart for the hardware to see them coming.
constexpr std::int64_t rows_ahead = 8;

/// A panel has a row of `panel_bytes` for each group of K steps, and in it a lane for each column.
class Packer {
 public:
  Packer(Frame& frame, const Matmul& matmul, Value* panels)
      : frame_(frame),
        b_(frame.b),
        matmul_(matmul),
        source_(place_of(frame, matmul.b)),
        panels_(panels),
        panel_step_(frame.program.panels.at(matmul.node).steps[0]),
        lane_bytes_(size_of(frame.graph.nodes[matmul.node].type)),
        columns_(panel_bytes / lane_bytes_),
        depth_(frame.index(matmul.depth.length)),
        width_(frame.index(frame.graph.nodes[matmul.node].dims[1].length)) {}

  void run() {
    const std::pair<Value*, Value*> done =
        matmul_.b_transposed ? transpose_interior() : copy_interior();
    // The padding is zero: the last group of K steps must add nothing for those that are missing.
    Value* padded_depth = frame_.round_down(frame_.add(depth_, matmul_.group - 1), matmul_.group);
    Value* padded_width = frame_.round_down(frame_.add(width_, columns_ - 1), columns_);
    for_each_outside(frame_, done, padded_depth, padded_width, [&](Value* k, Value* n) {
      llvm::AllocaInst* value =
          frame_.variable(llvm::Constant::getNullValue(memory_type(frame_, matmul_.packed_type)));
      frame_.when(b_.CreateAnd(b_.CreateICmpSLT(k, depth_), b_.CreateICmpSLT(n, width_)),
                  [&] { frame_.set(value, fetch(k, n, 1)); });
      store_adjacent(frame_, target(k, n), frame_.get(value), matmul_.packed_type, {});
    });
    if (matmul_.flipped) add_corrections(padded_depth, padded_width);
  }

 private:
  Value* source(Value* k, Value* n) {
    return pointer_to(frame_, source_,
                      matmul_.b_transposed ? Coordinates{{n}, {k}} : Coordinates{{k}, {n}});
  }

  Value* fetch(Value* k, Value* n, int lanes) {
    Value* value = load_adjacent(frame_, source(k, n), source_.type, {lanes});
    if (source_.type == matmul_.packed_type) return value;
    return emit_elementwise(b_, frame_.machine, Fn::cast, source_.type, matmul_.packed_type,
                            {value});
  }

  Value* target(Value* k, Value* n) {
    const auto split = [&](Value* i, std::int64_t size, std::int64_t outer, std::int64_t inner) {
      if (size == 1) return frame_.mul(i, outer);
      return frame_.add(frame_.mul(b_.CreateLShr(i, std::countr_zero<std::uint64_t>(size)), outer),
                        frame_.mul(b_.CreateAnd(i, size - 1), inner));
    };
    return frame_.offset(frame_.offset(panels_, split(n, columns_, panel_step_, lane_bytes_)),
                         split(k, matmul_.group, panel_bytes, size_of(matmul_.packed_type)));
  }

  Value* row_of_panel(Value* k, Value* n) {
    if (matmul_.group == 1) return fetch(k, n, columns_);
    llvm::Type* words = with_lanes(b_.getInt32Ty(), columns_);
    Value* row = b_.CreateZExt(fetch(k, n, columns_), words);
    for (int part = 1; part < matmul_.group; ++part) {
      Value* next = b_.CreateZExt(fetch(frame_.add(k, part), n, columns_), words);
      row = b_.CreateOr(row,
                        b_.CreateShl(next, static_cast<std::uint64_t>(32 / matmul_.group) * part));
    }
    return row;
  }

  std::pair<Value*, Value*> copy_interior() {
    Value* depth = frame_.round_down(depth_, matmul_.group);
    Value* width = frame_.round_down(width_, columns_);
    Value* panels = b_.CreateUDiv(width, frame_.i64(columns_));
    frame_.loop(frame_.i64(0), depth, matmul_.group, [&](Value* k) {
      Value* row = target(k, frame_.i64(0));
      frame_.loop(panels, [&](Value* panel) {
        Value* n = frame_.mul(panel, columns_);
        for (int part = 0; part < matmul_.group; ++part)
          prefetch(frame_, source(frame_.add(k, rows_ahead + part), n), false);
        b_.CreateAlignedStore(row_of_panel(k, n),
                              frame_.offset(row, frame_.mul(panel, panel_step_)),
                              llvm::Align(panel_bytes));
      });
    });
    return {depth, width};
  }

  std::pair<Value*, Value*> transpose_interior() {
    const auto [width, depth] = transpose_blocks(
        frame_, matmul_.packed_type, width_, depth_,
        [&](Value* n, Value* k) { return source(k, n); },
        [&](Value* n, Value* k) { return target(k, n); });
    return {depth, width};
  }

  /// Flipping A's top bits added the product of 0x80 with each column, which the block's sums then
  /// start without.
  void add_corrections(Value* depth, Value* width) {
    llvm::Type* words = with_lanes(b_.getInt32Ty(), matmul_.lanes);
    Value* flips = llvm::ConstantInt::get(words, 0x80808080);
    frame_.loop(frame_.i64(0), width, matmul_.lanes, [&](Value* n) {
      llvm::AllocaInst* sum = frame_.variable(llvm::Constant::getNullValue(words));
      frame_.loop(frame_.i64(0), depth, matmul_.group, [&](Value* k) {
        Value* row = load_adjacent(frame_, target(k, n), DType::i32, {matmul_.lanes});
        frame_.set(sum, multiply_add(frame_, matmul_, frame_.get(sum), flips, row));
      });
      store_adjacent(frame_, target(depth, n), b_.CreateNeg(frame_.get(sum)), DType::i32,
                     {matmul_.lanes});
    });
  }

  Frame& frame_;
  llvm::IRBuilder<>& b_;
  const Matmul& matmul_;
  Place source_;
  Value* panels_;
  std::int64_t panel_step_;
  int lane_bytes_;
  int columns_;
  Value* depth_;
  Value* width_;
};

}  // namespace

void emit_pack(Frame& frame, const Matmul& matmul, Value* panels) {
  frame.at(matmul.b);
  Packer(frame, matmul, panels).run();
}

}  // namespace tilewright::detail
