// The limits that one statement breaks on its own. Tiles count at their full capacity.
#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "dsl/graph/print.hpp"
#include "dsl/graph/query.hpp"
#include "dsl/planner/passes.hpp"
#include "dsl/planner/size.hpp"

namespace tilewright::detail::planner {
namespace {

/// On any target. It keeps every sum of sizes far inside 64 bits.
constexpr std::int64_t largest_tile_bytes = std::int64_t{1} << 40;

class LimitChecker {
 public:
  LimitChecker(const Graph& graph, const Target& target, NodeId id)
      : graph_(graph),
        target_(target),
        id_(id),
        node_(graph.nodes[id]),
        buffer_(node_.op == Op::declare ? &graph.buffers[node_.declared()] : nullptr) {}

  void run() const {
    if (node_.op == Op::matmul) check_matmul();
    if (buffer_ != nullptr) {
      if (mirrors_tile(*buffer_)) return;
      check_storage(buffer_->space, room_for(*buffer_), buffer_->address.value_or(0));
    } else if (is_value(node_.op) || node_.op == Op::store) {
      check_tile();
    }
  }

 private:
  void check_tile() const {
    const Size size = room_for(node_.type, node_.dims);
    if (node_.space) {
      check_storage(*node_.space, size, 0);
    } else {
      // The insides of an expression take no bytes, but they do need partitions.
      if (is_value(node_.op) && node_.op != Op::literal) check_partitions(Space::sbuf, size);
      check_total(size);
    }
    const std::int64_t free_dims = std::ssize(node_.dims) - 1;
    if (free_dims > target_.free_dims) {
      fail(
          "free-dim-limit",
          fmt::format("has {} free dimensions, and {} allows {} on chip. Loop over one of them, or "
                      "reshape the tensor in HBM",
                      free_dims, target_.name, target_.free_dims));
    }
  }

  void check_storage(Space space, Size size, std::int64_t address) const {
    if (space == Space::sbuf || space == Space::psum) check_partitions(space, size);
    const std::int64_t end = std::min(size.bytes, Target::unlimited - address) + address;
    if (space == Space::sbuf && end > target_.sbuf_bytes) {
      fail(
          "sbuf-overflow",
          fmt::format("takes {} bytes in each partition{}, and {} has {} bytes of SBUF. Cut a free "
                      "dimension with tw::tiles, {}or use a narrower type",
                      size.bytes, span(address, end), target_.name, target_.sbuf_bytes,
                      other_remedy(size, target_.sbuf_bytes)));
    }
    if (space == Space::psum && banks_for(target_, end) > target_.psum_banks) {
      fail("psum-overflow",
           fmt::format(
               "takes {} bytes in each partition{}, which needs {} banks of {} bytes, and {} "
               "has {} banks of PSUM. Cut a free dimension with tw::tiles, or keep it in SBUF",
               size.bytes, span(address, end), banks_for(target_, end), target_.psum_bank_bytes,
               target_.name, target_.psum_banks));
    }
    check_total({.total = std::max({size.total, size.bytes, address})});
  }

  /// For a tensor that overflows only because of where it lies, or of how many slots it has.
  [[nodiscard]] std::string_view other_remedy(Size size, std::int64_t room) const {
    if (size.bytes <= room) return "lower its address, ";
    if (buffer_ != nullptr && size.bytes / buffer_->slots <= room) {
      return "give it fewer slots with multi_buffer, ";
    }
    return "";
  }

  static std::string span(std::int64_t address, std::int64_t end) {
    return address == 0 ? "" : fmt::format(", from address {} to {}", address, end);
  }

  void check_partitions(Space space, Size size) const {
    const bool in_psum = space == Space::psum;
    const std::int64_t limit = in_psum ? target_.psum_partitions : target_.sbuf_partitions;
    if (size.partitions <= limit) return;
    fail("partition-limit",
         fmt::format("has {} partitions, and {} has {} in {}. {}", size.partitions, target_.name,
                     limit, in_psum ? "PSUM" : "SBUF",
                     partition_remedy(graph_, id_, size.partitions, limit)));
  }

