// Runs a kernel's lambda once and records what it does.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <tilewright/detail/body.hpp>
#include <tilewright/target.hpp>

#include "dsl/graph/graph.hpp"

namespace tilewright::detail {

/// What tracing may ask about one argument. A scalar's is left empty.
struct ArgumentFacts {
  std::vector<std::int64_t> sizes;
  std::vector<std::int64_t> strides;  ///< In elements.
  std::optional<Packing> packing{};
};

/// The graph of `body`. Graph::parameters says which facts it depends on: it serves every call
/// whose arguments have the same ranks and `packing`, the sizes that are set there, stride 1 where
/// `unit_stride` is set and, if `dense` is set, the same answer from `is_dense`. Traces on
/// different threads, and one inside another's lambda, do not disturb each other.
Graph trace(const Body& body, const std::string& name, Location where,
            const std::vector<ArgumentFacts>& arguments, const Target& target = Target::sunda());

/// Whether the elements lie in row-major order with no gaps. Strides of dimensions of size 1 do not
/// count, and an empty tensor is dense.
bool is_dense(const std::int64_t* sizes, const std::int64_t* strides, std::size_t rank);

}  // namespace tilewright::detail
