#include "dsl/trace/trace.hpp"

#include <algorithm>
#include <atomic>
#include <utility>

#include "dsl/trace/state.hpp"

namespace tilewright::detail {
namespace {

/// Makes a trace this thread's own for as long as it lives.
class Tracing {
 public:
  explicit Tracing(lang::Trace& trace) : outer_(std::exchange(lang::current_trace(), &trace)) {}
  Tracing(const Tracing&) = delete;
  Tracing& operator=(const Tracing&) = delete;
  ~Tracing() { lang::current_trace() = outer_; }

 private:
  lang::Trace* outer_;
};

/// Tells handles of different traces apart, whichever thread made them.
std::uint64_t next_serial() {
  static std::atomic<std::uint64_t> last = 0;
  return ++last;
}

void declare_parameter(lang::Trace& trace, ParameterType type, const ArgumentFacts& facts) {
  const auto number = static_cast<std::int32_t>(trace.graph.parameters.size());
  Parameter& parameter = trace.graph.parameters.emplace_back();
  parameter.kind = type.kind;
  parameter.type = type.type;
  if (type.kind == ParameterKind::scalar) return;
  lang::check_rank(trace, facts.sizes.size());
  parameter.packing = facts.packing;
  parameter.sizes.resize(facts.sizes.size());
  Buffer buffer;
  for (int dim = 0; dim < std::ssize(facts.sizes); ++dim) {
    parameter.unit_stride.push_back(facts.strides.at(dim) == 1);
    buffer.dims.push_back({1, trace.indices().leaf(AtomKind::extent, number, dim)});
  }
  buffer.name = "arg" + std::to_string(number);
  buffer.type = type.type;
  buffer.parameter = number;
  buffer.where = trace.where;
  parameter.buffer = trace.add(std::move(buffer));
}

/// The rows of an [m, n] tensor are 1 apart while n happens to be 1. If n is a run-time value, code
/// that relied on that would serve no other length.
void forget_chance_strides(Parameter& parameter) {
  bool inner_found = false;
  for (std::size_t dim = parameter.sizes.size(); dim-- > 0;) {
    if (inner_found) parameter.unit_stride[dim] = false;
    inner_found = inner_found || (parameter.unit_stride[dim] && !parameter.sizes[dim]);
  }
}

}  // namespace

Graph trace(const Body& body, const std::string& name, Location where,
            const std::vector<ArgumentFacts>& arguments, const Target& target) {
  if (arguments.size() != body.parameters.size()) {
    internal_error("a kernel was traced with the wrong number of arguments", where);
  }
  lang::Trace state;
  state.serial = next_serial();
  state.arguments = arguments;
  state.target = target;
  state.where = where;
  state.graph.name = name;
  state.graph.where = where;
  state.graph.blocks.emplace_back();
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    declare_parameter(state, body.parameters[i], arguments[i]);
  }
  const Tracing tracing(state);
  body.run();
  for (Parameter& parameter : state.graph.parameters) forget_chance_strides(parameter);
  return finish(state);
}

bool is_dense(const std::int64_t* sizes, const std::int64_t* strides, std::size_t rank) {
  if (std::find(sizes, sizes + rank, 0) != sizes + rank) return true;
  std::int64_t expected = 1;
  for (std::size_t dim = rank; dim-- > 0;) {
    if (sizes[dim] != 1 && strides[dim] != expected) return false;
    if (__builtin_mul_overflow(expected, sizes[dim], &expected)) return false;
  }
  return true;
}

}  // namespace tilewright::detail
