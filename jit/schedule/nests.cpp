#include "jit/schedule/nests.hpp"

#include <algorithm>
#include <bit>

#include "jit/machine/tuning.hpp"
#include "jit/rewrite/access.hpp"
#include "jit/schedule/reads.hpp"

namespace tilewright::detail {
namespace {

using namespace tuning;

class Shaper {
 public:
  Shaper(const Schedule& schedule, Nest& nest, const Profile& profile, const Choice& choice,
         Company company)
      : machine_(schedule.options.machine),
        graph_(schedule.graph),
        contraction_(contraction_of(schedule, nest)),
        nest_(nest),
        profile_(profile),
        company_(company),
        direction_(choice.direction),
        vectors_(choice.vectors),
        folds_((direction_.axes() & nest.reduced) != 0),
        reads_panels_(std::ranges::any_of(profile.traffic, [&](const Traffic& traffic) {
          return schedule.reads_panels.contains(traffic.node);
        })) {}

  void run() {
    const bool in_group = company_ == Company::shares_lanes;
    nest_.cost = 0;
    for (const auto& [varies, cost] : profile_.work)
      nest_.cost += (varies & direction_.axes()) != 0 ? cost : 0;
    for (const Traffic& traffic : profile_.traffic) {
      const Movement movement = movement_of(machine_, profile_, traffic, direction_);
      const bool is_slow = traffic.is_guarded || movement.kind > Movement::dense;
      if (is_slow) nest_.cost += scattered_cost;
      if (movement.neighbour != none && !(in_group && traffic.is_local))
        beside_[movement.neighbour] =
            std::max(beside_[movement.neighbour], piece_bytes / traffic.bytes);
      if (traffic.run > 1 && movement.kind > Movement::dense)
        shared_shuffles_ =
            std::max(shared_shuffles_, traffic.run == 3 ? profile_.widest / traffic.bytes : 1);
      moves_singly_ = moves_singly_ || traffic.is_guarded || movement.kind == Movement::one_by_one;
    }
    if (contraction_ != nullptr && contraction_->is_blocked) beside_.clear();
    order_loops();
    if (direction_.axis == none) {
      if (nest_.loops.size() > 1 && nest_.period == 1 && !profile_.needs_order &&
          capacity(nest_.loops.back()) <= most_shuffled_step)
        unroll_inside(std::span(nest_.loops).last(1));
      return;
    }
    const auto own = std::ranges::find(nest_.loops, direction_.axis, &NestLoop::axis);
    const bool is_unrolled = nest_.period == 1 && unroll_inside({own + 1, nest_.loops.end()});
    if (in_group) {
      nest_.loops.erase(own);
      return;
    }
    // Sums down narrow rows go together, so that each row is read once.
    if (folds_ && own != nest_.loops.begin() && beside_.contains(own[-1].axis) &&
        capacity(own[-1]) <= most_shuffled_step && has_axis(profile_.fixed, own[-1].axis))
      own[-1].shape.copies = static_cast<int>(capacity(own[-1]));
    own->shape = {vectors_.lanes, vectors_.lanes, vectors_.period, 1,
                  vectors_.masks ? Tail::masked : Tail::separate};
    own->shape.has_borders = profile_.has_borders && direction_.joined == 1;
    if (!block_registers(*own) && !take_whole_row(*own) && !share_loads(*own))
      widen(*own, is_unrolled);
  }

 private:
  [[nodiscard]] std::int64_t capacity(const NestLoop& loop) const {
    std::int64_t count = 1;
    for (int i = 0; i < loop.joined; ++i) count *= nest_.dims[loop.axis + i].capacity;
    return count;
  }

