// Gives a matmul's operands the form that its instruction takes.
#pragma once

#include "jit/rewrite/decoders.hpp"
#include "jit/rewrite/edit.hpp"
#include "jit/schedule/schedule.hpp"

namespace tilewright::detail {

/// Whether `id`, less any axes, is always a multiple of `factor`.
bool is_multiple(const Graph& graph, IndexId id, std::int64_t factor);

/// Each of these adds its nodes before the one that the editor is at. `k` is an operand's axis.
class Operands {
 public:
  Operands(Schedule& schedule, Editor& editor);

  NodeId converted(NodeId value, DType type);
  /// The value with `depth` along K, and zero from `length` on.
  NodeId padded(NodeId value, int k, IndexId length, Dim depth);
  /// Each 32 bits along K as one element. The length must be whole.
  NodeId in_words(NodeId value, int k);
  /// A length along K, rounded up to whole units.
  Dim whole_units(Dim depth, std::int64_t unit);

  /// How B, or its scales, can be worked out. From now on, arguments from `pack` that suit it are
  /// read in their panels.
  std::optional<Decoder> decoder(NodeId value);
  /// Whether a decoder reads nothing but panels, in the way that they are laid out for.
  [[nodiscard]] bool reads_only_panels(const std::optional<Decoder>& decoder) const;
  /// A copy in panels, which is filled `period` rows at a time with lanes along N. With 0, it is
  /// filled as any other value would be.
  NodeId packed(NodeId value, std::int64_t period);

 private:
  [[nodiscard]] std::optional<Packing> packing_of(const Node& load) const;
  bool suits_panels(NodeId load, NodeId operand);

  Schedule& schedule_;
  Graph& graph_;
  Indices& indices_;
  Editor& editor_;
  std::set<BufferId> written_;
  std::set<NodeId> suited_;  ///< The loads that read panels as they are laid out.
};

/// Chooses for a scaled matmul.
void choose_scaled(Schedule& schedule, Editor& editor, Operands& operands, NodeId id);
/// How that multiplies.
Product scaled_product(const Schedule& schedule, const Node& node);

}  // namespace tilewright::detail
