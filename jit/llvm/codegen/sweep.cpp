#include "dsl/graph/query.hpp"
#include "jit/llvm/codegen/accumulator.hpp"
#include "jit/llvm/codegen/evaluator.hpp"
#include "jit/llvm/codegen/places.hpp"
#include "jit/llvm/codegen/steps.hpp"
#include "jit/lower/access.hpp"
#include "jit/lower/reads.hpp"

namespace tilewright::detail {
namespace {

/// What a sweep does for some lanes, from an element of its innermost axis on.
using LaneBody = llvm::function_ref<void(Value* first, Lanes lanes)>;
using LaneLoop = llvm::function_ref<void(LaneBody)>;

/// The loops along a sweep's innermost axis: unrolled, then whole registers, then the tail.
void run_lanes(Frame& frame, const Sweep& sweep, Value* joined_length, LaneBody body) {
  const Dim& dim = sweep.dims[sweep.axis];
  frame.at(sweep.sinks[0]);
  Value* length = joined_length != nullptr ? joined_length : frame.index(dim.length);
  const std::int64_t capacity = joined_length != nullptr ? element_count(sweep.dims) : dim.capacity;
  const auto run = [&](Value* begin, Value* end, int lanes, bool masked) {
    frame.loop(begin, end, lanes, [&](Value* i) {
      body(i, {lanes, masked ? first_lanes(frame, lanes, frame.sub(length, i)) : nullptr});
    });
    return end;
  };
  const auto whole = [&](Value* begin, int lanes) {
    return capacity < lanes ? begin : run(begin, frame.round_down(length, lanes), lanes, false);
  };
  Value* done = whole(frame.i64(0), sweep.lanes * sweep.unroll);
  if (sweep.lanes == 1) return;
  const auto known = constant_of(length);
  const bool is_even = known && *known % sweep.lanes == 0;
  if (sweep.unroll > 1 && (is_even || !sweep.masked_tail)) done = whole(done, sweep.lanes);
  if (!is_even) run(done, length, sweep.masked_tail ? sweep.lanes : 1, sweep.masked_tail);
}

/// Emits all of a row's sweep but the innermost loop, which several sweeps may share.
class SweepEmitter {
 public:
  SweepEmitter(Frame& frame, const Step& step, const Sweep& sweep, Value* row, LaneLoop loop)
      : frame_(frame),
        graph_(frame.graph),
        step_(step),
        sweep_(sweep),
        row_(row),
        loop_(loop),
        band_start_(frame.band_start),
        at_(sweep.dims.size(), {frame.i64(0), 0}) {
    if (row != nullptr && sweep.dims[0].capacity > 1) at_[0].first = row;
  }

  void run() {
    const bool locked = lock();
    for (const NodeId id : sweep_.sinks) {
      if (!is_by_row(id)) continue;
      const auto address = [&] { return row_address(id); };
      resolve(frame_, {id, row_, address}, staging_of(id));
      if (std::ranges::count(sweep_.prefetches, id) > 0) to_next_row_[id] = bytes_to_next_row(id);
    }
    // Folded axes go inside, so that their sums stay in registers.
    nest(1, false, [&] { fold_and_store(); });
    for (const NodeId id : sweep_.sinks) {
      if (is_by_row(id) && graph_.nodes[id].op == Op::store && staging_of(id) != nullptr) {
        commit(frame_, id, *staging_of(id));
      }
    }
    if (locked) frame_.call("tw_rt_unlock", frame_.b.getVoidTy(), {frame_.worker()});
  }

 private:
  [[nodiscard]] bool is_by_row(NodeId id) const {
    return is_access(graph_.nodes[id]) && reach_of(graph_, graph_.nodes[id]) == Reach::row;
  }

  [[nodiscard]] const Storage* staging_of(NodeId id) const {
    const auto found = step_.staging.find(id);
    return found == step_.staging.end() ? nullptr : &found->second;
  }

  Value* row_address(NodeId id) {
    return Evaluator(frame_).index(graph_.nodes[id].address, at_, {});
  }