  /// Reductions and scans go inside, so that their state stays in registers. So do axes that give
  /// the lanes their neighbours in memory.
  void order_loops() {
    nest_.loops.clear();
    for (int axis = 0; axis < std::ssize(nest_.dims); ++axis) {
      if (axis == direction_.axis) {
        nest_.loops.push_back({axis, direction_.joined, {}});
      } else if (nest_.dims[axis].capacity > 1 && !has_axis(direction_.axes(), axis)) {
        nest_.loops.push_back({axis, 1, {}});
      }
    }
    std::ranges::stable_sort(nest_.loops, {}, [&](const NestLoop& loop) {
      const bool is_inner = has_axis(nest_.reduced | nest_.sequential, loop.axis);
      return std::pair(is_inner, folds_ ? loop.axis == direction_.axis
                                        : !is_inner && beside_.contains(loop.axis));
    });
  }

  /// Whether some loop had to be unrolled to give lanes their neighbours.
  bool unroll_inside(std::span<NestLoop> loops) {
    std::int64_t room = most_unrolled;
    bool has_neighbours = false;
    for (auto loop = loops.rbegin(); loop != loops.rend(); ++loop) {
      // Copies of an outer loop would take their turns inside the inner one.
      if (has_axis(nest_.sequential, loop->axis) && loop != loops.rbegin()) continue;
      const std::int64_t count = capacity(*loop);
      const bool is_beside = beside_.contains(loop->axis);
      if (has_axis(profile_.fixed, loop->axis) && count <= room &&
          (is_beside || count * nest_.cost <= most_unrolled_cost)) {
        loop->shape.copies = static_cast<int>(count);
      } else if (is_beside) {
        loop->shape.copies = beside_.at(loop->axis);
      }
      room /= loop->shape.copies;
      unrolled_ *= loop->shape.copies;
      has_neighbours = has_neighbours || is_beside;
    }
    return has_neighbours;
  }

  /// Whether the rows that lanes lie in probably fall into one set of the first-level cache, which
  /// then holds those of one register but not of two.
  [[nodiscard]] bool rows_collide() const {
    // Half a line of a tensor at a time would cost more than the collisions do.
    if (in_hbm(graph_, graph_.nodes[nest_.outputs[0]])) return false;
    return std::ranges::any_of(profile_.traffic, [&](const Traffic& traffic) {
      const Movement movement = movement_of(machine_, profile_, traffic, direction_);
      const Node& node = graph_.nodes[traffic.node];
      if (movement.kind != Movement::transposed || !in_hbm(graph_, node)) return false;
      const Dims& dims = graph_.buffers[buffer_of(graph_, node)].dims;
      const std::int64_t row = graph_.indices.as_constant(dims.back().length).value_or(1);
      return row * traffic.bytes % colliding_bytes == 0;
    });
  }

  /// Each vector of sums down the columns is one chain of additions, so a short row's go together.
  bool take_whole_row(NestLoop& own) const {
    const NestLoop& last = nest_.loops.back();
    const std::int64_t vectors = ceil_div(capacity(own), vectors_.lanes);
    if (folds_ || !has_axis(nest_.reduced, last.axis) || last.shape.copies > 1 || own.joined > 1 ||
        !has_axis(profile_.fixed, own.axis) || !vectors_.masks || moves_singly_ ||
        profile_.has_borders || vectors * profile_.reductions > sums_in_flight ||
        vectors * nest_.cost > most_unrolled_cost)
      return false;
    own.shape.copies = static_cast<int>(vectors);
    own.shape.tail = Tail::jammed;
    return true;
  }

