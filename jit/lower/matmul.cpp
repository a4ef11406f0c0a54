#include <algorithm>
#include <bit>

#include "dsl/graph/query.hpp"
#include "jit/lower/access.hpp"
#include "jit/lower/blocking.hpp"
#include "jit/lower/edit.hpp"
#include "jit/lower/passes.hpp"
#include "jit/lower/slices.hpp"

namespace tilewright::detail {
namespace {

/// Whether `id`, less any axes, is always a multiple of `factor`.
bool is_multiple(const Graph& graph, IndexId id, std::int64_t factor) {
  const Affine& sum = graph.indices[id];
  return sum.constant % factor == 0 && std::ranges::all_of(sum.terms, [&](const Term& term) {
           const Atom& atom = graph.indices.atom(term.atom);
           if (atom.kind == AtomKind::axis || term.scale % factor == 0) return true;
           return atom.kind == AtomKind::loop_start && graph.loops[atom.a].step % factor == 0 &&
                  is_multiple(graph, graph.loops[atom.a].begin, factor);
         });
}

/// Whether the node loads a box of a packed argument that starts at a panel's edge.
bool loads_panels(const Graph& graph, const Node& node) {
  if (node.op != Op::load || node.type != DType::f32 || reach_of(graph, node) != Reach::tile) {
    return false;
  }
  const MemrefTileND& access = graph.accesses[node.access];
  const std::int32_t parameter = graph.buffers[access.buffer].parameter;
  if (parameter == none || !graph.parameters[parameter].packed || access.indices.size() != 2) {
    return false;
  }
  for (const int d : {0, 1}) {
    for (const int axis : {0, 1}) {
      const auto scale = graph.indices.coefficient(access.indices[d], {AtomKind::axis, axis});
      if (scale != (d == axis ? 1 : 0)) return false;
    }
  }
  return is_multiple(graph, access.indices[1], panel_bytes / size_of(DType::f32));
}

class MatmulPlanner {
 public:
  explicit MatmulPlanner(Program& program)
      : program_(program),
        graph_(program.graph),
        machine_(program.options.machine),
        editor_(graph_) {}

  void run() {
    std::map<NodeId, Matmul> plans;
    editor_.run([&](NodeId id) {
      if (graph_.nodes[id].op == Op::matmul) plans[id] = plan(id);
    });
    const auto users = users_of(graph_);
    for (const NodeId id : nodes_in(graph_)) {
      if (const NodeId product = accumulated_matmul(graph_, users, id); product != none) {
        plans.at(product).sink = id;
        plans.at(product).accumulates = true;
      }
    }
    for (auto& [id, matmul] : plans) {
      if (users[id].size() == 1 && can_store_blocks(matmul, users[id][0]))
        matmul.sink = users[id][0];
    }
    for (const auto& [id, matmul] : plans) {
      if (!users[id].empty()) program_.matmuls[matmul.sink] = matmul;
    }
  }

 private:
  Matmul plan(NodeId id) {
    const Node node = graph_.nodes[id];
    Matmul matmul;
    matmul.node = matmul.sink = id;
    matmul.a = node.operands[0];
    matmul.b = node.operands[1];
    const Dim a_depth = graph_.nodes[matmul.a].dims[1];
    const Dim b_depth = graph_.nodes[matmul.b].dims[0];
    matmul.depth = {std::min(a_depth.capacity, b_depth.capacity),
                    graph_.indices.binary(AtomKind::min, a_depth.length, b_depth.length)};
    matmul.packed_type = node.type;
    matmul.lanes = machine_.vector_bytes / size_of(node.type);
    matmul.rows = static_cast<int>(std::min<std::int64_t>(node.dims[0].capacity, block_rows));

    choose_form(matmul, node);
    if (matmul.form == MatmulForm::blocked) {
      choose_product(matmul);
      choose_width(matmul, node);
      convert_a(matmul);
      matmul.prefetches_a = is_in_large_tensor(graph_.nodes[matmul.a]);
    }
    absorb_into_b(matmul);
    graph_.nodes[id].operands = {matmul.a, matmul.b};
    return matmul;
  }

  /// Whether each register block can go straight to where this node would copy the product. Its
  /// trip to memory then overlaps the next block's arithmetic.
  [[nodiscard]] bool can_store_blocks(const Matmul& matmul, NodeId id) const {
    const Node& store = graph_.nodes[id];
    const auto loads_target = [&](const Node& node) {
      return node.op == Op::load && buffer_of(graph_, node) == buffer_of(graph_, store);
    };
    // Blocks at the right edge are copied anyway, so they must be few.
    const std::int64_t block = std::int64_t{matmul.vectors} * matmul.lanes;
    const std::int64_t width = graph_.nodes[matmul.node].dims[1].capacity;
    if (width % block != 0 && width < 4 * block) return false;
    // An operand that is read in place must not change while its rows are being multiplied.
    return matmul.form == MatmulForm::blocked && is_plain_store_of(graph_, store, matmul.node) &&
           !loads_target(graph_.nodes[matmul.a]) && !loads_target(graph_.nodes[matmul.b]);
  }

