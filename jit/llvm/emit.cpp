#include "jit/llvm/emit.hpp"

#include <llvm/IR/DIBuilder.h>
#include <llvm/IR/Module.h>

#include <optional>
#include <utility>

#include "dsl/graph/query.hpp"
#include "jit/llvm/codegen/evaluator.hpp"
#include "jit/llvm/codegen/places.hpp"
#include "jit/llvm/codegen/steps.hpp"
#include "jit/lower/access.hpp"
#include "jit/lower/reads.hpp"

namespace tilewright::detail {
namespace {

/// Makes the module's functions, with line tables if they were asked for.
class Functions {
 public:
  Functions(llvm::Module& module, std::string symbol, Location kernel, bool line_tables)
      : module_(module), symbol_(std::move(symbol)) {
    if (!line_tables) return;
    debug_.emplace(module);
    debug_->createCompileUnit(llvm::dwarf::DW_LANG_C, debug_->createFile(kernel.file, ""),
                              "Tilewright", true, "", 0);
    module.addModuleFlag(llvm::Module::Warning, "Debug Info Version", llvm::DEBUG_METADATA_VERSION);
    module.addModuleFlag(llvm::Module::Warning, "Dwarf Version", 4);
  }

  llvm::Function* entry(Location where) { return make(symbol_, where, false); }
  llvm::Function* task(Location where) {
    return make(symbol_ + "_grid" + std::to_string(tasks_++), where, true);
  }
  void finish() {
    if (debug_) debug_->finalize();
  }

 private:
  llvm::Function* make(const std::string& name, Location where, bool is_task) {
    llvm::IRBuilder<> b(module_.getContext());
    std::vector<llvm::Type*> parameters(3, b.getPtrTy());
    parameters.resize(is_task ? 5 : 3, b.getInt64Ty());
    auto* function = llvm::Function::Create(
        llvm::FunctionType::get(b.getInt32Ty(), parameters, false),
        is_task ? llvm::Function::InternalLinkage : llvm::Function::ExternalLinkage, name, module_);
    function->setDoesNotThrow();
    static constexpr std::array<const char*, 5> names = {"worker", "arguments", "root_arena",
                                                         "begin", "end"};
    for (llvm::Argument& argument : function->args())
      argument.setName(names.at(argument.getArgNo()));
    if (debug_) {
      llvm::DIFile* file = debug_->createFile(where.file, "");
      function->setSubprogram(debug_->createFunction(
          file, name, name, file, where.line,
          debug_->createSubroutineType(debug_->getOrCreateTypeArray({})), where.line,
          llvm::DINode::FlagZero,
          llvm::DISubprogram::SPFlagDefinition | llvm::DISubprogram::SPFlagOptimized));
    }
    return function;
  }

  llvm::Module& module_;
  std::string symbol_;
  std::optional<llvm::DIBuilder> debug_;
  int tasks_ = 0;
};

class StepEmitter {
 public:
  StepEmitter(Functions& functions, Frame& frame)
      : functions_(functions), frame_(frame), graph_(frame.graph), b_(frame.b) {}

  void emit(const std::vector<Step>& steps) {
    const std::map<Atom, Value*> outer = frame_.leaves;
    for (const Step& step : steps)
      std::visit([&](const auto& what) { emit(step, what); }, step.what);
    frame_.leaves = outer;
  }

 private:
  /// Runs `work` with the step's accesses to whole tiles of HBM resolved.
  void with_tiles(const Step& step, Action work) {
    const auto is_tile = [&](NodeId id) {
      return is_access(graph_.nodes[id]) && reach_of(graph_, graph_.nodes[id]) == Reach::tile;
    };
    for (const auto& [id, staging] : step.staging) {
      if (is_tile(id)) resolve(frame_, {id, nullptr, {}}, &staging);
    }
    for (const NodeId id : sinks_of(step)) {
      const Node& node = graph_.nodes[id];
      if (in_hbm(graph_, node) && reach_of(graph_, node) == Reach::guarded)
        resolve_guarded(frame_, id);
      const auto matmul = frame_.program.matmuls.find(id);
      if (matmul != frame_.program.matmuls.end() && matmul->second.prepacked) {
        resolve_panels(frame_, matmul->second, step.staging.at(matmul->second.node));
      }
    }
    step.guesses.empty() ? work() : with_guesses(step, work);
    for (const auto& [id, staging] : step.staging) {
      if (is_tile(id) && graph_.nodes[id].op == Op::store) commit(frame_, id, staging);
    }
  }