  /// Gives a stencil several positions of the loop outside its lanes at once.
  bool share_loads(NestLoop& own) {
    const auto results = std::ranges::count_if(
        nest_.outputs, [&](NodeId id) { return graph_.nodes[id].op == Op::store; });
    if (&own != &nest_.loops.back() || nest_.loops.size() < 2 || own.joined > 1 ||
        company_ != Company::alone || moves_singly_ || (nest_.reduced | nest_.sequential) != 0 ||
        profile_.needs_order || profile_.loads < least_stencil || nest_.cost > 2 * profile_.loads ||
        results > 1)
      return false;
    NestLoop& outer = nest_.loops.end()[-2];
    const bool has_plain_lanes = !has_axis(profile_.bordered, own.axis);
    // The masks of a short loop that is written out are constants, so it needs no borders.
    const bool takes_all =
        has_plain_lanes && has_axis(profile_.fixed, outer.axis) &&
        writes_out_stencil(machine_, capacity(outer), profile_.new_loads[outer.axis]);
    const std::int64_t rows =
        std::min(takes_all ? INT64_MAX : stencil_rows(machine_), capacity(outer));
    const auto shared =
        static_cast<double>(profile_.loads + ((rows - 1) * profile_.new_loads[outer.axis]));
    if (shared > clearly_cheaper * clearly_cheaper * static_cast<double>(rows * profile_.loads))
      return false;
    outer.shape.copies = static_cast<int>(rows);
    outer.shape.interleaved = true;
    if (!has_plain_lanes) return true;
    outer.shape.has_borders = std::exchange(own.shape.has_borders, false) && !takes_all;
    // Taps that lie beside one another along the lanes already reach into a second line.
    if (profile_.new_loads[own.axis] == profile_.loads && capacity(own) >= 2L * own.shape.lanes)
      own.shape.lanes *= stencil_vectors(machine_, rows, profile_.new_loads[outer.axis]);
    return true;
  }

  /// Several registers at once hide latency.
  void widen(NestLoop& loop, bool has_neighbours) const {
    int registers = registers_at_once(nest_.cost * unrolled_);
    // Without mask registers, wide vectors of bools are packed and unpacked at a loss.
    if (moves_singly_ || vectors_.period > 1 || (profile_.combines_bools && !machine_.masked_bytes))
      registers = 1;
    // Each value that is kept for later outputs holds its registers until they have read it. Beside
    // a long function, spilling those costs less than waiting would.
    const auto kept = std::ranges::count_if(
        nest_.outputs, [&](NodeId id) { return graph_.nodes[id].op == Op::map; });
    while (!profile_.has_long_chain && registers > 1 &&
           registers * (kept + 2) > machine_.vector_registers)
      registers /= 2;
    // So does each load that a stencil uses more than once.
    if (!profile_.has_long_chain && (kept > 1 || nest_.cost > 2 * profile_.loads) &&
        profile_.loads >= least_stencil)
      registers = std::min(registers, 2);
    // A loop that goes down columns should take a whole cache line of each.
    const bool goes_down = std::ranges::any_of(beside_, [&](const auto& entry) {
      return nest_.dims[entry.first].capacity > most_unrolled;
    });
    if (shared_shuffles_ > 0 && !profile_.has_long_chain)
      registers = std::min(registers, shared_shuffles_);
    if (has_neighbours && (goes_down || !profile_.has_long_chain))
      registers =
          goes_down && !rows_collide() ? std::max<int>(cache_line / machine_.vector_bytes, 1) : 1;
    const std::int64_t count = capacity(loop);
    while (registers > 1 && count % (std::int64_t{vectors_.lanes} * registers) * 8 > count)
      registers /= 2;
    loop.shape.lanes *= registers;
    // Two trips of one register are not worth a loop.
    if (registers == 1 && count == 2L * loop.shape.lanes && has_axis(profile_.fixed, loop.axis) &&
        !folds_ && nest_.sequential == 0 && loop.shape.copies == 1 && !moves_singly_ &&
        !profile_.has_borders && !profile_.needs_order &&
        2 * nest_.cost * unrolled_ <= most_unrolled_cost)
      loop.shape.copies = 2;
  }

  /// Whether the loop's copies could share a vector that each would otherwise load.
  [[nodiscard]] bool shares_vectors(const NestLoop& loop) const {
    return !has_axis(nest_.reduced, loop.axis) && loop.axis != direction_.axis &&
           std::ranges::any_of(profile_.traffic, [&](const Traffic& traffic) {
             return !traffic.in_epilogue && (traffic.varies & direction_.axes()) != 0 &&
                    !has_axis(traffic.varies, loop.axis);
           });
  }

