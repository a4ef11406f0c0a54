// Loops as text. A value that has no name of the user's and one use is written where it is used.
#include "dsl/graph/print.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "dsl/graph/query.hpp"
#include "jit/loops/walk.hpp"

namespace tilewright::detail::loops {
namespace {

/// A longer expression gets a line of its own.
constexpr std::size_t longest_inlined = 56;
/// Shared parts could make a deeper condition exponentially long.
constexpr int deepest_condition = 6;

class Printer {
 public:
  explicit Printer(const Program& program) : program_(program), uses_(program.variable_count()) {
    for_each_statement(program.body, [&](const Statement& statement) {
      choose_name(statement);
      for_each_part(
          statement, [&](VarId id) { ++uses_[id]; },
          [&](IndexId id) {
            for (const Atom leaf : program.indices().leaves(id)) uses_[leaf.a] += 2;
          });
    });
  }

  std::string run() && {
    const Footprint& footprint = program_.footprint;
    text_ = fmt::format(
        "kernel {}: {}-byte vectors; bytes of root arena {}, worker arena {}, kept {}{}\n",
        one_line(program_.name), program_.options.machine.vector_bytes, footprint.root_arena,
        footprint.arena, footprint.packing, print_position(program_.where));
    print(program_.body);
    return std::move(text_);
  }

 private:
  /// A definition that is yet to be written.
  struct Waiting {
    VarId id;
    std::string text;
    Location where;
  };

  void line(const std::string& text, Location where) {
    text_ += fmt::format("{:{}}{}{}\n", "", 2 * depth_, text, print_position(where));
  }

  /// What the compiler made up is called after what it is made from.
  void choose_name(const Statement& statement) {
    const VarId id = defined_by(statement);
    if (id == none) return;
    const auto stem = [&](VarId of) {
      const std::string& whole = base_name(of);
      return whole.substr(0, whole.find('.'));
    };
    // The pointer that is worked out from this one has the tensor's own name.
    if (statement.as<Map>() != nullptr) made_up_[id] = program_[id].name + ".host";
    const auto* let = statement.as<Let>();
    if (let == nullptr || !program_[id].name.empty()) return;
    const auto source = std::ranges::find_if(let->operands, [&](VarId one) {
      return !base_name(one).empty() && program_[one].type != DType::boolean;
    });
    if (const auto* load = statement.computes<Load>()) {
      const bool is_tile = base_name(load->from.pointer).ends_with(".tile");
      made_up_[id] = stem(load->from.pointer) + (is_tile ? "" : ".load");
    } else if (source != let->operands.end()) {
      const auto* apply = statement.computes<Apply>();
      made_up_[id] = fmt::format("{}.{}", stem(*source),
                                 apply != nullptr                        ? name_of(apply->fn)
                                 : statement.computes<Fold>() != nullptr ? "fold"
                                                                         : "part");
    }
  }

  [[nodiscard]] const std::string& base_name(VarId id) const {
    const auto found = made_up_.find(id);
    return found == made_up_.end() ? program_[id].name : found->second;
  }

  /// Later variables with the name of one that is in scope get a number.
  std::string name(VarId id) {
    const auto [entry, is_new] =
        names_.try_emplace(id, base_name(id).empty() ? "v" : base_name(id));
    if (is_new && program_[id].role != Role::lane) {
      taken_.push_back(entry->second);
      if (const int count = counts_[entry->second]++; count > 0)
        entry->second += fmt::format("'{}", count);
    }
    return entry->second;
  }

  std::string operand(VarId id) {
    if (const auto found = literals_.find(id); found != literals_.end()) return found->second;
    const auto found = std::ranges::find(waiting_, id, &Waiting::id);
    if (found == waiting_.end() || found->where.line != where_.line) return name(id);
    std::string text = std::move(found->text);
    waiting_.erase(found);
    return text;
  }

  std::string list(const auto& items, const auto& text_of) {
    std::string text;
    for (const auto& item : items) text += (text.empty() ? "" : ", ") + text_of(item);
    return text;
  }

  std::string operands(const std::vector<VarId>& ids) {
    return list(ids, [&](VarId id) { return operand(id); });
  }
  std::string index(IndexId id) {
    return print_index(program_.indices(), id, [&](Atom leaf) { return name(leaf.a); });
  }

