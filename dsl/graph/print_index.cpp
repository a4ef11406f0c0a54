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
  IndexPrinter(const Indices& indices, const LeafText& leaf) : indices_(indices), leaf_(leaf) {}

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
    const Affine& sum = indices_[id];
    // Axes go last, so that an index reads as a start and then a position within the tile.
    std::vector<Term> terms = sum.terms;
    std::ranges::stable_partition(
        terms, [&](const Term& term) { return indices_.atom(term.atom).kind != AtomKind::axis; });
    bool first = true;
    for (const Term& term : terms) {
      const std::uint64_t size = sign(term.scale, std::exchange(first, false));
      if (size != 1) text_ += fmt::format("{}*", size);
      atom(indices_.atom(term.atom));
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

  static const char* opening(AtomKind kind) {
    switch (kind) {
      case AtomKind::mul: return "mul(";
      case AtomKind::floor_div: return "floor_div(";
      case AtomKind::mod: return "mod(";
      case AtomKind::min: return "min(";
      case AtomKind::max: return "max(";
      case AtomKind::less: return "less(";
      default: return "equal(";
    }
  }

  void atom(Atom one) {
    if (is_leaf(one.kind)) {
      text_ += leaf_(one);
    } else if (one.kind == AtomKind::mul && indices_.as_atom(one.a) && indices_.as_atom(one.b)) {
      expression(one.a);
      text_ += '*';
      expression(one.b);
    } else {
      text_ += opening(one.kind);
      expression(one.a);
      text_ += ", ";
      expression(one.b);
      text_ += ')';
    }
  }

  const Indices& indices_;
  const LeafText& leaf_;
  std::string text_;
};

std::string in_dump(const Graph& graph, Atom one) {
  const auto tensor = [&] { return print_buffer(graph, graph.parameters[one.a].buffer); };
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

std::string spelled_out(const Graph& graph, Atom one) {
  const auto tensor = [&] { return print_buffer(graph, graph.parameters[one.a].buffer); };
  const auto loop_line = [&] { return graph.nodes[graph.loops[one.a].node].where.line; };
  switch (one.kind) {
    case AtomKind::axis: return fmt::format("<position along axis {}>", one.a);
    case AtomKind::loop_start: return fmt::format("<index of the loop at line {}>", loop_line());
    case AtomKind::loop_length:
      return fmt::format("<slice length of the loop at line {}>", loop_line());
    case AtomKind::extent: return fmt::format("{}.extent({})", tensor(), one.b);
    case AtomKind::stride: return fmt::format("<stride {} of {}>", one.b, tensor());
    case AtomKind::scalar: return fmt::format("<the Scalar arg{}>", one.a);
    case AtomKind::from_tile:
      return fmt::format("<the to_index at line {}>", graph.nodes[one.a].where.line);
    default: return "<address>";
  }
}

}  // namespace

std::string print_index(const Indices& indices, IndexId id, const LeafText& leaf) {
  return IndexPrinter(indices, leaf).run(id);
}

std::string print_index(const Graph& graph, IndexId id) {
  if (id == none) return "?";
  return print_index(graph.indices, id, [&](Atom one) { return in_dump(graph, one); });
}

std::string describe_index(const Graph& graph, IndexId id) {
  return print_index(graph.indices, id, [&](Atom one) { return spelled_out(graph, one); });
}

}  // namespace tilewright::detail