  void jam(NestLoop& loop, std::int64_t most) const {
    const std::int64_t length =
        graph_.indices.as_constant(nest_.dims[loop.axis].length).value_or(0);
    if (most == block_rows) most = rows_in_block(length);
    loop.shape.copies = static_cast<int>(std::min(capacity(loop), most));
    loop.shape.tail = Tail::clamped;
    if ((round_up(length, loop.shape.copies) - length) * worthwhile_last_block <= length) return;
    loop.shape.tail = Tail::separate;
    loop.shape.tail_copies = static_cast<int>(length % loop.shape.copies);
  }

  /// A decoder needs the registers itself, and each copy of it takes long to compile. But a single
  /// row should take whole cache lines of a panel, and more than one chain of additions.
  [[nodiscard]] int decoded_vectors(int sums, bool is_scaled) const {
    const int in_line = static_cast<int>(cache_line / machine_.vector_bytes);
    if (!is_scaled) return nest_.period > 4 ? 1 : std::max(sums_in_flight / 2 / sums, 1);
    return sums == 2 && reads_panels_ ? in_line : 1;
  }

  [[nodiscard]] bool is_blocked() const {
    return contraction_ != nullptr && contraction_->is_blocked;
  }

  [[nodiscard]] bool is_cheap_reduction(bool shares) const {
    int step_cost = 0;
    for (const auto& [varies, one] : profile_.work)
      step_cost += (varies & nest_.reduced) != 0 ? one : 0;
    return profile_.reductions == std::ssize(nest_.outputs) && nest_.sequential == 0 &&
           beside_.empty() && !moves_singly_ && direction_.joined <= 1 &&
           (contraction_ != nullptr || (shares && step_cost <= cheap_step));
  }

  /// Gives a cheap reduction a block of accumulators, whose rows and columns share their operands.
  bool block_registers(NestLoop& own) {
    std::vector<NestLoop*> sharing;
    for (NestLoop& loop : nest_.loops) {
      if (shares_vectors(loop) && loop.shape.copies == 1) sharing.push_back(&loop);
    }
    if (is_blocked()) {
      own.shape.has_borders = false;
    } else if (!is_cheap_reduction(!sharing.empty())) {
      return false;
    }
    if (!folds_) {
      shape_block(own, sharing.empty() ? nullptr : sharing.back());
      return true;
    }
    std::int64_t room = std::max(sums_in_flight / profile_.reductions, 1);
    for (NestLoop* loop : sharing) {
      jam(*loop, sharing.size() > 1 ? std::min<std::int64_t>(room, few_rows) : room);
      room /= loop->shape.copies;
    }
    return !sharing.empty();
  }

  /// `down` is the loop over the block's rows, if it has more than one.
  void shape_block(NestLoop& own, NestLoop* down) {
    // A scaled product has the integer sum of the block at hand too. Its float sums are touched so
    // seldom that they can wait in memory.
    const bool is_scaled = graph_.nodes[nest_.outputs[0]].is_scaled();
    const int each = is_scaled ? 2 : profile_.reductions;
    const bool decodes = is_blocked() && contraction_->is_decoded && nest_.period > 1 &&
                         nest_.dims[0].capacity <= few_rows;
    // Three vectors go together, with fewer rows if need be, since the last would be slow alone.
    const bool takes_three =
        is_blocked() && nest_.period == 1 && capacity(own) == 3L * vectors_.lanes;
    // So do all the rows of one vector, if they fit.
    const bool takes_column =
        down != nullptr && capacity(own) <= vectors_.lanes && capacity(*down) <= 2L * block_rows;
    const int most_rows =
        takes_column ? 2 * block_rows
                     : std::min(block_rows, takes_three ? block_rows * block_vectors(machine_) / 3
                                                        : block_rows);
    if (down != nullptr)
      jam(*down, decodes || is_scaled ? few_rows : std::max(most_rows / each, 1));
    const int rows = down != nullptr ? down->shape.copies : 1;
    // Fewer rows leave registers for more columns, which keeps enough sums in flight.
    const int sums = rows * each;
    const int most =
        decodes
            ? decoded_vectors(sums, is_scaled)
            : std::min(block_vectors(machine_) * (sums == 1 ? 4 : std::max(block_rows / sums, 1)),
                       sums_in_flight);
    const auto whole =
        static_cast<unsigned>(std::clamp<std::int64_t>(capacity(own) / vectors_.lanes, 1, most));
    own.shape.copies = takes_three ? 3 : static_cast<int>(std::bit_floor(whole));
    // A ragged last vector joins the others, if all of them fit.
    if (const std::int64_t all = ceil_div(capacity(own), vectors_.lanes);
        all > whole && all <= most && nest_.period == 1 && vectors_.masks &&
        has_axis(profile_.fixed, own.axis) && !own.shape.has_borders &&
        (contraction_ == nullptr || !contraction_->streams)) {
      own.shape.copies = static_cast<int>(all);
      own.shape.tail = Tail::jammed;
    } else if (is_blocked() && nest_.period == 1 && has_axis(profile_.fixed, own.axis)) {
      // Vectors that are left over would wait for their own sums, if they went one by one.
      own.shape.tail_copies = std::max<int>(capacity(own) / vectors_.lanes % own.shape.copies, 1);
    }
    // Sums of 16 bits on their way to 32 would need twice the registers, if all rows had them.
    if (is_scaled && !decodes && contraction_->product.widens != nullptr) {
      const Scaling steps = graph_.nodes[nest_.outputs[0]].scaling();
      nest_.holds_block =
          std::min(steps.of_a, steps.of_b) * own.shape.copies <= machine_.vector_registers / 2;
    }
    if (has_axis(nest_.reduced, nest_.loops.back().axis) && nest_.period == 1)
      shape_steps(own, nest_.loops.back(), rows, sums);
  }

