#include "jit/kernel/debug/hot_loop.hpp"

#include <algorithm>
#include <map>
#include <string_view>
#include <utility>
#include <vector>

#include "dsl/graph/functions.hpp"
#include "jit/loops/program.hpp"
#include "jit/machine/tuning.hpp"

namespace tilewright::detail {
namespace {

/// For a loop whose length is known only when it runs.
constexpr double assumed_span = 1024;
/// A loop that could be longer than this is one of those.
constexpr double longest_known_span = 1 << 24;
/// The share of the time that a rare branch is taken.
constexpr double rarely = 1e-3;

class Estimate {
 public:
  explicit Estimate(const loops::Program& program) : program_(program) {
    visit(program.body, 1, none);
  }

  [[nodiscard]] std::optional<HotLoop> hottest() const {
    const auto loop = std::ranges::max_element(loops_, {}, &Costs::total);
    if (loop == loops_.end() || loop->lines.empty()) return std::nullopt;
    const auto line =
        std::ranges::max_element(loop->lines, {}, [](const auto& entry) { return entry.second; });
    return HotLoop{
        static_cast<int>(loop - loops_.begin()),
        {line->first.first.data(), line->first.second}};  // NOLINT(*-data-usage): of a C string.
  }

 private:
  struct Costs {
    double total = 0;
    std::map<std::pair<std::string_view, int>, double> lines;
  };

  [[nodiscard]] double trips_of(const loops::For& loop) const {
    const double span = std::min(static_cast<double>(loop.most),
                                 static_cast<double>(program_.facts(loop.end).range.high) -
                                     static_cast<double>(program_.facts(loop.begin).range.low));
    const double expected = span > longest_known_span ? assumed_span : span;
    return std::max(expected / static_cast<double>(loop.step), 1.0);
  }

  /// Roughly in instructions. Arithmetic outweighs the moves that feed it, which it hides.
  [[nodiscard]] double cost_of(const loops::Statement& statement) const {
    constexpr double move_cost = 0.25;
    const auto* apply = statement.computes<loops::Apply>();
    if (apply == nullptr) return statement.computes<loops::Dot>() != nullptr ? 1 : move_cost;
    if (apply->fn == Fn::bitcast) return 0;
    const loops::Variable& result = program_[statement.as<loops::Let>()->result];
    const int registers =
        std::max(result.lanes * size_of(result.type) / program_.options.machine.vector_bytes, 1);
    return registers * (is_transcendental(apply->fn) ? tuning::transcendental_cost : 1);
  }

  void visit(const loops::Body& body, double runs, int loop) {
    for (const loops::Statement& statement : body) {
      if (const auto* inner = statement.as<loops::For>()) {
        loops_.emplace_back();
        visit(statement.body, runs * trips_of(*inner), static_cast<int>(loops_.size()) - 1);
      } else if (const auto* branch = statement.as<loops::If>()) {
        // Where there are two versions of the same work, the first is the usual one.
        visit(statement.body, branch->is_rare ? runs * rarely : runs, loop);
        visit(statement.otherwise, branch->is_rare ? runs : runs * rarely, loop);
      } else if (loop != none) {
        const double cost = runs * cost_of(statement);
        loops_[loop].total += cost;
        loops_[loop].lines[{statement.where.file, statement.where.line}] += cost;
      }
    }
  }

  const loops::Program& program_;
  std::vector<Costs> loops_;
};

}  // namespace

std::optional<HotLoop> find_hot_loop(const loops::Program& program) {
  return Estimate(program).hottest();
}

}  // namespace tilewright::detail