  /// From an indirect row to the band's next, if its pages adjoin. It is only a hint if not.
  Value* bytes_to_next_row(NodeId id) {
    const Node& node = graph_.nodes[id];
    llvm::AllocaInst* bytes = frame_.variable(frame_.i64(0));
    Value* end = frame_.min(frame_.add(band_start_, std::get<Band>(step_.what).height),
                            frame_.index(sweep_.dims[0].length));
    Coordinates next = at_;
    next[0].first = frame_.add(row_, 1);
    frame_.when(frame_.both(frame_.b.CreateICmpSLT(next[0].first, end),
                            frame_.has_elements(sweep_.dims, 1)),
                [&] {
                  Value* address = Evaluator(frame_).index(node.address, next, {});
                  frame_.set(bytes,
                             frame_.sub(byte_offset(frame_, node, {{next[0].first}, address}),
                                        byte_offset(frame_, node, {{row_}, row_address(id)})));
                });
    return frame_.get(bytes);
  }

  bool lock() {
    for (const NodeId id : sweep_.sinks) {
      if (!graph_.nodes[id].atomic) continue;
      const IndexId key = frame_.program.lock_keys.at(id);
      llvm::AllocaInst* address = frame_.variable(frame_.i64(0));
      if (graph_.indices.mentions(key, AtomKind::address)) {
        frame_.when(frame_.has_elements(sweep_.dims, 1),
                    [&] { frame_.set(address, row_address(id)); });
      }
      frame_.at(id);
      frame_.call("tw_rt_lock", frame_.b.getVoidTy(),
                  {frame_.worker(), frame_.index(key, {{row_}, frame_.get(address)})});
      return true;
    }
    return false;
  }

  /// Loops over the folded axes from `axis` on, or over the others, but for the innermost.
  void nest(int axis, bool folded, Action inside) {
    if (axis == std::ssize(sweep_.dims)) return inside();
    const bool is_unrolled = sweep_.columns > 1 && axis == sweep_.axis + 1;
    if (axis == sweep_.axis || is_unrolled || (((sweep_.reduced >> axis) & 1U) != 0) != folded)
      return nest(axis + 1, folded, inside);
    if (sweep_.dims[axis].capacity == 1) {
      frame_.when(frame_.has_elements({sweep_.dims[axis]}),
                  [&] { nest(axis + 1, folded, inside); });
      return;
    }
    frame_.loop(frame_.index(sweep_.dims[axis].length), [&](Value* i) {
      at_[axis].first = i;
      nest(axis + 1, folded, inside);
    });
    at_[axis].first = frame_.i64(0);
  }

  void fold_and_store() {
    for (const NodeId id : sweep_.sinks) {
      if (folds_lanes(graph_, graph_.nodes[id]))
        sums_.try_emplace(id, frame_, graph_.nodes[id], sweep_.lanes);
    }
    nest(1, true, [&] { innermost(); });
    for (auto& [id, sum] : sums_) {
      frame_.at(id);
      store(frame_, storage_place(frame_, id), at_, {}, sum.total());
    }
  }

  void innermost() {
    if (sweep_.axis == 0 && row_ != nullptr) return body(Evaluator(frame_), at_, {});
    const Dim& dim = sweep_.dims[sweep_.axis];
    frame_.when(frame_.has_elements({dim}), [&] {
      Evaluator invariants(frame_);
      for (const NodeId id : sweep_.sinks) invariants.hoist(id, at_, sweep_.axis);
      loop_([&](Value* first, Lanes lanes) {
        frame_.band_start = band_start_;
        Coordinates at = at_;
        at[sweep_.axis] = {first, 1};
        if (lanes.count == sweep_.lanes * sweep_.unroll && lanes.mask == nullptr)
          fetch_ahead(at, lanes.count);
        body(invariants, at, lanes);
      });
      frame_.band_start = band_start_;
    });
  }

