#include "jit/tools/measure/saved_outputs.hpp"

#include <algorithm>
#include <cstdint>
#include <limits>

#include "jit/kernel/inspect.hpp"
#include "runtime/tensor/overlap.hpp"

namespace tilewright::detail {
namespace {

// The planner has already pointed the reads of an aliased input at the argument that is written.
bool reads(const Graph& graph, BufferId buffer) {
  return std::ranges::any_of(graph.nodes, [&](const Node& node) {
    const bool reading = node.op == Op::load || (node.op == Op::store && node.atomic);
    return reading && graph.accesses[node.access].buffer == buffer;
  });
}

Tensor unlikely_value(DType type) {
  if (is_float(type)) {
    return Tensor::from_vector<float>({std::numeric_limits<float>::quiet_NaN()}, {}).cast(type);
  }
  return Tensor::from_vector<std::int64_t>({0x5A5A'5A5A'5A5A'5A5A}, {}).cast(type);
}

}  // namespace

std::vector<std::size_t> written_positions(const AnyKernel& kernel,
                                           const std::vector<Argument>& arguments) {
  const std::vector<ParameterType>& parameters = parameters_of(kernel);
  std::vector<std::size_t> positions;
  // Arguments of the wrong number or kind are for the call itself to refuse.
  for (std::size_t i = 0; i < std::min(parameters.size(), arguments.size()); ++i) {
    const ParameterKind kind = parameters[i].kind;
    const bool written = kind == ParameterKind::out || kind == ParameterKind::in_out;
    if (written && arguments[i].tensor() != nullptr) positions.push_back(i);
  }
  return positions;
}

SavedOutputs::SavedOutputs(const Call& call) {
  const Compiled compiled = call.compile();
  const Graph& graph = plan_of(compiled).graph;
  for (std::size_t position : written_positions(call.kernel(), call.arguments())) {
    const Tensor& tensor = *call.arguments()[position].tensor();
    if (tensor.is_read_only() || overlaps_itself(tensor)) continue;  // The call refuses these.
    const Parameter& parameter = graph.parameters[position];
    saved_.push_back({.tensor = tensor,
                      .copy = tensor.clone(),
                      .is_read = reads(graph, parameter.buffer),
                      .is_out = parameter.kind == ParameterKind::out});
  }
}

// A copy between equal, writable and separate tensors has no way to fail.
SavedOutputs::~SavedOutputs() {
  for (const Saved& saved : saved_) saved.tensor.copy_from(saved.copy);
}

bool SavedOutputs::feeds_back() const { return std::ranges::any_of(saved_, &Saved::is_read); }

void SavedOutputs::restore_inputs() const {
  for (const Saved& saved : saved_) {
    if (saved.is_read) saved.tensor.copy_from(saved.copy);
  }
}

void SavedOutputs::spoil() const {
  for (const Saved& saved : saved_) {
    if (!saved.is_out || saved.is_read) continue;
    saved.tensor.copy_from(unlikely_value(saved.tensor.dtype()).broadcast_to(saved.tensor.shape()));
  }
}

}  // namespace tilewright::detail
