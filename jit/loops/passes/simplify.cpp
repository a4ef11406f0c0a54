#include <algorithm>
#include <bit>

#include "jit/loops/passes/passes.hpp"
#include "jit/loops/walk.hpp"

namespace tilewright::detail::loops {
namespace {

/// Equal keys are equal computations.
using Key = std::vector<std::int64_t>;

/// Forgetting after so many keeps the time for a long body linear.
constexpr std::size_t most_remembered = 256;

/// A variable that holds what a load would give.
struct Contents {
  Address address;
  VarId mask;
  VarId value;
};

class Simplifier {
 public:
  explicit Simplifier(Program& program) : program_(program), copier_(program) {}

  Body scope(Body& body) {
    const std::size_t outer = defined_.size();
    contents_.clear();
    Body result;
    result.reserve(body.size());
    append(body, result);
    for (; defined_.size() > outer; defined_.pop_back()) known_.erase(defined_.back());
    contents_.clear();
    return result;
  }

 private:
  void append(Body& body, Body& to) {
    for (Statement& statement : body) {
      Statement made = copier_.uses_replaced(statement);
      if (const auto* loop = made.as<For>(); loop != nullptr && loop->most <= loop->step) {
        copier_.bind(loop->counter, loop->begin);
        made.what = If{less(program_.integer(loop->begin), program_.integer(loop->end))};
      }
      if (const auto* branch = made.as<If>()) {
        if (const auto known = program_.integer(branch->condition).constant()) {
          append(*known != 0 ? statement.body : statement.otherwise, to);
          continue;
        }
      }
      drop_true_mask(made);
      if (!std::visit([&](const auto& what) { return is_needed(what); }, made.what)) continue;
      if (!statement.body.empty() || !statement.otherwise.empty()) {
        // Each worker computes for itself what it can.
        Known outer;
        const bool is_parallel = made.as<For>() != nullptr && made.as<For>()->work != 0;
        if (is_parallel) outer.swap(known_);
        made.body = scope(statement.body);
        made.otherwise = scope(statement.otherwise);
        if (is_parallel) outer.swap(known_);
      }
      to.push_back(std::move(made));
    }
  }

  void drop_true_mask(Statement& statement) const {
    const auto drop = [&](VarId& mask) { mask = always_.contains(mask) ? none : mask; };
    if (auto* store = statement.as<Store>()) drop(store->mask);
    if (auto* check = statement.as<Check>()) drop(check->mask);
    if (auto* step = statement.as<Accumulate>()) drop(step->mask);
    if (statement.computes<Load>() != nullptr)
      drop(std::get<Load>(statement.as<Let>()->operation).mask);
  }

  /// The operand that a Let only repeats, or `none`.
  [[nodiscard]] VarId repeated(const Let& let) const {
    const auto* apply = std::get_if<Apply>(&let.operation);
    if (apply == nullptr) return none;
    const std::vector<VarId>& operands = let.operands;
    VarId same = none;
    if (apply->fn == Fn::bitcast) same = operands[0];
    if ((apply->fn == Fn::select || apply->fn == Fn::bit_and) && always_.contains(operands[0]))
      same = operands[1];
    if (apply->fn == Fn::bit_and && always_.contains(operands[1])) same = operands[0];
    const Variable& result = program_[let.result];
    return same != none && program_[same].type == result.type &&
                   program_[same].lanes == result.lanes
               ? same
               : none;
  }

  /// What has this key already; otherwise `value`, which has it from now on.
  VarId number(Key key, VarId value) {
    const auto [entry, is_new] = known_.try_emplace(std::move(key), value);
    if (is_new) defined_.push_back(entry);
    return entry->second;
  }

  VarId number_load(const Load& load, VarId result) {
    if (load.is_volatile) return result;
    std::vector<Contents>& known = contents_[program_[load.from.pointer].memory];
    for (const auto& [address, mask, value] : known) {
      if (address.pointer == load.from.pointer && address.offset == load.from.offset &&
          mask == load.mask && program_[value].type == program_[result].type &&
          program_[value].lanes == program_[result].lanes)
        return value;
    }
    if (known.size() >= most_remembered) known.clear();
    known.push_back({load.from, load.mask, result});
    return result;
  }