  bool is_in_large_tensor(const Node& node) {
    constexpr std::int64_t large = std::int64_t{8} << 20;
    return in_hbm(graph_, node) &&
           range_of(graph_, bytes_of(graph_, graph_.buffers[buffer_of(graph_, node)])).high > large;
  }

  void choose_form(Matmul& matmul, const Node& node) const {
    const Node& b = graph_.nodes[matmul.b];
    const bool is_short = node.dims[0].capacity <= few_rows;
    const bool is_narrow = node.dims[1].capacity <= few_rows;
    if (node.dims[1].capacity == 1 || (b.op == Op::transpose && (is_short || is_narrow))) {
      matmul.form = MatmulForm::dot;
    } else if (loads_panels(graph_, b)) {
      matmul.prepacked = true;
    } else if (is_short) {
      matmul.form = MatmulForm::axpy;
    }
  }

  void choose_product(Matmul& matmul) const {
    const DType a = graph_.nodes[matmul.a].type;
    const DType b = graph_.nodes[matmul.b].type;
    const bool bytes = is_integer(b) && size_of(b) == 1 && matmul.packed_type == DType::i32;
    if (a == DType::bf16 && b == DType::bf16 && machine_.dot_bf16) {
      matmul.product = Product::bf16_pairs;
      matmul.packed_type = DType::bf16;
    } else if (bytes && machine_.dot_int8) {
      matmul.product = Product::int8_quads;
      matmul.packed_type = b;
      // x86 multiplies unsigned by signed; Arm wants both alike.
      matmul.flipped = (a == b) == machine_.x86;
    } else if (bytes && machine_.x86) {
      matmul.product = Product::int16_pairs;
      matmul.packed_type = DType::i16;
    }
    matmul.group = size_of(graph_.nodes[matmul.node].type) / size_of(matmul.packed_type);
  }

  void choose_width(Matmul& matmul, const Node& node) const {
    const auto vectors_for = [&](int rows) {
      // Fewer rows leave registers for more columns, which keeps enough sums in flight.
      const int widening = rows == 1 ? 4 : block_rows / rows;
      const auto most = std::bit_floor<unsigned>(std::min(block_vectors(machine_) * widening, 8));
      const auto needed =
          std::bit_ceil<std::uint64_t>(ceil_div(node.dims[1].capacity, matmul.lanes));
      return static_cast<int>(std::min<std::uint64_t>(most, needed));
    };
    matmul.vectors = vectors_for(matmul.rows);
    // A second block takes time to compile, so it has to save a fiftieth of the work.
    const std::int64_t height = graph_.indices.as_constant(node.dims[0].length).value_or(0);
    if ((round_up(height, matmul.rows) - height) * 50 > height) {
      matmul.last_rows = static_cast<int>(height % matmul.rows);
      matmul.last_vectors = vectors_for(matmul.last_rows);
    }
  }

  /// A is read a lane at a time, so it must already hold what the instruction takes. Groups of K
  /// steps are padded, which needs a copy of A that nothing else reads.
  void convert_a(Matmul& matmul) {
    const Node a = graph_.nodes[matmul.a];
    if (matmul.group == 1 && a.type == matmul.packed_type) return;
    const Dims dims = {a.dims[0], matmul.depth};
    const DType type = matmul.product == Product::int8_quads ? a.type : matmul.packed_type;
    matmul.a = matmul.flipped ? editor_.add_map(Fn::bit_xor, type, dims,
                                                {matmul.a, editor_.add_literal(type, 2, 0x80)})
                              : editor_.add_map(Fn::cast, type, dims, {matmul.a});
  }

  /// B is converted, and perhaps transposed, as it is read.
  void absorb_into_b(Matmul& matmul) {
    const auto source = [&] { return graph_.nodes[matmul.b]; };
    const bool packs = matmul.form == MatmulForm::blocked;
    if (source().op == Op::transpose && matmul.group == 1 && matmul.form != MatmulForm::axpy) {
      matmul.b = source().operands[0];
      matmul.b_transposed = true;
      if (packs && source().type != matmul.packed_type) {
        matmul.b = editor_.add_map(Fn::cast, matmul.packed_type, source().dims, {matmul.b});
      }
    } else if (const Node cast = source(); cast.op == Op::map && cast.fn == Fn::cast &&
                                           cast.type == matmul.packed_type && matmul.group == 1 &&
                                           graph_.nodes[cast.operands[0]].dims == cast.dims) {
      matmul.b = cast.operands[0];
    }
  }

  Program& program_;
  Graph& graph_;
  const Machine& machine_;
  Editor editor_;
};

}  // namespace

void plan_matmuls(Program& program) { MatmulPlanner(program).run(); }

}  // namespace tilewright::detail
