#include "jit/llvm/codegen/memory.hpp"
#include "jit/llvm/codegen/places.hpp"
#include "jit/llvm/codegen/steps.hpp"
#include "jit/llvm/elementwise.hpp"

namespace tilewright::detail {
namespace {

/// Keeps the positions of a row's best elements sorted. Most vectors hold nothing that beats the
/// last of them, and are passed over after one comparison.
class Ranking {
 public:
  Ranking(Frame& frame, DType type, Value* row, Value* positions, Value* kept)
      : frame_(frame), b_(frame.b), type_(type), row_(row), positions_(positions), kept_(kept) {}

  void run(Value* length, std::int64_t capacity) {
    const int lanes = frame_.machine.vector_bytes / size_of(type_);
    frame_.loop(frame_.i64(0), length, lanes, [&](Value* first) {
      Value* end = frame_.add(first, lanes);
      llvm::AllocaInst* matters = frame_.variable(b_.getTrue());
      if (capacity > lanes) {
        frame_.when(b_.CreateAnd(b_.CreateICmpSGE(first, kept_), b_.CreateICmpSLE(end, length)),
                    [&] {
                      Value* last = frame_.splat(ranked(frame_.add(kept_, -1)), lanes);
                      frame_.set(matters, frame_.any(beats(element(first, lanes), last)));
                    });
      }
      frame_.when(frame_.get(matters), [&] {
        frame_.loop(first, frame_.min(end, length), 1, [&](Value* i) { insert(i); });
      });
    });
  }

 private:
  Value* element(Value* i, int lanes) {
    return load_adjacent(frame_, frame_.offset(row_, frame_.mul(i, size_of(type_))), type_,
                         {lanes});
  }
  Value* slot(Value* rank) {
    return frame_.offset(positions_, frame_.mul(rank, size_of(DType::i32)));
  }
  Value* position(Value* rank) { return load_adjacent(frame_, slot(rank), DType::i32, {}); }
  Value* ranked(Value* rank) { return element(b_.CreateZExt(position(rank), b_.getInt64Ty()), 1); }

  Value* beats(Value* x, Value* y) {
    if (is_float(type_)) return b_.CreateAnd(b_.CreateFCmpUGT(x, y), b_.CreateFCmpORD(y, y));
    return emit_elementwise(b_, frame_.machine, Fn::less, type_, DType::boolean, {y, x});
  }

  void insert(Value* i) {
    Value* candidate = element(i, 1);
    llvm::AllocaInst* rank = frame_.variable(frame_.min(i, kept_));
    const auto put = [&](Value* value) {
      frame_.when(b_.CreateICmpSLT(frame_.get(rank), kept_),
                  [&] { store_adjacent(frame_, slot(frame_.get(rank)), value, DType::i32, {}); });
    };
    const auto above = [&] { return frame_.add(frame_.get(rank), -1); };
    frame_.loop_while(
        [&] {
          llvm::AllocaInst* rises = frame_.variable(b_.getFalse());
          frame_.when(b_.CreateIsNotNull(frame_.get(rank)),
                      [&] { frame_.set(rises, beats(candidate, ranked(above()))); });
          return frame_.get(rises);
        },
        [&] {
          put(position(above()));
          frame_.set(rank, above());
        });
    put(b_.CreateTrunc(i, b_.getInt32Ty()));
  }

  Frame& frame_;
  llvm::IRBuilder<>& b_;
  DType type_;
  Value* row_;
  Value* positions_;
  Value* kept_;
};

}  // namespace

void emit_top_k(Frame& frame, NodeId id) {
  const Node& node = frame.graph.nodes[id];
  const Dim& along = frame.graph.nodes[node.operands[0]].dims.back();
  const Place source = place_of(frame, node.operands[0]);
  frame.at(id);
  frame.when(frame.has_elements(node.dims), [&] {
    for_each_offset(frame, node.dims, 0, node.dims.size() - 1, source, place_of(frame, id),
                    [&](Value* row, Value* positions) {
                      Ranking(frame, source.type, row, positions,
                              frame.index(node.dims.back().length))
                          .run(frame.index(along.length), along.capacity);
                    });
  });
}

}  // namespace tilewright::detail