  bool is_needed(const Let& let) {
    if (std::holds_alternative<Read>(let.operation) || std::holds_alternative<Fold>(let.operation))
      return true;
    const Variable& result = program_[let.result];
    if (const VarId same = repeated(let); same != none) {
      copier_.rename(let.result, same);
      return false;
    }
    if (const auto* literal = std::get_if<Literal>(&let.operation);
        literal != nullptr && result.type == DType::boolean && literal->bits != 0)
      always_.insert(let.result);
    if (const auto* from = std::get_if<FromIndex>(&let.operation)) {
      const Interval range = program_.facts(from->index).range;
      if (range.low >= result.range.low && range.high <= result.range.high)
        ranges_[let.result] = range;
    } else if (const auto* apply = std::get_if<Apply>(&let.operation);
               apply != nullptr && apply->fn == Fn::less &&
               is_signed_integer(program_[let.operands[0]].type) &&
               ranges_.contains(let.operands[0]) && ranges_.contains(let.operands[1]) &&
               ranges_[let.operands[0]].high < ranges_[let.operands[1]].low) {
      always_.insert(let.result);
    }
    Key key = {static_cast<std::int64_t>(let.operation.index()),
               static_cast<std::int64_t>(result.type), static_cast<std::int64_t>(result.role),
               result.lanes, result.memory};
    key.insert(key.end(), let.operands.begin(), let.operands.end());
    std::visit(
        Overloaded{
            [&](const Literal& literal) { key.push_back(static_cast<std::int64_t>(literal.bits)); },
            [&](const FromIndex& from) { key.push_back(from.index); },
            [&](const Apply& apply) {
              key.push_back(static_cast<std::int64_t>(apply.fn));
              if (apply.parts) key.push_back(-1 - static_cast<std::int64_t>(*apply.parts));
            },
            [&](const LookUp& table) {
              key.insert(key.end(), table.entries.begin(), table.entries.end());
            },
            [&](const Shuffle& shuffle) {
              key.insert(key.end(), shuffle.lanes.begin(), shuffle.lanes.end());
            },
            [&](const Dot& dot) { key.push_back(std::bit_cast<std::int64_t>(dot.instruction)); },
            [](const auto&) {}},
        let.operation);
    const auto* load = std::get_if<Load>(&let.operation);
    const VarId first =
        load != nullptr ? number_load(*load, let.result) : number(std::move(key), let.result);
    if (first != let.result) copier_.rename(let.result, first);
    return first == let.result;
  }

  bool is_needed(const Store& store) {
    const DType type = program_[store.to.pointer].type;
    const auto may_overlap = [&](const Contents& other) {
      const Variable& value = program_[other.value];
      if (other.address.pointer != store.to.pointer || value.type != type ||
          value.lanes != store.lanes || (store.lanes > 1 && !program_.is_dense(store.to.offset)))
        return true;
      const auto gap =
          (program_.integer(store.to.offset) - program_.integer(other.address.offset)).constant();
      return !gap || (*gap > -store.lanes && *gap < store.lanes);
    };
    // Outside an arena a load seldom follows its store, so it is not worth comparing addresses.
    std::vector<Contents>& known = contents_[program_[store.to.pointer].memory];
    const bool remembers =
        program_[store.to.pointer].in_arena && !store.is_volatile && store.cursor == none;
    if (!remembers || known.size() >= most_remembered) known.clear();
    std::erase_if(known, may_overlap);
    if (remembers && store.mask == none && program_[store.value].lanes == store.lanes &&
        (store.lanes == 1 || program_.is_dense(store.to.offset)))
      known.push_back({store.to, none, store.value});
    return true;
  }

  bool is_needed(const Check& check) {
    const Interval low = program_.facts(check.low).range;
    const Interval high = program_.facts(check.high).range;
    if (std::min(low.low, high.low) >= 0 &&
        std::max(low.high, high.high) < program_.facts(check.size).range.low)
      return false;
    const std::size_t before = defined_.size();
    number({-1, check.low, check.high, check.size, check.mask}, none);
    return defined_.size() > before;
  }

  bool is_needed(const Call& /*call*/) {
    contents_.clear();
    return true;
  }

  bool is_needed(const Fence& fence) {
    if (fence.ends_turn && !fence.is_free) contents_.clear();
    return !fence.is_free;
  }

  static bool is_needed(const auto& /*other*/) { return true; }

  using Known = std::map<Key, VarId>;
  Program& program_;
  Copier copier_;
  Known known_;
  std::unordered_map<VarId, Interval> ranges_;  ///< Of the values of expressions.
  std::set<VarId> always_;                      ///< The bools that are true.
  std::vector<Known::iterator> defined_;
  std::map<int, std::vector<Contents>> contents_;  ///< By memory, since the last branch.
};

}  // namespace

void simplify(Program& program) { program.body = Simplifier(program).scope(program.body); }

}  // namespace tilewright::detail::loops
