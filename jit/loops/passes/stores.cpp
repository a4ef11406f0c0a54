#include <algorithm>
#include <bit>
#include <numeric>

#include "jit/loops/passes/lane_moves.hpp"
#include "jit/loops/passes/passes.hpp"
#include "jit/machine/tuning.hpp"

namespace tilewright::detail::loops {
namespace {

/// A part of a store, and what it stores.
struct Column {
  Part part;
  VarId value = none;
  const Statement* origin = nullptr;
};

/// Rewrites stores that follow one another. The schedule puts two that overlap in one nest only if
/// they have one address, so only those must keep their order.
class StoreShuffler {
 public:
  StoreShuffler(Builder& builder, const std::map<VarId, IndexId>& leading)
      : b_(builder), program_(builder.program), leading_(leading) {}

  void run(std::span<const Statement> stores) {
    for (const Statement& statement : stores) {
      b_.where = statement.where;
      const Store& store = *statement.as<Store>();
      if (store_leading_lanes(statement)) continue;
      const bool is_spread =
          store.lanes > 1 && store.cursor == none && !program_.is_dense(store.to.offset);
      const std::vector<Part> parts =
          is_spread ? parts_of(program_, store.to, store.lanes, program_[store.value].type)
                    : std::vector<Part>();
      if (is_spread && parts.empty() && store_in_two_runs(statement)) continue;
      const auto is_dense = [&](const Part& part) {
        return part.stride == program_.constant(1).id;
      };
      if (parts.empty() || store.is_volatile ||
          (store.mask != none && !std::ranges::all_of(parts, is_dense))) {
        if (is_spread) {
          flush();
          remark_on_gather(program_, store.to.pointer, true,
                           program_.facts(store.to.offset).has_data, b_.where);
        }
        b_.add(statement);
        continue;
      }
      for (int first = 0; const Part& part : parts) {
        const Column column{part, with_lanes(b_.part(store.value, first, part.lanes), part.lanes),
                            &statement};
        if (is_dense(part)) {
          add(column, part.run(program_, part.start, part.lanes), column.value,
              b_.part(store.mask, first, part.lanes));
        } else {
          waiting_.push_back(column);
        }
        first += part.lanes;
      }
    }
    flush();
  }

 private:
  /// Without mask registers, a masked store is many times slower than two short ones.
  bool store_leading_lanes(const Statement& statement) {
    const Store& store = *statement.as<Store>();
    const auto live = leading_.contains(store.mask)
                          ? program_.integer(leading_.at(store.mask)).constant()
                          : std::nullopt;
    // What an arena holds is loaded again soon, or becomes a register, and both want whole vectors.
    if (!live || store.is_volatile || program_[store.to.pointer].in_arena ||
        program_.options.machine.masked_bytes || !program_.is_dense(store.to.offset))
      return false;
    const auto count = static_cast<int>(std::min<std::int64_t>(*live, store.lanes));
    const Integer first = program_.at_lane(store.to.offset, program_.constant(0));
    const VarId value = with_lanes(store.value, store.lanes);
    for (int done = 0; done < count;) {
      const auto lanes = static_cast<int>(std::bit_floor<unsigned>(count - done));
      b_.add(Store{.to = {store.to.pointer, first + program_.lane(lanes) + done},
                   .value = b_.part(value, done, lanes),
                   .lanes = lanes});
      done += lanes;
    }
    return true;
  }

  /// A vector that may cross from one panel to the next, or one row of a reshape, is two runs.
  bool store_in_two_runs(const Statement& statement) {
    const Store& store = *statement.as<Store>();
    const Integer offset = program_.integer(store.to.offset);
    const std::optional<Integer> in_first = lanes_in_first_run(offset, store.lanes);
    if (!in_first || store.is_volatile ||
        !program_.options.machine.has_masked_moves(size_of(program_[store.to.pointer].type)))
      return false;
    flush();
    const Integer lane = program_.lane(store.lanes);
    const VarId lanes = b_.from_index("", DType::i32, lane);
    const VarId count = b_.from_index("", DType::i32, min(*in_first, store.lanes));
    const auto add_run = [&](int through, VarId mask) {
      const Integer start = program_.at_lane(offset, program_.constant(through)) - through;
      b_.add(Store{{store.to.pointer, start + lane},
                   store.value,
                   b_.both_masks(store.mask, mask),
                   store.lanes});
    };
    add_run(0, b_.apply(Fn::less, DType::boolean, {lanes, count}));
    b_.when({less(*in_first, store.lanes)}, [&] {
      add_run(store.lanes - 1, b_.apply(Fn::less_equal, DType::boolean, {count, lanes}));
    });
    return true;
  }

  VarId with_lanes(VarId value, int lanes) {
    return program_[value].lanes == lanes ? value : b_.shuffle({value}, std::vector<int>(lanes));
  }

  void add(const Column& column, Address address, VarId value, VarId mask = none) {
    const Store& origin = *column.origin->as<Store>();
    b_.add(Statement{Store{.to = address,
                           .value = value,
                           .mask = mask,
                           .lanes = program_[value].lanes,
                           .may_stream = origin.may_stream},
                     column.origin->where});
  }