  /// An index that is tested against zero, with "and" for the minimum of two that are 0 or 1.
  std::string condition(IndexId id, int depth = 0) {
    const auto atom = program_.indices().as_atom(id);
    if (!atom || is_leaf(atom->kind) || depth > deepest_condition) return index(id);
    if (atom->kind == AtomKind::less || atom->kind == AtomKind::equal) {
      const bool is_less = atom->kind == AtomKind::less;
      const bool swaps = program_.indices().as_constant(atom->a).has_value();
      const std::string first = index(swaps ? atom->b : atom->a);
      return fmt::format("{} {} {}", first,
                         is_less ? (swaps ? ">" : "<") : "==", index(swaps ? atom->a : atom->b));
    }
    const auto is_truth = [&](IndexId side) {
      const Interval range = program_.facts(side).range;
      return range.low >= 0 && range.high <= 1;
    };
    const bool is_and = atom->kind == AtomKind::min;
    if ((!is_and && atom->kind != AtomKind::max) || !is_truth(atom->a) || !is_truth(atom->b))
      return index(id);
    const std::string first = condition(atom->a, depth + 1);
    const std::string text =
        fmt::format("{} {} {}", first, is_and ? "and" : "or", condition(atom->b, depth + 1));
    return is_and || depth == 0 ? text : "(" + text + ")";
  }

  std::string address(Address place) {
    return fmt::format("{}[{}]", name(place.pointer), index(place.offset));
  }
  std::string masked(VarId mask) { return mask == none ? "" : " where " + operand(mask); }

  [[nodiscard]] std::string type_of(VarId id) const {
    const Variable& variable = program_[id];
    if (variable.role == Role::pointer) return fmt::format("{}*", name_of(variable.type));
    return fmt::format("{}{}", name_of(variable.type),
                       variable.lanes > 1 ? fmt::format("x{}", variable.lanes) : "");
  }

  std::string shuffle(const Let& let, const std::vector<int>& lanes) {
    const int first = lanes[0];
    std::vector<int> run(lanes.size());
    std::iota(run.begin(), run.end(), first);
    if (lanes != run)
      return fmt::format("shuffle({}; {})", operands(let.operands), list(lanes, [](int lane) {
                           return lane < 0 ? "_" : std::to_string(lane);
                         }));
    if (let.operands.size() > 1) return fmt::format("join({})", operands(let.operands));
    return fmt::format("{}[{}:{}]", operand(let.operands[0]), first, first + lanes.size());
  }

  std::string value(const Let& let) {
    const DType type = program_[let.result].type;
    return std::visit(
        Overloaded{
            [&](const Literal& literal) { return print_literal(type, literal.bits); },
            [&](const FromIndex& from) { return index(from.index); },
            [&](const Apply& apply) {
              const bool converts = apply.fn == Fn::cast || apply.fn == Fn::bitcast;
              return fmt::format("{}{}({})", name_of(apply.fn),
                                 converts || apply.parts
                                     ? fmt::format("<{}>", name_of(apply.parts.value_or(type)))
                                     : "",
                                 operands(let.operands));
            },
            [&](const Load& load) {
              return (load.is_volatile ? "volatile " : "") + address(load.from) + masked(load.mask);
            },
            [&](const loops::Read&) { return name(let.operands[0]); },
            [&](const Fold& fold) {
              return fmt::format("fold_{}({})", name_of(fold.fn), operand(let.operands[0]));
            },
            [&](const Shuffle& picks) { return shuffle(let, picks.lanes); },
            [&](const LookUp&) { return fmt::format("look_up({})", operands(let.operands)); },
            [&](const Dot& dot) {
              return fmt::format("{}({})", dot.instruction->name, operands(let.operands));
            }},
        let.operation);
  }

  std::string text_of(const Let& let) {
    std::string text = value(let);
    const Variable& result = program_[let.result];
    if (std::holds_alternative<Literal>(let.operation) && uses_[let.result] > 0) {
      literals_[let.result] = text;
      return {};
    }
    if ((!result.is_minor && !result.name.empty()) || uses_[let.result] != 1 ||
        text.size() > longest_inlined)
      return fmt::format("{}: {} = {}", name(let.result), type_of(let.result), text);
    waiting_.push_back({let.result, std::move(text), where_});
    return {};
  }

  std::string text_of(const Assign& assign) {
    const std::string value = operand(assign.value);
    const char* kind = program_[assign.accumulator].is_spilled ? ": spilled var " : ": var ";
    return fmt::format("{}{} = {}", name(assign.accumulator),
                       assign.defines ? kind + type_of(assign.accumulator) : "", value);
  }

  std::string text_of(const Accumulate& step) {
    const std::string_view kind = step.instruction != nullptr ? step.instruction->name
                                  : step.operands.size() == 2 ? "product"
                                                              : "";
    const std::string terms = operands(step.operands);
    return fmt::format("{} {}= {}{}", name(step.accumulator), name_of(step.fn),
                       kind.empty() ? terms : fmt::format("{}({})", kind, terms),
                       masked(step.mask));
  }