  /// Of the loop along a block's terms.
  void shape_steps(NestLoop& own, NestLoop& step, int rows, int sums) {
    if (contraction_ != nullptr && contraction_->streams) {
      // Taking a row's cache line at once leaves room for more lines to be on their way.
      own.shape.copies = rows == 1 ? std::max<int>(cache_line / machine_.vector_bytes, 1) : 1;
      nest_.reduced_block = step.shape.copies = rows_side_by_side(rows);
      return;
    }
    const int accumulators = sums * own.shape.copies;
    if (step.shape.copies * accumulators > most_unrolled_cost || step.shape.copies == 1)
      step.shape.copies = steps_in_trip(accumulators);
    step.shape.has_borders = is_blocked() && has_axis(profile_.bordered, step.axis);
    step.shape.fenced = accumulators > sums_in_flight;
  }

  const Machine& machine_;
  const Graph& graph_;
  const Contraction* contraction_;
  Nest& nest_;
  const Profile& profile_;
  Company company_;
  Direction direction_;
  Vectors vectors_;
  bool folds_;
  bool reads_panels_;
  std::map<int, int>
      beside_;  ///< Axes that give lanes their neighbours, and how many fill a piece.
  bool moves_singly_ = false;
  /// If not zero, several accesses are shuffled together, and so many registers' lanes fill them.
  int shared_shuffles_ = 0;
  int unrolled_ = 1;
};

}  // namespace

std::int64_t row_length(const Nest& nest) {
  return element_count(nest.dims) / std::max<std::int64_t>(nest.dims[0].capacity, 1);
}

bool is_wide(const Nest& nest) { return nest.vector_loop() != nullptr && row_length(nest) > 1; }

bool is_alike(const Dims& a, const Dims& b) {
  return std::ranges::equal(a, b, [](const Dim& one, const Dim& other) {
    return one == other || (std::min(one.capacity, other.capacity) > short_row / 2 &&
                            std::abs(one.capacity - other.capacity) < most_buffered_lines);
  });
}

const Contraction* contraction_of(const Schedule& schedule, const Nest& nest) {
  const auto found = schedule.contractions.find(nest.outputs[0]);
  return found == schedule.contractions.end() ? nullptr : &found->second;
}

void shape_loops(const Schedule& schedule, Nest& nest, const Profile& profile, const Choice& choice,
                 Company company) {
  Shaper(schedule, nest, profile, choice, company).run();
}

}  // namespace tilewright::detail
