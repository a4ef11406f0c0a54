// Works out elements of values where they are asked for, which is what fuses them.
#pragma once

#include "jit/loops/lower/context.hpp"

namespace tilewright::detail::loops {

/// For one straight run of statements, whose values it remembers.
class Evaluator {
 public:
  explicit Evaluator(Context& context) : context_(context), graph_(context.graph), b_(context.b) {}

  VarId value(const Use& use);
  std::vector<VarId> inputs(const Use& use);
  /// The same for an integer tile, in an expression.
  Integer integer(const Use& use);
  /// Reads memory that a store of this run may have changed. A wider `type` takes several elements.
  VarId load(Address from, DType type, VarId mask = none, bool is_volatile = false);
  /// Binds the address atom for an access that has one.
  void bind_address(const Use& access);
  /// Does the work of an output that is no reduction or scan.
  void run(const Use& output);
  /// Gives an output's element this value, in its storage and for later outputs.
  void define(const Use& output, VarId value);
  /// Stores wait for this, or for a load that needs them, so that they follow one another.
  void finish();

 private:
  VarId compute(const Use& use);
  VarId map(const Use& use);
  VarId index_tile(const Use& use);
  VarId look_up(const Use& use);
  VarId load_buffer(const Use& use, VarId mask, VarId fill);
  void store_buffer(const Use& use, VarId mask, VarId value);
  /// The access's mask and checks, and its address.
  VarId guard(const Use& use);
  /// Moves one element between a paged tensor and a cell that starts as `value`.
  Address through_windows(const Use& use, VarId mask, VarId value, bool to_hbm);

  Context& context_;
  Graph& graph_;
  Builder& b_;
  std::map<Use, VarId> known_;
  Body stores_;
};

}  // namespace tilewright::detail::loops
