#include <algorithm>

#include "jit/loops/passes/passes.hpp"
#include "jit/loops/walk.hpp"

namespace tilewright::detail::loops {
namespace {

/// Longer runs are left as they are, which bounds the recursion.
constexpr std::ptrdiff_t longest_run = 512;
/// A value with more readers than this stays in its register whatever their order.
constexpr std::size_t most_readers = 3;

/// Reorders Lets that neither change memory nor read an accumulator.
class Orderer {
 public:
  Orderer(const Program& program, std::span<Statement> run)
      : program_(program),
        run_(run),
        inputs_(run.size()),
        readers_(run.size()),
        is_done_(run.size()) {
    std::unordered_map<VarId, std::size_t> places;
    for (std::size_t i = 0; i < run.size(); ++i) {
      for_each_use(program, run[i], [&](VarId id) {
        const auto found = places.find(id);
        if (found == places.end() || std::ranges::count(inputs_[i], found->second) > 0) return;
        inputs_[i].push_back(found->second);
        readers_[found->second].push_back(i);
      });
      places[defined_by(run[i])] = i;
    }
  }

  void run() {
    for (std::size_t i = 0; i < run_.size(); ++i) {
      if (!is_done_[i] && !(is_load(i) && !readers_[i].empty())) add(i);
    }
    Body ordered;
    for (const std::size_t i : order_) ordered.push_back(std::move(run_[i]));
    std::ranges::move(ordered, run_.begin());
  }

 private:
  [[nodiscard]] bool is_load(std::size_t i) const {
    return run_[i].computes<Load>() != nullptr && inputs_[i].empty();
  }

  /// Whether it needs nothing more than loads.
  [[nodiscard]] bool is_ready(std::size_t i) const {
    return run_[i].computes<Apply>() != nullptr &&
           std::ranges::all_of(
               inputs_[i], [&](std::size_t input) { return is_done_[input] || is_load(input); });
  }

  void add(std::size_t i) {
    is_done_[i] = true;
    for (const std::size_t input : inputs_[i]) {
      if (!is_done_[input]) add(input);
    }
    order_.push_back(i);
    for (const std::size_t input : inputs_[i]) {
      if (!is_load(input) || program_[defined_by(run_[input])].lanes == 1 ||
          readers_[input].size() > most_readers)
        continue;
      for (const std::size_t reader : readers_[input]) {
        if (!is_done_[reader] && is_ready(reader)) add(reader);
      }
    }
  }

  const Program& program_;
  std::span<Statement> run_;
  std::vector<std::vector<std::size_t>> inputs_;
  std::vector<std::vector<std::size_t>> readers_;
  std::vector<bool> is_done_;
  std::vector<std::size_t> order_;
};

}  // namespace

void order_for_registers(Program& program) {
  const auto is_pure = [](const Statement& statement) {
    const auto* load = statement.computes<Load>();
    return statement.computes<Apply>() != nullptr || statement.computes<Literal>() != nullptr ||
           (load != nullptr && !load->is_volatile);
  };
  for_each_body(program.body, [&](Body& body) {
    for (auto first = body.begin(); first != body.end();) {
      const auto last = std::find_if_not(first, body.end(), is_pure);
      const auto loads = std::count_if(first, last, [&](const Statement& statement) {
        return statement.computes<Load>() != nullptr;
      });
      if (loads * 2 > program.options.machine.vector_registers && last - first <= longest_run)
        Orderer(program, {first, last}).run();
      first = std::find_if(last, body.end(), is_pure);
    }
  });
}

}  // namespace tilewright::detail::loops
