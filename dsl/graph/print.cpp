#include "dsl/graph/print.hpp"

#include <fmt/core.h>

#include <array>
#include <bit>

#include "dsl/graph/query.hpp"

namespace tilewright::detail {
namespace {

void append_item(std::string& list, const std::string& item) {
  if (!list.empty()) list += ", ";
  list += item;
}

std::string print_operands(const Node& node) {
  std::string list;
  for (const NodeId operand : node.operands) append_item(list, fmt::format("%{}", operand));
  return list;
}

std::string print_axes(const Node& node) {
  std::string list;
  for (std::size_t axis = 0; axis < node.dims.size(); ++axis) {
    if (((node.axes >> axis) & 1U) != 0) append_item(list, fmt::format("a{}", axis));
  }
  return list;
}

std::string print_transfer(const Graph& graph, const Node& node) {
  std::string text =
      node.atomic ? fmt::format("atomic_{}", name_of(node.fn)) : std::string(name_of(node.op));
  if (node.fetches) text = "fetch_add";
  text += ' ' + print_access(graph, node.access);
  if (!node.operands.empty())
    text += (node.op == Op::load ? " else " : ", ") + print_operands(node);
  if (node.address != none) text += fmt::format(" address %{}", node.address);
  if (node.mask != none) text += fmt::format(" mask %{}", node.mask);
  if (graph.accesses[node.access].skip_out_of_range) text += " skip_out_of_range";
  return text;
}

std::string print_declaration(const Graph& graph, BufferId id) {
  const Buffer& buffer = graph.buffers[id];
  std::string text = fmt::format("declare {} : ", print_buffer(graph, id));
  for (const std::int64_t count : buffer.blocks) text += fmt::format("{} x ", count);
  text +=
      fmt::format("{} in {}", print_type(graph, buffer.type, buffer.dims), name_of(buffer.space));
  if (!buffer.blocks.empty()) text += fmt::format(" slots {}", buffer.slots);
  if (buffer.address) text += fmt::format(" at {}", *buffer.address);
  if (buffer.alignment > 1) text += fmt::format(" align {}", buffer.alignment);
  if (buffer.is_volatile) text += " volatile";
  if (buffer.shared) text += " shared";
  if (buffer.carried) text += " carried";
  return text;
}

std::string print_loop(const Graph& graph, std::uint64_t id) {
  const Loop& loop = graph.loops[id];
  if (loop.is_while) return "while_loop, until its `when` is not taken";
  const std::string bounds = print_index(graph, loop.begin) + ", " + print_index(graph, loop.end);
  return fmt::format("{}_for i{} in {}({}{})", loop.parallel ? "parallel" : "serial", id,
                     loop.tiled ? "tiles" : "range", bounds,
                     loop.tiled || loop.step != 1 ? fmt::format(", {}", loop.step) : "");
}

std::string print_operation(const Graph& graph, const Node& node) {
  switch (node.op) {
    case Op::literal: return "literal " + print_literal(node.type, node.bits());
    case Op::scalar: return fmt::format("scalar arg{}", node.parameter());
    case Op::index: return "index " + print_index(graph, node.index);
    case Op::constant:
      return fmt::format("constant of {} bytes{}", node.bytes().size(),
                         node.operands.empty() ? "" : " at " + print_operands(node));
    case Op::load:
    case Op::store: return print_transfer(graph, node);
    case Op::map: return fmt::format("{} {}", name_of(node.fn), print_operands(node));
    case Op::view: return "view " + print_operands(node) + print_access(graph, node.access);
    case Op::reduce:
      return fmt::format("reduce {} {} over {}{}", name_of(node.fn), print_operands(node),
                         print_axes(node), node.ordered ? " in_order" : "");
    case Op::scan:
      return fmt::format("scan {} {} along {}",
                         node.operands.size() == 3 ? "linear" : name_of(node.fn),
                         print_operands(node), print_axes(node));
    case Op::sort:
      return fmt::format("sort {} along {}{}", print_operands(node), print_axes(node),
                         node.fn == Fn::max ? " descending" : "");
    case Op::matmul:
      return fmt::format("{}matmul {}", node.is_scaled() ? "scaled_" : "", print_operands(node));
    case Op::declare: return print_declaration(graph, node.declared());
    case Op::print:
      return fmt::format("print \"{}\" {}", one_line(node.label()), print_operands(node));
    case Op::loop: return print_loop(graph, node.loop());
    case Op::when: return "when " + print_index(graph, node.index);
    default: return fmt::format("{} {}", name_of(node.op), print_operands(node));
  }
}

std::string print_parameter(const Graph& graph, std::size_t number) {
  static constexpr std::array kinds = {"in", "out", "in_out"};
  const Parameter& parameter = graph.parameters[number];
  if (parameter.kind == ParameterKind::scalar) {
    return fmt::format("scalar arg{} : {}", number, name_of(parameter.type));
  }
  std::string sizes;
  for (const Dim& dim : graph.buffers[parameter.buffer].dims) {
    const Interval size = range_of(graph, dim.length);
    append_item(sizes, size.low == size.high ? std::to_string(size.low) : "?");
  }
  return fmt::format("{} {} : {}[{}]{}", kinds[static_cast<std::size_t>(parameter.kind)],
                     print_buffer(graph, parameter.buffer), name_of(parameter.type), sizes,
                     parameter.packing ? " packed" : "");
}

void print_block(const Graph& graph, BlockId block, const std::string& indent, std::string& text) {
  for (const NodeId id : graph.blocks[block].nodes) {
    const Node& node = graph.nodes[id];
    text += indent + print_node(graph, id) + print_position(node.where) + '\n';
    if (node.body != none) print_block(graph, node.body, indent + "  ", text);
  }
}

}  // namespace

std::string print_literal(DType type, std::uint64_t bits) {
  if (type == DType::f32) {
    return fmt::format("{}", std::bit_cast<float>(static_cast<std::uint32_t>(bits)));
  }
  if (type == DType::f64) return fmt::format("{}", std::bit_cast<double>(bits));
  if (is_narrow_float(type)) return fmt::format("{:#x}", bits);
  if (!is_signed_integer(type)) return std::to_string(bits);
  const int spare = 64 - (8 * size_of(type));
  return std::to_string(static_cast<std::int64_t>(bits << spare) >> spare);
}

std::string one_line(std::string_view text) {
  std::string result;
  for (const char letter : text) {
    const auto code = static_cast<unsigned char>(letter);
    result += code < 0x20 || code == 0x7F ? fmt::format("\\x{:02x}", code) : std::string(1, letter);
  }
  return result;
}

std::string print_buffer(const Graph& graph, BufferId id) {
  const Buffer& buffer = graph.buffers[id];
  if (!buffer.name.empty()) return one_line(buffer.name);
  return buffer.parameter == none ? fmt::format("buffer{}", id)
                                  : fmt::format("arg{}", buffer.parameter);
}

std::string quoted(const Graph& graph, BufferId id) {
  if (id != none) id = blamed_buffer(graph, id);
  if (id == none || graph.buffers[id].name.empty()) return "a tile";
  return fmt::format("'{}'", print_buffer(graph, id));
}

std::string_view explain(const ShortStore& doubt) {
  if (doubt.halo) {
    return "It is read at an offset from a slice that is too short. Add the halo to that slice's "
           "live length too, as rows.grown(0, 2) does, or shorten the destination with take";
  }
  return "It pairs axes from unrelated slices. One slice alone loads as a row: write "
         "(rows, tw::new_axis) for a column";
}

std::string print_type(const Graph& graph, DType type, const Dims& dims) {
  std::string list;
  for (const Dim& dim : dims) {
    const bool full = dim.length == none || graph.indices.as_constant(dim.length) == dim.capacity;
    append_item(list, full ? std::to_string(dim.capacity)
                           : fmt::format("{} of {}", print_index(graph, dim.length), dim.capacity));
  }
  return fmt::format("{}[{}]", name_of(type), list);
}

std::string print_access(const Graph& graph, AccessId id) {
  const MemrefTileND& access = graph.accesses[id];
  std::string text = access.buffer == none ? "" : print_buffer(graph, access.buffer);
  if (access.block != none) text += fmt::format("{{{}}}", print_index(graph, access.block));
  std::string list;
  for (const IndexId index : access.indices) append_item(list, print_index(graph, index));
  return fmt::format("{}[{}]", text, list);
}

std::string print_node(const Graph& graph, NodeId id) {
  const Node& node = graph.nodes[id];
  std::string text = has_result(node) || node.op == Op::to_index ? fmt::format("%{} = ", id) : "";
  text += print_operation(graph, node);
  if (is_value(node.op) || node.op == Op::store) {
    text += " : " + print_type(graph, node.type, node.dims);
  }
  if (node.space) text += fmt::format(" in {}", name_of(*node.space));
  if (!node.name.empty()) text += fmt::format(" \"{}\"", one_line(node.name));
  return text;
}

std::string print_position(Location where) {
  const std::string_view path = where.file;
  if (path.empty()) return "";
  return fmt::format("  ; {}:{}", one_line(path.substr(path.find_last_of('/') + 1)), where.line);
}

std::string print(const Graph& graph) {
  std::string text =
      fmt::format("kernel {}{}\n", one_line(graph.name), print_position(graph.where));
  for (std::size_t number = 0; number < graph.parameters.size(); ++number) {
    text += "  " + print_parameter(graph, number) + '\n';
  }
  if (!graph.blocks.empty()) print_block(graph, 0, "  ", text);
  return text;
}

}  // namespace tilewright::detail
