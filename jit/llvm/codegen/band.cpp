// The loops over a band's rows.

#include "jit/llvm/codegen/places.hpp"
#include "jit/llvm/codegen/steps.hpp"
#include "jit/lower/access.hpp"
#include "jit/lower/reads.hpp"

namespace tilewright::detail {
namespace {

class BandEmitter {
 public:
  BandEmitter(Frame& frame, const Step& step, const Band& band)
      : frame_(frame),
        b_(frame.b),
        step_(step),
        band_(band),
        rows_(frame.index(band.rows.length)) {}

  void run() {
    if (band_.across) {
      for (const auto& item : band_.items)
        emit_sweep(frame_, step_, std::get<Sweep>(item), nullptr);
    } else if (band_.joins_rows) {
      joined(std::get<Sweep>(band_.items[0]));
    } else if (band_.stages > 0) {
      frame_.loop(frame_.add(rows_, band_.stages - 1), [&](Value* trip) { staggered(trip); });
    } else if (band_.rows.capacity <= band_.height) {
      frame_.when(frame_.has_elements({band_.rows}), [&] { some_rows(frame_.i64(0)); });
    } else {
      frame_.loop(frame_.i64(0), rows_, band_.height, [&](Value* first) { some_rows(first); });
    }
    frame_.band_start = nullptr;
  }

 private:
  void joined(const Sweep& sweep) {
    Value* length = frame_.index(sweep.dims[1].length);
    Value* adjoin = b_.CreateICmpSGT(rows_, frame_.i64(0));
    for (const auto& [id, staging] : step_.staging) {
      if (element_count(frame_.graph.nodes[id].dims) == 1) continue;
      const Place place = access_place(frame_, id);
      adjoin = frame_.both(
          adjoin, b_.CreateICmpEQ(place.steps[0], frame_.mul(length, size_of(place.type))));
    }
    Value* whole = b_.CreateSelect(adjoin, frame_.mul(rows_, length), length);
    frame_.loop(b_.CreateSelect(adjoin, frame_.i64(1), rows_),
                [&](Value* row) { emit_sweep(frame_, step_, sweep, row, whole); });
  }

  void some_rows(Value* first) {
    frame_.band_start = band_.height > 1 ? first : nullptr;
    Value* end = band_.height == 1 ? nullptr : frame_.min(frame_.add(first, band_.height), rows_);
    for (const auto& item : band_.items) {
      if (const auto* matmul = std::get_if<Matmul>(&item)) {
        emit_matmul(frame_, *matmul, first);
        continue;
      }
      const auto sweep = [&](Value* row) { emit_sweep(frame_, step_, std::get<Sweep>(item), row); };
      band_.height == 1 ? sweep(first) : frame_.loop(first, end, 1, sweep);
    }
  }

  /// Stage s is at row `trip` - s. The other sweeps keep up with the stage before them.
  void staggered(Value* trip) {
    std::vector<RowSweep> stages;
    std::vector<RowSweep> later;
    for (const auto& item : band_.items) {
      const auto& sweep = std::get<Sweep>(item);
      const std::int64_t stage = std::ssize(stages) - (sweep.is_stage ? 0 : 1);
      Value* row = frame_.add(trip, -std::max<std::int64_t>(stage, 0));
      const RowSweep at_row{&sweep, row, frame_.round_down(row, band_.height)};
      if (stage < 0) {
        alone(at_row);
      } else {
        (sweep.is_stage ? stages : later).push_back(at_row);
      }
    }
    // Later stages are set up inside the first one's test for an empty row.
    Value* all_live = frame_.both(lives(stages.front().row), lives(stages.back().row));
    frame_.when(
        frame_.both(all_live, frame_.has_elements(stages.front().sweep->dims, 1)),
        [&] { emit_in_one_loop(frame_, step_, stages); },
        [&] {
          for (const RowSweep& stage : stages) alone(stage);
        });
    for (const RowSweep& sweep : later) alone(sweep);
  }

  Value* lives(Value* row) { return b_.CreateICmpULT(row, rows_); }

  void alone(const RowSweep& at_row) {
    frame_.band_start = at_row.band_start;
    frame_.when(lives(at_row.row), [&] { emit_sweep(frame_, step_, *at_row.sweep, at_row.row); });
  }

  Frame& frame_;
  llvm::IRBuilder<>& b_;
  const Step& step_;
  const Band& band_;
  Value* rows_;
};

}  // namespace

void emit_band(Frame& frame, const Step& step, const Band& band) {
  frame.at(sinks_of(step)[0]);
  BandEmitter(frame, step, band).run();
}

}  // namespace tilewright::detail
