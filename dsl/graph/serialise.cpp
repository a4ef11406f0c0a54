// Each struct is taken apart by a structured binding, so a field added to the graph and forgotten
// here fails to compile instead of making two kernels share a key.
#include "dsl/graph/serialise.hpp"

#include <string_view>
#include <type_traits>
#include <utility>

namespace tilewright::detail {
namespace {

constexpr int format_version = 1;

class Writer {
 public:
  explicit Writer(bool with_source) : with_source_(with_source) {}

  std::string run(const Graph& graph) && {
    // The last two change no code.
    const auto& [name, where, parameters, nodes, blocks, buffers, accesses, loops, indices,
                 warnings, short_stores] = graph;
    all(format_version, with_source_, name, where, parameters, nodes, blocks, buffers, accesses,
        loops, indices);
    return std::move(bytes_);
  }

 private:
  template <class... Fields>
  void all(const Fields&... fields) {
    (put(fields), ...);
  }

  /// Seven bits to a byte, with the sign in the lowest bit: most numbers here are small.
  void number(std::int64_t value) {
    auto bits = (static_cast<std::uint64_t>(value) << 1) ^ static_cast<std::uint64_t>(value >> 63);
    for (; bits >= 0x80; bits >>= 7) bytes_ += static_cast<char>(bits | 0x80);
    bytes_ += static_cast<char>(bits);
  }

  template <class T>
    requires std::is_integral_v<T> || std::is_enum_v<T>
  void put(T value) {
    number(static_cast<std::int64_t>(value));
  }

  template <class T>
  void put(const std::optional<T>& value) {
    put(value.has_value());
    if (value) put(*value);
  }

  template <class T>
  void put(const std::vector<T>& items) {
    put(items.size());
    for (const T& item : items) put(item);
  }

  void put(const std::string& text) { put(std::string_view(text)); }
  void put(std::string_view text) {
    put(text.size());
    bytes_ += text;
  }

  void put(Location where) {
    if (with_source_) all(std::string_view(where.file), where.line);
  }

  void label(std::string_view name) {
    if (with_source_) put(name);
  }

  void put(const payload::Any& payload) {
    put(payload.index());
    std::visit(
        [&](const auto& held) {
          if constexpr (requires { held.value; }) put(held.value);
        },
        payload);
  }

  void put(const Scaling& scaling) {
    const auto& [of_a, of_b] = scaling;
    all(of_a, of_b);
  }

  void put(const Packing& packing) {
    const auto& [axis, block, head, keep_unpacked] = packing;
    all(axis, block, head, keep_unpacked);
  }

  void put(const Dim& dim) {
    const auto& [capacity, length] = dim;
    all(capacity, length);
  }

  void put(const Node& node) {
    const auto& [op, fn, type, dims, operands, access, mask, address, index, body, payload, axes,
                 ordered, seeks_equals, atomic, fetches, space, name, block, where] = node;
    all(op, fn, type, dims, operands, access, mask, address, index, body, payload, axes, ordered,
        seeks_equals, atomic, fetches, space, block, where);
    label(name);
  }

  void put(const Bound& bound) {
    const auto& [index, size, dim, proven] = bound;
    all(index, size, dim, proven);
  }

  void put(const MemrefTileND& access) {
    const auto& [buffer, dims, indices, block, bounds, skip_out_of_range, pattern] = access;
    const auto& [kind, offset, steps, address_step] = pattern;
    all(buffer, dims, indices, block, bounds, skip_out_of_range, kind, offset, steps, address_step);
  }

  void put(const Buffer& buffer) {
    const auto& [name, type, space, dims, blocks, slots, parameter, scope, address, alignment,
                 is_volatile, shared, carried, checks, where] = buffer;
    all(type, space, dims, blocks, slots, parameter, scope, address, alignment, is_volatile, shared,
        carried, checks, where);
    label(name);
  }

  void put(const Parameter& parameter) {
    const auto& [kind, type, buffer, sizes, unit_stride, dense, packing] = parameter;
    all(kind, type, buffer, sizes, unit_stride, dense, packing);
  }

  void put(const Loop& loop) {
    const auto& [parallel, tiled, begin, end, step, node, is_while, planned] = loop;
    all(parallel, tiled, begin, end, step, node, is_while, planned.has_value());
    if (planned) all(planned->parallel, planned->begin, planned->end);
  }

  void put(const Block& block) {
    const auto& [owner, nodes] = block;
    all(owner, nodes);
  }

  void put(const Indices& indices) {
    put(indices.size());
    for (IndexId id = 0; id < indices.size(); ++id) {
      all(indices[id].constant, indices[id].terms.size());
      for (const Term& term : indices[id].terms) {
        const auto& [kind, a, b] = indices.atom(term.atom);
        all(term.scale, kind, a, b);
      }
    }
  }

  bool with_source_;
  std::string bytes_;
};

}  // namespace

std::string serialise(const Graph& graph, bool with_source) {
  return Writer(with_source).run(graph);
}

}  // namespace tilewright::detail
