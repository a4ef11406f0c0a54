// What computing a sink reads from memory, and from how far away.
#pragma once

#include <vector>

#include "jit/lower/program.hpp"

namespace tilewright::detail {

/// How an element that is read lies relative to the element being computed.
enum class Locality : std::uint8_t { element, row, anywhere };

struct Read {
  NodeId source = none;  ///< A sink's value, or a load that is read in place.
  Locality locality = Locality::element;
  bool from_buffer = false;  ///< It is the load's buffer that is read.
  auto operator<=>(const Read&) const = default;
};

/// A sink's reads, found through the values that are worked out in it.
std::vector<Read> reads_of(const Program& program, NodeId sink);
/// The same for a matmul alone, without what packing its B reads.
std::vector<Read> reads_of(const Program& program, const Matmul& matmul);
/// What a step reads itself, apart from its body.
std::vector<Read> reads_of(const Program& program, const Step& step);
/// The sinks of a step, apart from its body.
std::vector<NodeId> sinks_of(const Step& step);
/// The values that are worked out in a sink, inputs first, without the sink.
std::vector<NodeId> inlined_in(const Program& program, NodeId sink);

/// Reading `value` whole, from its storage or in place.
Read read_of(const Program& program, NodeId value, Locality locality);
/// Whether a blocked matmul's B is packed by a step of its own.
inline bool needs_pack(const Matmul& matmul) {
  return matmul.form == MatmulForm::blocked && !matmul.prepacked;
}
// A reduction is a loop inside each vector of its results, unless one of these holds.
/// It runs along the lanes.
bool folds_lanes(const Graph& graph, const Node& node);
/// It takes in each row as its band passes, which reads long rows in the order that they lie.
bool folds_rows(const Graph& graph, const Node& node);
/// The elements that a sink's sweep visits.
const Dims& domain_of(const Graph& graph, NodeId sink);
/// Roughly the vector instructions that one node takes.
int cost_of(const Graph& graph, const Node& node);

}  // namespace tilewright::detail