  void with_guesses(const Step& step, Action work) {
    std::map<NodeId, Resolved> other = frame_.resolved;
    Value* hold = b_.getTrue();
    for (const auto& [id, axis] : step.guesses) {
      Place& place = other.at(id).place;
      Value* guess =
          frame_.i64(likely_step(graph_, graph_.nodes[id], axis).value_or(0) * size_of(place.type));
      hold = frame_.both(hold, b_.CreateICmpEQ(std::exchange(place.steps[axis], guess), guess));
    }
    frame_.when(
        hold,
        [&] {
          frame_.resolved.swap(other);
          work();
          frame_.resolved.swap(other);
        },
        work);
  }

  void emit(const Step& /*step*/, const Check& check) {
    frame_.at(check.node);
    frame_.when(frame_.has_elements(graph_.nodes[check.node].dims),
                [&] { check_bounds(frame_, check.node); });
  }

  void emit(const Step& step, const Band& band) {
    with_tiles(step, [&] { emit_band(frame_, step, band); });
  }

  void emit(const Step& step, const Transposition& transposition) {
    with_tiles(step, [&] { emit_transposition(frame_, transposition); });
  }

  void emit(const Step& step, const Pack& pack) {
    const Storage& storage = pack.is_a ? frame_.program.values.at(pack.matmul.a)
                                       : frame_.program.panels.at(pack.matmul.node);
    frame_.at(pack.operand());
    Value* slot = frame_.i64(0);
    if (pack.slots > 1)
      slot = b_.CreateBinaryIntrinsic(llvm::Intrinsic::umin, frame_.index(pack.slot),
                                      frame_.i64(pack.slots - 1));
    Value* panels = frame_.offset(frame_.address_of(storage), frame_.mul(slot, storage.slot_bytes));
    if (pack.is_a) {
      frame_.slots[pack.matmul.a] = panels;
    } else {
      frame_.resolved[pack.matmul.node].place = {
          panels, {frame_.i64(storage.steps[0])}, pack.matmul.packed_type};
    }
    const auto fill = [&] {
      emit(step.body);
      if (!pack.is_a) with_tiles(step, [&] { emit_pack(frame_, pack.matmul, panels); });
    };
    if (pack.slot == none) return fill();

    std::vector<Value*> key = {frame_.i64(1)};
    for (const IndexId part : pack.key) key.push_back(frame_.index(part));
    Storage tags;
    tags.arena = Arena::packing;
    tags.offset = pack.tags;
    Value* tag = frame_.offset(frame_.address_of(tags), frame_.mul(slot, 8 * std::ssize(key)));
    Value* is_kept = b_.getTrue();
    for (int i = 0; i < std::ssize(key); ++i) {
      is_kept = frame_.both(is_kept,
                            b_.CreateICmpEQ(b_.CreateLoad(b_.getInt64Ty(), word(tag, i)), key[i]));
    }
    frame_.when(b_.CreateNot(is_kept), [&] {
      fill();
      for (int i = 0; i < std::ssize(key); ++i) b_.CreateStore(key[i], word(tag, i));
    });
  }

  Value* word(Value* words, std::int64_t i) { return frame_.offset(words, 8 * i); }

  void emit(const Step& step, const Single& single) {
    const Node& node = graph_.nodes[single.node];
    with_tiles(step, [&] {
      frame_.at(single.node);
      if (node.op == Op::top_k) emit_top_k(frame_, single.node);
      if (node.op == Op::to_index) read_index(single.node, node.operands[0]);
      if (node.op == Op::print) print(node);
    });
  }

  void read_index(NodeId id, NodeId tile) {
    const Dims& dims = graph_.nodes[tile].dims;
    llvm::AllocaInst* value = frame_.variable(frame_.i64(0));
    frame_.when(frame_.has_elements(dims), [&] {
      frame_.set(value,
                 Evaluator(frame_).index(tile, Coordinates(dims.size(), {frame_.i64(0), 0}), {}));
    });
    frame_.leaves[{AtomKind::from_tile, id}] = frame_.get(value);
  }

