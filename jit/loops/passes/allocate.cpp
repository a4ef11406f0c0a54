#include <algorithm>

#include "jit/loops/passes/passes.hpp"
#include "jit/loops/walk.hpp"

namespace tilewright::detail::loops {
namespace {

/// Loads may run on past an arena's last element, by this much at most.
constexpr std::int64_t slack = 8 * cache_line;

/// Statements are numbered in order, and a span takes in those inside one.
struct Span {
  int first = INT32_MAX;
  int last = 0;
};

struct Lifetime {
  Allocate* memory = nullptr;
  std::size_t depth = 0;  ///< How many statements are around it.
  Span span;
};

class Allocator {
 public:
  explicit Allocator(Program& program) : program_(program) {}

  void run() {
    visit(program_.body, false);
    std::ranges::stable_sort(lifetimes_, {}, [](const Lifetime& one) { return one.span.first; });
    Footprint& footprint = program_.footprint;
    program_.captures = place(Arena::root, 0, true);
    footprint.root_arena = with_slack(program_.captures) + (8 * most_captures_);
    footprint.arena = with_slack(place(Arena::worker, 0, true));
    footprint.packing_tags = place(Arena::tags, 0, false);
    footprint.packing = with_slack(place(Arena::kept, footprint.packing_tags, false));
  }

 private:
  static std::int64_t with_slack(std::int64_t bytes) { return bytes == 0 ? 0 : bytes + slack; }

  void visit(Body& body, bool in_parallel) {
    for (Statement& statement : body) {
      const int first = next_++;
      touched_.emplace_back();
      if (auto* memory = statement.as<Allocate>()) {
        if (memory->arena == Arena::worker && !in_parallel) memory->arena = Arena::root;
        owners_[memory->pointer] = {lifetimes_.size()};
        lifetimes_.push_back({memory, touched_.size() - 1, {}});
      }
      // A pointer that is worked out from another keeps that one's memory alive.
      const VarId result = defined_by(statement);
      const bool derives =
          statement.computes<FromIndex>() != nullptr && program_[result].role == Role::pointer;
      for_each_use(program_, statement, [&](VarId id) {
        const auto found = owners_.find(id);
        if (found == owners_.end()) return;
        for (const std::size_t owner : found->second) {
          touched_[lifetimes_[owner].depth].push_back(owner);
          if (derives) owners_[result].push_back(owner);
        }
      });
      const bool is_parallel = statement.as<For>() != nullptr && statement.as<For>()->work != 0;
      if (is_parallel)
        most_captures_ = std::max(most_captures_, std::ssize(captures_of(program_, statement)));
      visit(statement.body, in_parallel || is_parallel);
      visit(statement.otherwise, in_parallel);
      // A use inside a loop keeps what was made outside it alive for the whole loop.
      for (const std::size_t owner : touched_.back()) {
        Span& span = lifetimes_[owner].span;
        span = {std::min(span.first, first), next_ - 1};
      }
      touched_.pop_back();
    }
  }

  /// First fit, in order of birth. Returns where the arena's last allocation ends.
  std::int64_t place(Arena arena, std::int64_t start, bool reuses) {
    std::map<std::int64_t, std::pair<std::int64_t, int>> live;  // offset: end, last statement
    std::int64_t size = start;
    for (const Lifetime& lifetime : lifetimes_) {
      Allocate& memory = *lifetime.memory;
      if (memory.arena != arena) continue;
      std::erase_if(live, [&](const auto& entry) {
        return reuses && entry.second.second < lifetime.span.first;
      });
      const std::int64_t bytes = round_up(
          std::max<std::int64_t>(memory.elements, 1) * size_of(program_[memory.pointer].type),
          cache_line);
      memory.offset = start;
      for (const auto& [offset, rest] : live) {
        if (offset - memory.offset >= bytes) break;
        memory.offset = rest.first;
      }
      live[memory.offset] = {memory.offset + bytes, lifetime.span.last};
      size = std::max(size, memory.offset + bytes);
    }
    return size;
  }

  Program& program_;
  int next_ = 0;
  std::vector<Lifetime> lifetimes_;
  std::map<VarId, std::vector<std::size_t>> owners_;  ///< The lifetimes that a pointer may be in.
  /// For each statement being visited, the allocations of its own body that it uses.
  std::vector<std::vector<std::size_t>> touched_;
  std::ptrdiff_t most_captures_ = 0;
};

}  // namespace

void place_allocations(Program& program) { Allocator(program).run(); }

}  // namespace tilewright::detail::loops