  void check_total(Size size) const {
    if (size.total <= largest_tile_bytes) return;
    fail("limit-exceeded",
         fmt::format("takes more than {} bytes, the limit on every target. Cut it "
                     "with tw::tiles",
                     largest_tile_bytes));
  }

  void check_matmul() const {
    const auto a = std::span(graph_.nodes[node_.operands[0]].dims).last(2);
    const auto b = std::span(graph_.nodes[node_.operands[1]].dims).last(2);
    const auto check = [&](char name, std::int64_t size, std::int64_t limit) {
      if (size <= limit) return;
      refuse(
          graph_, "matmul-limit", node_.where,
          fmt::format("this matmul of [{}, {}] by [{}, {}] has {} = {}, and {} allows {}. Cut that "
                      "dimension with tw::tiles({}, {}){}",
                      a[0].capacity, a[1].capacity, b[0].capacity, b[1].capacity, name, size,
                      target_.name, limit, size, limit,
                      name == 'K' ? " in a serial_for, and add the products up" : ""));
    };
    check('M', a[0].capacity, target_.matmul_m);
    check('K', std::max(a[1].capacity, b[0].capacity), target_.matmul_k);
    check('N', b[1].capacity, target_.matmul_n);
  }

  [[noreturn]] void fail(std::string_view code, const std::string& complaint) const {
    refuse(graph_, code, node_.where, describe(graph_, node_) + ' ' + complaint);
  }

  const Graph& graph_;
  const Target& target_;
  NodeId id_;
  const Node& node_;
  const Buffer* buffer_;
};

std::string capacities(DType type, const Dims& dims) {
  std::string list;
  for (const Dim& dim : dims) list += fmt::format("{}{}", list.empty() ? "" : ", ", dim.capacity);
  return fmt::format("{}[{}]", name_of(type), list);
}

bool addresses_vary_along_free_axis(const Graph& graph, const Node& node) {
  if (node.address == none) return false;
  const Dims& dims = graph.nodes[node.address].dims;
  return std::any_of(dims.begin() + 1, dims.end(), [](Dim dim) { return dim.capacity > 1; });
}

}  // namespace

std::string describe(const Graph& graph, const Node& node) {
  if (node.op == Op::declare) {
    const Buffer& buffer = graph.buffers[node.declared()];
    return fmt::format("the {} {} ({}{})", buffer.carried ? "tile" : "tensor",
                       quoted(graph, node.declared()),
                       buffer.blocks.empty() ? "" : fmt::format("{} slots of ", buffer.slots),
                       capacities(buffer.type, buffer.dims));
  }
  std::string text = "the tile ";
  if (!node.name.empty()) text += fmt::format("'{}' ", node.name);
  text += capacities(node.type, node.dims);
  if (const BufferId buffer = buffer_of(graph, node); buffer != none) {
    text += (node.op == Op::load ? " loaded from " : " stored to ") + quoted(graph, buffer);
  }
  return text;
}

void check_limits(const Graph& graph, const Target& target) {
  for (NodeId id = 0; id < std::ssize(graph.nodes); ++id) LimitChecker(graph, target, id).run();
}

void check_indirect(const Graph& graph, const Target& target) {
  if (target.indirect_free_axis) return;
  for (const Node& node : graph.nodes) {
    if (!addresses_vary_along_free_axis(graph, node)) continue;
    const BufferId buffer = buffer_of(graph, node);
    if (buffer == none || graph.buffers[buffer].space != Space::hbm) continue;
    const Node& address = graph.nodes[node.address];
    refuse(
        graph, "indirect-free-axis", node.where,
        fmt::format("the addresses {} into {} vary along a free axis, which {} does not allow in "
                    "HBM. Give one address for each partition ([P, 1]), or load the rows and "
                    "gather on chip",
                    capacities(address.type, address.dims), quoted(graph, buffer), target.name));
  }
}

}  // namespace tilewright::detail::planner