  void fetch_ahead(const Coordinates& at, int lanes) {
    for (const NodeId id : sweep_.prefetches) {
      const bool writes = graph_.nodes[id].op == Op::store;
      const Place place = access_place(frame_, id);
      Coordinates there = at;
      if (!writes) there[0].first = frame_.add(at[0].first, sweep_.rows_ahead);
      Value* pointer =
          frame_.offset(pointer_to(frame_, place, there), writes ? 0 : sweep_.bytes_ahead);
      if (const auto gap = to_next_row_.find(id); gap != to_next_row_.end()) {
        pointer = frame_.offset(pointer, gap->second);
      } else if (writes) {
        if (constant_of(is_streaming(frame_, id)).value_or(0) != 0) continue;
        // Fetching what is to be streamed would undo the point of streaming it.
        pointer = frame_.b.CreateSelect(is_streaming(frame_, id), frame_.worker(), pointer);
      }
      for (std::int64_t bytes = 0; bytes < std::int64_t{lanes} * size_of(place.type);
           bytes += cache_line) {
        prefetch(frame_, frame_.offset(pointer, bytes), writes);
      }
    }
  }

  void body(Evaluator evaluator, const Coordinates& at, Lanes lanes) {
    for (const NodeId id : sweep_.sinks) {
      const Node& node = graph_.nodes[id];
      if (sweep_.columns > 1) {
        evaluator.execute_columns(id, at, lanes, sweep_.axis + 1);
      } else if (sweep_.weaves(id)) {
        // It is worked out in its turn, and stored with the others.
        evaluator.value(node.operands[0], at, lanes);
      } else if (node.op == Op::store) {
        evaluator.execute_store(id, at, lanes);
      } else if (const auto sum = sums_.find(id); sum != sums_.end()) {
        Value* value = evaluator.value(node.operands[0], at, lanes);
        frame_.at(id);
        sum->second.add(value, lanes);
      } else if (folds_rows(graph_, node)) {
        evaluator.fold_row(id, at, lanes);
      } else {
        evaluator.produce(id, at, lanes);
      }
    }
    for (const std::vector<NodeId>& group : sweep_.woven) {
      std::vector<Strand> strands;
      strands.reserve(group.size());
      for (const NodeId id : group) {
        strands.push_back({access_place(frame_, id), at,
                           evaluator.value(graph_.nodes[id].operands[0], at, lanes)});
      }
      frame_.at(group[0]);
      store_woven(frame_, strands, lanes, frame_.b.getFalse());
    }
  }

  Frame& frame_;
  const Graph& graph_;
  const Step& step_;
  const Sweep& sweep_;
  Value* row_;
  LaneLoop loop_;
  Value* band_start_;
  Coordinates at_;
  std::map<NodeId, Accumulator> sums_;
  std::map<NodeId, Value*> to_next_row_;
};

/// Each stage sets itself up around those after it, and the last runs the loop for all.
void emit_stages(Frame& frame, const Step& step, llvm::ArrayRef<RowSweep> stages,
                 LaneBody earlier) {
  const RowSweep& stage = stages.front();
  frame.band_start = stage.band_start;
  SweepEmitter(frame, step, *stage.sweep, stage.row, [&](LaneBody own) {
    const auto both = [&](Value* first, Lanes lanes) {
      earlier(first, lanes);
      own(first, lanes);
    };
    if (stages.size() == 1) return run_lanes(frame, *stage.sweep, nullptr, both);
    emit_stages(frame, step, stages.drop_front(), both);
  }).run();
}

}  // namespace

void emit_sweep(Frame& frame, const Step& step, const Sweep& sweep, Value* row, Value* length) {
  SweepEmitter(frame, step, sweep, row, [&](LaneBody body) {
    run_lanes(frame, sweep, length, body);
  }).run();
}

void emit_in_one_loop(Frame& frame, const Step& step, llvm::ArrayRef<RowSweep> stages) {
  emit_stages(frame, step, stages, [](Value*, Lanes) {});
}

}  // namespace tilewright::detail
