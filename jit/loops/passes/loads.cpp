#include <algorithm>
#include <bit>

#include "jit/loops/passes/lane_moves.hpp"
#include "jit/loops/passes/passes.hpp"
#include "jit/loops/passes/word_loads.hpp"
#include "jit/machine/tuning.hpp"

namespace tilewright::detail::loops {
namespace {

/// Elements that may all be read, since the first and the last are. Both ends count.
using Stretch = std::pair<std::int64_t, std::int64_t>;

/// The one of these that holds `inner`, once those that come within `gap` of each other are joined.
Stretch joined_around(const std::set<Stretch>& all, Stretch inner, int gap) {
  Stretch joined = *all.begin();
  for (const Stretch& next : all) {
    if (next.first <= joined.second + gap) {
      joined.second = std::max(joined.second, next.second);
    } else if (next.first > inner.first) {
      break;
    } else {
      joined = next;
    }
  }
  return joined;
}

Stretch stretch_of(const Part& part) {
  const auto [low, high] = std::ranges::minmax(part.offsets);
  return {part.start + low, part.start + high};
}

/// Rewrites statements that all run if one does, and between which memory does not change.
class LoadShuffler {
 public:
  explicit LoadShuffler(Builder& builder)
      : b_(builder), program_(builder.program), words_(builder) {}

  void run(std::span<Statement> statements) {
    std::vector<std::vector<Part>> parts(statements.size());
    const bool has_work =
        std::ranges::any_of(statements, [&](const Statement& s) { return is_spread(s); });
    for (std::size_t i = 0; has_work && i < statements.size(); ++i) {
      const auto* load = statements[i].computes<Load>();
      const int lanes = load == nullptr ? 1 : program_[defined_by(statements[i])].lanes;
      if (lanes == 1) continue;
      parts[i] = parts_of(program_, load->from, lanes, program_[defined_by(statements[i])].type);
      for (const Part& part : parts[i]) {
        if (load->mask != none) continue;
        words_.note(part);
        if (is_wide(part)) continue;
        starts_[part.family()].emplace(part.start, part.start);
        if (!part.offsets.empty()) read_[{part.pointer, part.base}].insert(stretch_of(part));
      }
    }
    for (std::size_t i = 0; i < statements.size(); ++i) {
      b_.where = statements[i].where;
      if (has_work && is_spread(statements[i])) {
        replace(statements[i], parts[i]);
      } else {
        b_.add(std::move(statements[i]));
      }
    }
  }

 private:
  [[nodiscard]] bool is_spread(const Statement& statement) const {
    const auto* load = statement.computes<Load>();
    return load != nullptr && program_[defined_by(statement)].lanes > 1 &&
           !program_.is_dense(load->from.offset, program_.width_of(*load, defined_by(statement)));
  }

  [[nodiscard]] bool is_wide(const Part& part) const {
    return part.type != program_[part.pointer].type;
  }

  void replace(Statement& statement, const std::vector<Part>& parts) {
    const Load load = *statement.computes<Load>();
    std::vector<VarId> values;
    for (const Part& part : parts) {
      if (load.is_volatile) break;
      const int first = static_cast<int>(values.size()) * part.lanes;
      const VarId value =
          load.mask == none ? whole(part) : masked(part, b_.part(load.mask, first, part.lanes));
      if (value != none) values.push_back(value);
    }
    if (parts.empty() || values.size() < parts.size()) {
      remark_on_gather(program_, load.from.pointer, false,
                       program_.facts(load.from.offset).has_data, b_.where);
      b_.add(std::move(statement));
      return;
    }
    const VarId value = b_.concatenate(values);
    b_.add(Let{defined_by(statement), Apply{Fn::bitcast}, {value}});
  }

  VarId load(Address address, int lanes, VarId mask = none) {
    return b_.let("", program_[address.pointer].type, lanes, Load{address, mask});
  }