  std::string text_of(const Store& store) {
    const std::string value = operand(store.value);
    if (store.cursor != none)
      return fmt::format("append {} to {} at {}{}", value, name(store.to.pointer),
                         name(store.cursor), masked(store.mask));
    return fmt::format("{}{} = {}{}",
                       store.streams       ? "stream "
                       : store.is_volatile ? "volatile "
                                           : "",
                       address(store.to), value, masked(store.mask));
  }

  std::string text_of(const For& loop) {
    return fmt::format(
        "{}for {} in [{}, {}){}{}:", loop.work != 0 ? "parallel " : "", name(loop.counter),
        index(loop.begin), index(loop.end),
        loop.step == 1 ? "" : fmt::format(" step {}", loop.step),
        loop.shape.lanes * loop.shape.copies == 1 ? "" : " (" + detail::print(loop.shape) + ")");
  }

  std::string text_of(const If& branch) {
    return fmt::format("{} {}:",
                       branch.is_stage  ? "stage if"
                       : branch.is_rare ? "rarely if"
                                        : "if",
                       condition(branch.condition));
  }

  std::string text_of(const Allocate& memory) {
    static constexpr std::array arenas = {"root", "worker", "kept", "tags"};
    return fmt::format(
        "{} = allocate {}[{}]{}", name(memory.pointer), name_of(program_[memory.pointer].type),
        memory.elements,
        memory.offset == none
            ? ""
            : fmt::format(" at {} + {}", arenas.at(static_cast<std::size_t>(memory.arena)),
                          memory.offset));
  }

  std::string text_of(const Data& data) {
    return fmt::format("{} = data of {} bytes", name(data.pointer), data.bytes.size());
  }
  std::string text_of(const Map& map) {
    return fmt::format("{} = translate {} to {}", name(map.pointer), index(map.first),
                       index(map.last));
  }
  std::string text_of(const Prefetch& prefetch) {
    return "prefetch " + address(prefetch.address) + (prefetch.for_writing ? " to write" : "");
  }
  static std::string text_of(const Break& /*leave*/) { return "break"; }
  static std::string text_of(const Fence& fence) {
    return fence.drains ? "drain streams" : "fence";
  }

  std::string text_of(const Check& check) {
    if (check.kind == FaultKind::paged_tensor)
      return "leave for the paged version if " + condition(check.low);
    if (check.kind == FaultKind::none)
      return check.low == check.size ? "leave"
                                     : "leave if another worker has set " + index(check.low);
    return fmt::format("check {}{} in [0, {}){}", index(check.low),
                       check.low == check.high ? "" : " to " + index(check.high), index(check.size),
                       masked(check.mask));
  }

  std::string text_of(const Call& call) {
    const auto indices = [&](const std::vector<IndexId>& ids) {
      return list(ids, [&](IndexId id) { return index(id); });
    };
    return fmt::format("{}({}{})", call.function, indices(call.arguments),
                       call.table ? ", {" + indices(*call.table) + "}" : "");
  }

  void flush() {
    for (const auto& [id, text, where] : std::exchange(waiting_, {}))
      line(fmt::format("{}: {} = {}", name(id), type_of(id), text), where);
  }

  void print(const Body& body) {
    ++depth_;
    const std::size_t outer = taken_.size();
    for (const Statement& statement : body) {
      where_ = statement.where;
      const std::string text =
          std::visit([&](const auto& what) { return text_of(what); }, statement.what);
      if (text.empty()) continue;
      // A definition may wait past other values, but not past what they use or what has an effect.
      const auto is_named = [&](const Waiting& one) { return names_.contains(one.id); };
      if (statement.as<Let>() == nullptr || std::ranges::any_of(waiting_, is_named)) flush();
      line(text, statement.where);
      print(statement.body);
      if (!statement.otherwise.empty()) line("else:", statement.where);
      print(statement.otherwise);
    }
    if (!body.empty()) flush();
    for (; taken_.size() > outer && depth_ > 1; taken_.pop_back()) --counts_[taken_.back()];
    --depth_;
  }

  const Program& program_;
  std::vector<int> uses_;
  std::string text_;
  int depth_ = 0;
  Location where_;
  std::map<VarId, std::string> made_up_;
  std::map<VarId, std::string> names_;
  std::map<VarId, std::string> literals_;
  std::map<std::string, int> counts_;
  std::vector<std::string> taken_;
  std::vector<Waiting> waiting_;
};

}  // namespace

std::string print(const Program& program) { return Printer(program).run(); }

}  // namespace tilewright::detail::loops