  void print(const Node& node) {
    const Place place = place_of(frame_, node.operands[0]);
    std::vector<Value*> counts;
    for (const Dim& dim : graph_.nodes[node.operands[0]].dims)
      counts.push_back(frame_.index(dim.length));
    frame_.call(
        "tw_rt_print", b_.getVoidTy(),
        {b_.CreateGlobalString(node.text, "label"), b_.getInt32(static_cast<int>(place.type)),
         place.base, frame_.i64(std::ssize(counts)),
         copy_dims(frame_, counts, place.steps, place.steps)});
  }

  /// Counting trips, not indices, keeps bounds near the ends of int64 from overflowing.
  Value* trips_of(LoopId id) {
    const Loop& loop = graph_.loops[id];
    Value* begin = frame_.index(loop.begin);
    Value* end = frame_.index(loop.end);
    Value* trips =
        frame_.add(b_.CreateUDiv(frame_.add(frame_.sub(end, begin), -1), frame_.i64(loop.step)), 1);
    return b_.CreateSelect(b_.CreateICmpSLT(begin, end), trips, frame_.i64(0));
  }

  void enter(LoopId id, Value* trip) {
    const Loop& loop = graph_.loops[id];
    Value* start = frame_.add(frame_.index(loop.begin), frame_.mul(trip, loop.step));
    frame_.leaves[{AtomKind::loop_start, id}] = start;
    frame_.leaves[{AtomKind::loop_length, id}] =
        loop.step == 1
            ? frame_.i64(1)
            : frame_.min(frame_.sub(frame_.index(loop.end), start), frame_.i64(loop.step));
  }

  void emit(const Step& step, const Control& control) {
    const Node& node = graph_.nodes[control.node];
    frame_.at(control.node);
    if (node.op == Op::when)
      return frame_.when(b_.CreateIsNotNull(frame_.index(node.index)), [&] { emit(step.body); });
    const auto id = static_cast<LoopId>(node.bits);
    const std::map<Atom, Value*> outer = frame_.leaves;
    frame_.loop(trips_of(id), [&](Value* trip) {
      enter(id, trip);
      emit(step.body);
    });
    frame_.leaves = outer;
  }

  void emit(const Step& step, const Grid& grid) {
    const NodeId outermost = graph_.loops[grid.loops[0]].node;
    frame_.at(outermost);
    llvm::Function* function = functions_.task(graph_.nodes[outermost].where);
    Frame task(frame_.program, function);
    std::int64_t slot = frame_.program.captures;
    for (const auto& [leaf, value] : frame_.leaves) {
      b_.CreateStore(value, frame_.offset(frame_.root_arena(), slot));
      task.leaves[leaf] = task.b.CreateLoad(b_.getInt64Ty(), task.offset(task.root_arena(), slot));
      slot += 8;
    }
    StepEmitter(functions_, task).emit_points(step, grid, function->getArg(3), function->getArg(4));
    task.finish();

    Value* points = frame_.i64(1);
    for (const LoopId id : grid.loops) points = frame_.mul(points, trips_of(id));
    frame_.propagate(frame_.call("tw_rt_parallel", b_.getInt32Ty(),
                                 {frame_.worker(), function, points, frame_.i64(grid.work)}));
  }

  void emit_points(const Step& step, const Grid& grid, Value* begin, Value* end) {
    frame_.loop(begin, end, 1, [&](Value* point) {
      for (std::size_t i = grid.loops.size(); i-- > 1;) {
        Value* trips = frame_.max(trips_of(grid.loops[i]), frame_.i64(1));
        enter(grid.loops[i], b_.CreateURem(point, trips));
        point = b_.CreateUDiv(point, trips);
      }
      enter(grid.loops[0], point);
      emit(step.body);
    });
  }

  Functions& functions_;
  Frame& frame_;
  const Graph& graph_;
  llvm::IRBuilder<>& b_;
};

}  // namespace

void emit(const Program& program, llvm::Module& module, const std::string& symbol,
          bool line_tables) {
  Functions functions(module, symbol, program.graph.where, line_tables);
  Frame frame(program, functions.entry(program.graph.where));
  StepEmitter(functions, frame).emit(program.steps);
  frame.finish();
  functions.finish();
}

}  // namespace tilewright::detail