  void flush() {
    // Parts of one store stay in order, unless their starts show that they do not meet.
    while (!waiting_.empty()) {
      const auto family = waiting_[0].part.family();
      const auto others = std::ranges::stable_partition(
          waiting_, [&](const Column& column) { return column.part.family() == family; });
      std::vector<Column> columns(waiting_.begin(), others.begin());
      waiting_.erase(waiting_.begin(), others.begin());
      if (!move_together(columns))
        std::ranges::for_each(columns, [&](const Column& column) { move_alone(column); });
    }
  }

  /// Succeeds if each column has enough neighbours.
  bool move_together(std::vector<Column> columns) {
    const Part first = columns[0].part;
    const std::int64_t piece = piece_bytes / size_of(program_[first.pointer].type);
    const std::int64_t stride =
        first.stride == none || first.offsets.empty() ? INT64_MAX : first.offsets[1];
    const bool fills_gaps = stride <= tuning::most_shuffled_step;
    const std::int64_t count = fills_gaps ? stride : piece;
    if (first.stride == none || stride < 2 || (!fills_gaps && first.lanes < piece)) return false;
    std::ranges::stable_sort(columns, {}, [](const Column& column) { return column.part.start; });
    const auto adjoins = [&](std::int64_t i) {
      return i + count <= std::ssize(columns) &&
             columns[i + count - 1].part.start - columns[i].part.start == count - 1;
    };
    if (std::ranges::adjacent_find(columns, {}, [](const Column& c) { return c.part.start; }) !=
        columns.end())
      return false;
    std::vector<std::int64_t> groups;
    for (std::int64_t i = 0; i < std::ssize(columns); i = groups.back() + count) {
      // The last few of a row go with some that have been stored already.
      std::int64_t from = i;
      while (!fills_gaps && from > std::max<std::int64_t>(i + 1 - count, 0) && !adjoins(from))
        --from;
      if (!adjoins(from)) return false;
      groups.push_back(from);
    }
    for (const std::int64_t from : groups) {
      const std::span group = std::span(columns).subspan(from, count);
      fills_gaps ? interleave(group) : transpose(group);
    }
    return true;
  }

  std::vector<VarId> interleaved(std::span<const Column> group, int piece) {
    std::vector<VarId> values;
    for (const Column& column : group) values.push_back(column.value);
    return interleave_pieces(b_, values, piece);
  }

  void interleave(std::span<const Column> group) {
    const Part& part = group[0].part;
    const int piece = piece_of(program_, part);
    std::vector<VarId> pieces;
    const std::vector<VarId> vectors = interleaved(group, piece);
    for (int lane = 0; lane < part.lanes; lane += piece) {
      for (const VarId vector : vectors) pieces.push_back(b_.part(vector, lane, piece));
    }
    const int joined = part.lanes / piece;
    for (auto first = pieces.begin(); first != pieces.end(); first += joined) {
      add(group[0], part.run(program_, part.start + ((first - pieces.begin()) * piece), part.lanes),
          b_.concatenate({first, first + joined}));
    }
  }

  void transpose(std::span<const Column> group) {
    const Part& part = group[0].part;
    const auto piece = static_cast<int>(group.size());
    const std::vector<VarId> vectors = interleaved(group, piece);
    for (int lane = 0; lane < part.lanes; ++lane) {
      add(group[0], part.run_at_lane(program_, lane, part.start, piece),
          b_.part(vectors[lane % piece], lane / piece * piece, piece));
      b_.body().back().as<Store>()->may_stream = none;
    }
  }

  void move_alone(const Column& column) {
    const Part& part = column.part;
    if (part.stride == program_.constant(-1).id) {
      std::vector<int> backwards(part.lanes);
      std::iota(backwards.rbegin(), backwards.rend(), 0);
      return add(column, part.run(program_, part.start + 1 - part.lanes, part.lanes),
                 b_.shuffle({column.value}, backwards));
    }
    remark_on_gather(program_, part.pointer, true, false, column.origin->where);
    for (int lane = 0; lane < part.lanes; ++lane)
      add(column, part.run_at_lane(program_, lane, part.start, 1), b_.part(column.value, lane, 1));
  }

  Builder& b_;
  Program& program_;
  const std::map<VarId, IndexId>& leading_;
  std::vector<Column> waiting_;
};

}  // namespace

void shuffle_stores(Program& program) {
  const std::map<VarId, IndexId> leading = leading_masks(program);
  for_each_body(program.body, [&](Body& body, bool is_rare) {
    const std::size_t remarks = program.remarks.size();
    rebuild(program, body, [&](Builder& builder) {
      for (auto first = body.begin(); first != body.end();) {
        const auto last = std::find_if_not(first, body.end(), [&](const Statement& statement) {
          const auto* store = statement.as<Store>();
          return store != nullptr && store->nest == first->as<Store>()->nest;
        });
        if (first == last) {
          builder.add(std::move(*first++));
          continue;
        }
        StoreShuffler(builder, leading).run({first, last});
        first = last;
      }
    });
    if (is_rare) program.remarks.resize(remarks);
  });
}

}  // namespace tilewright::detail::loops