  VarId whole(const Part& part) {
    if (is_wide(part)) return words_.load(part);
    if (program_.constant(1).id == part.stride)
      return load(part.run(program_, part.start, part.lanes), part.lanes);
    const int piece = piece_bytes / size_of(program_[part.pointer].type);
    // A piece that holds one lane at most is better transposed than shuffled, if it can be.
    const bool is_far =
        part.offsets.empty() || (piece_of(program_, part) == piece && part.offsets[1] >= piece);
    VarId value = is_far ? transposed(part, piece) : none;
    if (value == none) value = words_.cut_from_word(part);
    if (value == none && !part.offsets.empty()) value = permuted(part);
    if (value == none && !is_far) value = transposed(part, piece);
    if (value != none) return value;
    remark_on_gather(program_, part.pointer, false, false, b_.where);
    std::vector<VarId> elements;
    elements.reserve(part.lanes);
    for (int lane = 0; lane < part.lanes; ++lane)
      elements.push_back(load(part.run_at_lane(program_, lane, part.start, 1), 1));
    return b_.concatenate(elements);
  }

  /// Where neighbouring columns are loaded too, each lane loads a piece of its row for them all.
  VarId transposed(const Part& part, int piece) {
    const auto [low, high] = joined_around(starts_.at(part.family()), {part.start, part.start}, 1);
    if (high - low + 1 < piece || part.lanes < piece) return none;
    const std::int64_t start =
        std::min(low + ((part.start - low) / piece * piece), high + 1 - piece);
    std::vector<VarId>& columns = transposed_[{part.family(), start}];
    if (columns.empty()) {
      for (int first = 0; first < piece; ++first) {
        std::vector<VarId> rows;
        for (int lane = first; lane < part.lanes; lane += piece)
          rows.push_back(load(part.run_at_lane(program_, lane, start, piece), piece));
        columns.push_back(b_.concatenate(rows));
      }
      columns = interleave_pieces(b_, columns, piece);
    }
    return columns[part.start - start];
  }

  /// Which runs of memory each piece of a part takes its lanes from.
  struct Cover {
    std::vector<std::vector<std::int64_t>> runs;  ///< For each piece, where they start.
    std::vector<std::pair<int, int>> picks;
    std::size_t most = 0;  ///< Runs for any one piece.
  };

  /// Runs of `size` start a multiple of that after `origin`, but none after `latest`.
  static Cover cover(const Part& part, int piece, int size, std::int64_t origin,
                     std::int64_t latest) {
    Cover result{std::vector<std::vector<std::int64_t>>(part.lanes / piece), {}};
    for (int lane = 0; lane < part.lanes; ++lane) {
      const std::int64_t element = part.start + part.offsets[lane];
      const std::int64_t run = std::min(origin + ((element - origin) / size * size), latest);
      std::vector<std::int64_t>& runs = result.runs[lane / piece];
      const auto number = std::ranges::find(runs, run) - runs.begin();
      if (number == std::ssize(runs)) runs.push_back(run);
      result.picks.emplace_back(number, (lane / piece * size) + element - run);
      result.most = std::max(result.most, runs.size());
    }
    return result;
  }

  VarId permuted(const Part& part) {
    const Stretch own = stretch_of(part);
    const auto [low, high] = joined_around(read_.at({part.pointer, part.base}), own, 0);
    const bool may_run_on = program_[part.pointer].in_arena;
    const int piece = piece_of(program_, part);
    const auto fitting = static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(high - low + 1));
    const int size = may_run_on ? piece : static_cast<int>(std::min<std::int64_t>(piece, fitting));
    const std::int64_t latest = may_run_on ? INT64_MAX : high + 1 - size;
    // Runs that line up with those of the other loads are shared with them.
    const Cover best = std::ranges::min(
        {cover(part, piece, size, low, latest), cover(part, piece, size, own.first, latest)}, {},
        &Cover::most);
    if (best.most > tuning::most_shuffled_step) return none;
    if (piece > 2 && std::ssize(best.runs[0]) == piece &&
        std::abs(part.offsets[1]) > tuning::most_shuffled_step)
      remark_on_gather(program_, part.pointer, false, false, b_.where);
    std::vector<VarId> sources;
    for (std::size_t number = 0; number < best.most; ++number) {
      std::vector<VarId> pieces;
      pieces.reserve(best.runs.size());
      for (const auto& runs : best.runs)
        pieces.push_back(
            load(part.run(program_, runs[std::min(number, runs.size() - 1)], size), size));
      sources.push_back(b_.concatenate(pieces));
    }
    return piece == part.lanes && size == piece ? pick_by_halves(sources, best.picks)
                                                : pick_lanes(b_, sources, best.picks);
  }

