// Which elements of its inputs an element of a node is made from.
#pragma once

#include <cstdint>
#include <vector>

#include "dsl/graph/graph.hpp"

namespace tilewright::detail {

constexpr int max_axes = 8;

/// An expression for each axis of a value, in the axes of the loops that work it out.
using Coordinates = std::vector<IndexId>;

constexpr bool has_axis(std::uint32_t axes, int axis) { return ((axes >> axis) & 1U) != 0; }

/// Each axis itself, or zero where it has one element.
Coordinates own_coordinates(Graph& graph, const Dims& dims);
/// `id`, which is in a node's own axes, at these coordinates.
IndexId at_coordinates(Graph& graph, IndexId id, const Coordinates& at);
/// `offset`, moved by an access's `steps` to these coordinates.
IndexId stepped(Graph& graph, IndexId offset, const std::vector<IndexId>& steps,
                const Coordinates& at);
/// A bit for each axis that an expression mentions.
std::uint32_t axes_in(const Graph& graph, IndexId id);

/// A node at some coordinates.
struct Use {
  NodeId node = none;
  Coordinates at;
  auto operator<=>(const Use&) const = default;
};

/// What each of `inputs_of` the node is needed at. For a reduction or a matmul, `use` has
/// coordinates for the axes that it folds too.
std::vector<Use> inputs_at(Graph& graph, const Use& use);

}  // namespace tilewright::detail
