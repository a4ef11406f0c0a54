// Loops: the program as it runs. It is a tree of statements over variables, with no tiles left.
//
// Integers that steer it (bounds, conditions and offsets) are index expressions whose leaves are
// variables. A variable with several lanes makes an expression a vector, and a *lane* variable
// counts 0, 1, 2... across one. A variable is defined once, and is in scope for the rest of its
// body. Only an accumulator changes. An operand with one lane stands for as many as are needed.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "jit/schedule/schedule.hpp"
#include "runtime/launch/abi.hpp"

namespace tilewright::detail::loops {

using VarId = std::int32_t;

enum class Role : std::uint8_t {
  value,
  accumulator,
  pointer,  ///< To elements of its type. In an expression it is an address in bytes.
  // These need no definition.
  lane,
  argument,  ///< Argument slot number `slot`.
  worker,    ///< The 64 bits at byte `slot` of the Worker; with no slot, the Worker's address.
};

struct Variable {
  std::string name;
  DType type = DType::i64;
  Role role = Role::value;
  int lanes = 1;
  Interval range{};
  std::int64_t multiple = 1;  ///< It is always a multiple of this.
  int slot = none;
  int memory = none;       ///< Pointers can reach the same elements only if these are equal.
  bool is_minor = false;   ///< A dump may write its definition where it is used.
  bool is_length = false;  ///< Of a slice, so it is usually the most that it can be.
  bool in_arena = false;   ///< Then a vector's worth past any element may be read.
  bool is_spilled =
      false;  ///< An accumulator that leaves its register to values that need it more.
};

struct Address {
  VarId pointer = none;
  IndexId offset = none;  ///< In the pointer's elements.
};

// What a Let can compute.

struct Literal {
  std::uint64_t bits = 0;
};
/// An expression's value, wrapped to the result's integer type or taken as an address.
struct FromIndex {
  IndexId index = none;
};
/// `fn` of the operands, lane by lane. Fn::max may have more than two.
struct Apply {
  Fn fn = Fn::add;
  bool is_nonpositive = false;   ///< Of the operand of an exponential.
  bool is_scan = false;          ///< It takes its second operand into the state that is its first.
  std::optional<DType> parts{};  ///< It works apart on each of these that an element holds.
};
/// Lanes where `mask` is false are zero. A result wider than the pointer's elements holds several.
struct Load {
  Address from;
  VarId mask = none;
  bool is_volatile = false;
};
/// What the accumulator that is its operand holds now.
struct Read {};
/// A value or an accumulator, with its halves combined by `fn` until the result's lanes are left.
struct Fold {
  Fn fn = Fn::add;
};
/// These lanes of the operands, laid end to end. A negative one is any value.
struct Shuffle {
  std::vector<int> lanes;
};
/// The instruction on a sum and two operands.
struct Dot {
  const Instruction* instruction = nullptr;
};

/// The entry at each position in the operand, of a table of `look_up_entries`. If those are bytes,
/// each byte of an element is a position.
struct LookUp {
  std::string entries;
};

// Statements.

struct Let {
  VarId result = none;
  std::variant<Literal, FromIndex, Apply, Load, Read, Fold, Shuffle, Dot, LookUp> operation;
  std::vector<VarId> operands{};
};

/// Sets an accumulator. The first defines it.
struct Assign {
  VarId accumulator = none;
  VarId value = none;
  bool defines = false;
};

/// Takes `lanes` of a value, or of the product of two, into an accumulator with any number.
struct Accumulate {
  VarId accumulator = none;
  Fn fn = Fn::add;
  std::vector<VarId> operands;
  const Instruction* instruction = nullptr;
  bool in_order = false;  ///< The chain of additions must stay as it is.
  int lanes = 1;
  VarId mask = none;
};

/// Writes lanes in order, where `mask` holds.
struct Store {
  Address to;
  VarId value = none;
  VarId mask = none;
  int lanes = 1;
  bool is_padded = false;  ///< The dead lanes of a vector along memory may be written.
  bool is_volatile = false;
  IndexId may_stream = none;  ///< It is worth going past the caches when this is not zero.
  bool streams = false;       ///< It goes past them, to an address that is a multiple of 16.
  /// An accumulator. Live lanes are appended so many elements past `to`, and it counts them. A
  /// vector's worth past those may be written too.
  VarId cursor = none;
  NodeId nest = none;  ///< The first output of the nest that it comes from.
};

/// Runs the body for begin, begin + step, ... while below end. Nothing overflows.
struct For {
  VarId counter = none;
  IndexId begin = none;
  IndexId end = none;
  std::int64_t step = 1;
  std::int64_t most = INT64_MAX;  ///< The most that end - begin can be.
  LoopShape shape{};              ///< What passes have yet to make of it.
  bool is_stage = false;          ///< It may share its trips with those of other stages.
  bool is_run = false;            ///< It is one of many short ones, few of which meet a border.
  std::int64_t work = 0;  ///< If not zero, all workers share the trips, each of so many cycles.
};

/// Leaves the innermost loop, which has no lanes and is not shared among workers.
struct Break {};

struct If {
  IndexId condition = none;
  bool is_rare = false;
  /// It is a stage of a software pipeline, and independent of the stages next to it.
  bool is_stage = false;
};

enum class Arena : std::uint8_t {
  root,    ///< Made outside a parallel loop, and seen by all workers.
  worker,  ///< The worker's own.
  kept,    ///< The same, but it keeps its contents from one iteration to the next.
  tags,    ///< And that is zero when a launch starts.
};

/// Defines a pointer to memory that lasts to the end of the body that this is in.
struct Allocate {
  VarId pointer = none;
  std::int64_t elements = 0;
  Arena arena = Arena::worker;
  std::int64_t offset = none;  ///< In bytes, within the arena.
  bool is_carried = false;     ///< It is for a tile that a loop carries, and has no other pointer.
};

/// Defines a pointer to constant bytes.
struct Data {
  VarId pointer = none;
  std::string bytes;
};

/// Defines a pointer to HBM address `first`, through the worker's windows. It is null unless the
/// bytes up to `last` follow that one in host memory.
struct Map {
  VarId pointer = none;
  IndexId first = none;
  IndexId last = none;
};

/// Leaves the kernel with a fault unless `low` and `high` are in [0, size) wherever `mask` holds.
struct Check {
  IndexId low = none;
  IndexId high = none;
  IndexId size = none;
  FaultKind kind = FaultKind::out_of_bounds;
  NodeId node = none;
  int bound = 0;
  VarId mask = none;
};

struct Prefetch {
  Address address;
  bool for_writing = false;
  IndexId is_wanted = none;  ///< Where this is zero, it only asks again for one line.
};

/// Calls a function of runtime/launch/abi.hpp. A `table` is passed last, as a pointer to its words.
struct Call {
  std::string_view function;
  std::vector<IndexId> arguments;
  std::optional<std::vector<IndexId>> table{};
  bool may_fail = false;
};

/// No access to memory moves past it. With `drains`, streaming stores are complete after it.
struct Fence {
  bool drains = false;
  bool ends_turn = false;  ///< The copies of an unrolled loop all come this far before any goes on.
  bool is_free = false;    ///< That is all that it is for.
  bool is_for_vectors = false;  ///< Only the copies of a loop with lanes wait here.
};

struct Statement;
using Body = std::vector<Statement>;

struct Statement {
  std::variant<Let, Assign, Accumulate, Store, For, Break, If, Allocate, Data, Map, Check, Prefetch,
               Call, Fence>
      what;
  Location where{};
  Body body{};       ///< Of a For or an If.
  Body otherwise{};  ///< Of an If.

  template <class Kind>
  [[nodiscard]] Kind* as() {
    return std::get_if<Kind>(&what);
  }
  template <class Kind>
  [[nodiscard]] const Kind* as() const {
    return std::get_if<Kind>(&what);
  }
  /// The operation, if this is a Let of that kind.
  template <class Kind>
  [[nodiscard]] const Kind* computes() const {
    return as<Let>() == nullptr ? nullptr : std::get_if<Kind>(&as<Let>()->operation);
  }
};

}  // namespace tilewright::detail::loops