  /// Where only even lanes are wanted, or only odd ones, pairs of sources give those up first.
  /// Other columns of the same rows share that.
  VarId pick_by_halves(std::vector<VarId> sources, std::vector<std::pair<int, int>> picks) {
    const auto lanes = static_cast<int>(picks.size());
    const int parity = picks[0].second % 2;
    const auto has_parity = [&](const auto& pick) { return pick.second % 2 == parity; };
    if (sources.size() == 4 && std::ranges::all_of(picks, has_parity)) {
      std::vector<int> alternate(lanes);
      for (int lane = 0; lane < lanes; ++lane) alternate[lane] = (2 * lane) + parity;
      sources = {b_.shuffle({sources[0], sources[1]}, alternate),
                 b_.shuffle({sources[2], sources[3]}, alternate)};
      for (auto& pick : picks)
        pick = {pick.first / 2, ((pick.first % 2 * lanes) + pick.second) / 2};
    }
    return pick_lanes(b_, sources, picks);
  }

  /// Whole vectors, each under the mask of the lanes that it serves.
  VarId masked(const Part& part, VarId mask) {
    const int lanes = part.lanes;
    if (is_wide(part)) return none;
    if (program_.constant(1).id == part.stride)
      return load(part.run(program_, part.start, lanes), lanes, mask);
    if (part.stride == none || part.offsets.empty() || part.offsets[1] == 0 ||
        program_[mask].lanes == 1 ||
        !program_.options.machine.has_masked_moves(size_of(program_[part.pointer].type)))
      return none;
    const Cover all = cover(part, lanes, lanes, stretch_of(part).first, INT64_MAX);
    if (all.most > tuning::most_shuffled_step) return none;
    const VarId never = b_.shuffle({b_.literal(DType::boolean, 0)}, std::vector<int>(lanes));
    std::vector<VarId> sources;
    for (const std::int64_t run : all.runs[0]) {
      std::vector<int> served(lanes, lanes);
      for (int lane = 0; lane < lanes; ++lane) {
        if (all.picks[lane].first == std::ssize(sources)) served[all.picks[lane].second] = lane;
      }
      sources.push_back(
          load(part.run(program_, run, lanes), lanes, b_.shuffle({mask, never}, served)));
    }
    return pick_lanes(b_, sources, all.picks);
  }

  using Family = decltype(Part().family());
  Builder& b_;
  Program& program_;
  WordLoads words_;
  std::map<std::pair<VarId, IndexId>, std::set<Stretch>> read_;
  std::map<Family, std::set<Stretch>> starts_;
  std::map<std::pair<Family, std::int64_t>, std::vector<VarId>> transposed_;
};

}  // namespace

void shuffle_loads(Program& program) {
  for_each_body(program.body, [&](Body& body, bool is_rare) {
    const std::size_t remarks = program.remarks.size();
    const auto ends_run = [](const Statement& s) {
      return s.as<Let>() == nullptr && s.as<Accumulate>() == nullptr && s.as<Assign>() == nullptr &&
             s.as<Prefetch>() == nullptr;
    };
    rebuild(program, body, [&](Builder& builder) {
      for (auto first = body.begin(); first != body.end();) {
        const auto last = std::find_if(first + 1, body.end(), ends_run);
        LoadShuffler(builder).run({first, last});
        first = last;
      }
    });
    if (is_rare) program.remarks.resize(remarks);
  });
}

}  // namespace tilewright::detail::loops
