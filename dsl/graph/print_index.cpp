// Expressions as text: a0 is axis 0, i0 is loop 0's index and i0.len the length of its slice.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "dsl/graph/print.hpp"

namespace tilewright::detail {
namespace {

/// Shared subexpressions can make the full text exponentially long.
constexpr std::size_t longest_text = 2000;

class IndexPrinter {
 public:
  IndexPrinter(const Graph& graph, bool for_user) : graph_(graph), for_user_(for_user) {}

  std::string run(IndexId id) && {
    expression(id);
    return std::move(text_);
  }

 private:
  void expression(IndexId id) {
    if (text_.size() > longest_text) {
      text_ += "...";
      return;
    }
    const Affine& sum = graph_.indices[id];
    // Axes go last, so that an index reads as a start and then a position within the tile.
    std::vector<Term> terms = sum.terms;
    std::ranges::stable_partition(terms, [&](const Term& term) {
      return graph_.indices.atom(term.atom).kind != AtomKind::axis;
    });
    bool first = true;
    for (const Term& term : terms) {
      const std::uint64_t size = sign(term.scale, std::exchange(first, false));
      if (size != 1) text_ += fmt::format("{}*", size);
      atom(graph_.indices.atom(term.atom));
    }
    if (first || sum.constant != 0) {
      const std::uint64_t size = sign(sum.constant, first);
      text_ += std::to_string(size);
    }
  }

  /// Writes the sign and returns the magnitude.
  std::uint64_t sign(std::int64_t value, bool first) {
    if (value < 0) text_ += first ? "-" : " - ";
    if (value >= 0 && !first) text_ += " + ";
    const auto bits = static_cast<std::uint64_t>(value);
    return value < 0 ? 0 - bits : bits;
  }

  void atom(Atom one) {
    static constexpr std::array names = {"mul(", "floor_div(", "mod(",  "min(",
                                         "max(", "less(",      "equal("};
    if (is_leaf(one.kind)) {
      text_ += for_user_ ? spelled_out(one) : leaf(one);
    } else if (one.kind == AtomKind::mul && graph_.indices.as_atom(one.a) &&
               graph_.indices.as_atom(one.b)) {
      expression(one.a);
      text_ += '*';
      expression(one.b);
    } else {
      text_ += names[static_cast<int>(one.kind) - static_cast<int>(AtomKind::mul)];
      expression(one.a);
      text_ += ", ";
      expression(one.b);
      text_ += ')';
    }
  }

  [[nodiscard]] std::string leaf(Atom one) const {
    const auto tensor = [&] { return print_buffer(graph_, graph_.parameters[one.a].buffer); };
    switch (one.kind) {
      case AtomKind::axis: return fmt::format("a{}", one.a);
      case AtomKind::loop_start: return fmt::format("i{}", one.a);
      case AtomKind::loop_length: return fmt::format("i{}.len", one.a);
      case AtomKind::extent: return fmt::format("{}.size{}", tensor(), one.b);
      case AtomKind::stride: return fmt::format("{}.stride{}", tensor(), one.b);
      case AtomKind::scalar: return fmt::format("arg{}", one.a);
      case AtomKind::from_tile: return fmt::format("%{}", one.a);
      default: return "address";
    }
  }

  [[nodiscard]] std::string spelled_out(Atom one) const {
    const auto tensor = [&] { return print_buffer(graph_, graph_.parameters[one.a].buffer); };
    const auto loop_line = [&] { return graph_.nodes[graph_.loops[one.a].node].where.line; };
    switch (one.kind) {
      case AtomKind::axis: return fmt::format("<position along axis {}>", one.a);
      case AtomKind::loop_start: return fmt::format("<index of the loop at line {}>", loop_line());
      case AtomKind::loop_length:
        return fmt::format("<slice length of the loop at line {}>", loop_line());
      case AtomKind::extent: return fmt::format("{}.extent({})", tensor(), one.b);
      case AtomKind::stride: return fmt::format("<stride {} of {}>", one.b, tensor());
      case AtomKind::scalar: return fmt::format("<the Scalar arg{}>", one.a);
      case AtomKind::from_tile:
        return fmt::format("<the to_index at line {}>", graph_.nodes[one.a].where.line);
      default: return "<address>";
    }
  }

  const Graph& graph_;
  bool for_user_;
  std::string text_;
};

}  // namespace

std::string print_index(const Graph& graph, IndexId id) {
  return id == none ? "?" : IndexPrinter(graph, false).run(id);
}

std::string describe_index(const Graph& graph, IndexId id) {
  return IndexPrinter(graph, true).run(id);
}

}  // namespace tilewright::detail
