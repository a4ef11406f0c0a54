#include <algorithm>
#include <bit>
#include <set>
#include <utility>

#include "dsl/graph/query.hpp"
#include "jit/lower/access.hpp"
#include "jit/lower/blocking.hpp"
#include "jit/lower/dependence.hpp"
#include "jit/lower/edit.hpp"
#include "jit/lower/origin.hpp"
#include "jit/lower/passes.hpp"

namespace tilewright::detail {
namespace {

/// Bands end here, so that the time to schedule a long unrolled kernel stays linear in its size.
constexpr std::size_t most_sinks_in_band = 48;

using Item = std::variant<Sweep, Matmul>;

struct Context {
  Program& program;
  std::vector<std::vector<NodeId>> users;
  /// For a matmul's operand, the sinks that only feed it. They run as the body of its Pack.
  std::map<NodeId, std::vector<NodeId>> producers;
  std::set<NodeId> deferred;
};

/// Builds the steps of one block. The last band stays open, and sinks join it while they can.
class Scheduler {
 public:
  explicit Scheduler(Context& context)
      : context_(context), program_(context.program), graph_(program_.graph) {}

  std::vector<Step> run(const std::vector<NodeId>& nodes, bool producers_only) {
    for (const NodeId id : nodes) {
      const Node& node = graph_.nodes[id];
      const bool is_box =
          node.op == Op::view || (is_access(node) && reach_of(graph_, node) == Reach::tile);
      if (!producers_only && is_box && may_fault(graph_, node))
        steps_.push_back({Check{id}, {}, {}});
      if (node.body != none) {
        close_band();
        steps_.push_back(
            {Control{id}, Scheduler(context_).run(graph_.blocks[node.body].nodes, false), {}});
      } else if (program_.is_sink[id] && (producers_only || !context_.deferred.contains(id))) {
        add_sink(id);
      }
    }
    close_band();
    return std::move(steps_);
  }

 private:
  void add_sink(NodeId id) {
    const Node& node = graph_.nodes[id];
    const NodeId value = node.op == Op::store ? node.operands[0] : id;
    const Effects effects{reads_of(program_, id), {id}};
    if (const auto found = program_.matmuls.find(id); found != program_.matmuls.end()) {
      add_matmul(found->second);
    } else if (graph_.nodes[value].op == Op::transpose &&
               (value == id || !program_.is_sink[value])) {
      add_step({Transposition{graph_.nodes[value].operands[0], id}, {}, {}}, effects);
    } else if (node.op == Op::top_k || node.op == Op::to_index || node.op == Op::print) {
      close_band();
      steps_.push_back({Single{id}, {}, {}});
    } else {
      Sweep sweep;
      sweep.dims = domain_of(graph_, id);
      sweep.sinks = {id};
      sweep.reduced = folds_lanes(graph_, node) ? node.axes : 0;
      add_item(sweep, sweep.dims[0], effects);
    }
  }

  void add_matmul(const Matmul& matmul) {
    if (needs_pack(matmul)) add_pack(matmul, false);
    if (matmul.a != matmul.b && context_.producers.contains(matmul.a)) add_pack(matmul, true);
    add_item(matmul, graph_.nodes[matmul.node].dims[0],
             {reads_of(program_, matmul), {matmul.sink}});
  }

  void add_pack(const Matmul& matmul, bool is_a) {
    const Pack pack{matmul, is_a, {}, none, 1, 0};
    Step step{pack, {}, {}};
    Effects effects{reads_of(program_, step), {}};
    if (const auto found = context_.producers.find(pack.operand());
        found != context_.producers.end()) {
      for (const NodeId id : found->second) effects.add({reads_of(program_, id), {}});
      step.body = Scheduler(context_).run(found->second, true);
    }
    add_step(std::move(step), effects);
  }

  /// A step goes before the open band if it can, so that the band can go on growing.
  void add_step(Step step, const Effects& effects) {
    if (dependence(graph_, band_effects_, effects)) close_band();
    steps_.push_back(std::move(step));
  }

  void add_item(const Item& item, Dim rows, const Effects& effects) {
    if (!band_.items.empty()) {
      const auto needs = dependence(graph_, band_effects_, effects);
      // A side calculation must not end a band whose values would then need whole tiles.
      const bool is_aside =
          rows.capacity == 1 || (band_.height > 1 && std::holds_alternative<Sweep>(item));
      if (!needs && is_aside && rows != band_.rows && band_.rows.capacity > 1) {
        steps_.push_back({Band{.rows = rows, .items = {item}}, {}, {}});
        return;
      }
      const bool mixes_rows = needs == Locality::anywhere;
      if (mixes_rows && band_.rows.capacity > 1) {
        program_.notes.emplace(
            effects.sinks[0],
            "not fused with the statements before: it needs all of their rows first");
      }
      if (mixes_rows || rows != band_.rows || band_effects_.sinks.size() >= most_sinks_in_band)
        close_band();
    }
    band_.rows = rows;
    band_effects_.add(effects);
    if (const auto* matmul = std::get_if<Matmul>(&item)) band_.height = matmul->rows;
    if (const auto* sweep = std::get_if<Sweep>(&item); sweep != nullptr && merge(*sweep, effects))
      return;
    band_.items.push_back(item);
    item_effects_.push_back(effects);
  }

  /// Adds a sweep of one sink to the latest sweep of its shape that it can be moved up to.
  bool merge(const Sweep& sweep, const Effects& effects) {
    for (std::size_t i = band_.items.size(); i-- > 0;) {
      const auto needs = dependence(graph_, item_effects_[i], effects);
      auto* earlier = std::get_if<Sweep>(&band_.items[i]);
      if (earlier != nullptr && needs <= Locality::element && can_share_loops(*earlier, sweep)) {
        earlier->sinks.push_back(sweep.sinks[0]);
        earlier->reduced |= sweep.reduced;
        item_effects_[i].add(effects);
        return true;
      }
      if (needs) return false;
    }
    return false;
  }

  [[nodiscard]] bool can_share_loops(const Sweep& a, const Sweep& b) const {
    if (a.dims != b.dims) return false;
    // An atomic holds a lock for its whole sweep.
    const auto locks = [&](const Sweep& sweep) {
      return std::ranges::any_of(sweep.sinks, [&](NodeId id) { return graph_.nodes[id].atomic; });
    };
    if (locks(a) && locks(b)) return false;
    // One that locks its whole tile should hold up other workers for as little as it can.
    if ((locks(a) || locks(b)) && inner_axis(a.dims) == 0 && a.dims[0].capacity > 1) return false;
    if (a.reduced != 0 && b.reduced != 0) return a.reduced == b.reduced;
    // Folded axes run innermost, and only trailing ones leave the elements in index order.
    const std::uint32_t reduced = a.reduced | b.reduced;
    for (int axis = std::countr_zero(reduced); axis < inner_axis(a.dims); ++axis) {
      if (((reduced >> axis) & 1U) == 0) return false;
    }
    return true;
  }

  void close_band() {
    if (!band_.items.empty()) steps_.push_back({std::exchange(band_, {}), {}, {}});
    band_effects_ = {};
    item_effects_.clear();
  }

  Context& context_;
  Program& program_;
  const Graph& graph_;
  std::vector<Step> steps_;
  Band band_;
  Effects band_effects_;
  std::vector<Effects> item_effects_;
};

/// Collects, inputs first, the sinks under `id` that nothing but one matmul's operand depends on
/// and that read nothing which changes. Shared values are left where they are.
void find_producers(Context& context, const std::set<BufferId>& written, NodeId id, BlockId block,
                    std::vector<NodeId>& found, int depth) {
  const Program& program = context.program;
  const Node& node = program.graph.nodes[id];
  if (context.users[id].size() != 1 || node.block != block || node.op == Op::matmul || depth > 16)
    return;
  if (program.is_sink[id]) {
    for (const Read& read : reads_of(program, id)) {
      if (read.from_buffer &&
          written.contains(buffer_of(program.graph, program.graph.nodes[read.source])))
        return;
    }
  }
  std::vector<NodeId> inputs = inputs_of(node);
  std::ranges::sort(inputs);
  inputs.erase(std::unique(inputs.begin(), inputs.end()), inputs.end());
  for (const NodeId input : inputs)
    find_producers(context, written, input, block, found, depth + 1);
  if (program.is_sink[id]) found.push_back(id);
}

/// Whether a computed A will be wanted again by a later trip of a loop around it. If not, it is
/// better made a few rows at a time, in the matmul's own band.
bool is_worth_keeping(const Program& program, const std::set<BufferId>& written, NodeId a) {
  const Graph& graph = program.graph;
  const Node& node = graph.nodes[a];
  if (!program.is_sink[a] || element_count(node.dims) > packing_budget / 2 / size_of(node.type))
    return false;
  const Origin origin = origin_of(graph, written, a);
  const auto matters = [&](LoopId loop) { return origin.loops.contains(loop); };
  return origin.is_pure && !std::ranges::all_of(loops_around(graph, node.block), matters);
}

}  // namespace

void schedule(Program& program) {
  const Graph& graph = program.graph;
  Context context{program, users_of(graph), {}, {}};
  const std::set<BufferId> written = written_buffers(graph);
  const auto defer = [&](NodeId operand, NodeId sink) {
    std::vector<NodeId> producers;
    find_producers(context, written, operand, graph.nodes[sink].block, producers, 0);
    context.deferred.insert(producers.begin(), producers.end());
    if (!producers.empty()) context.producers[operand] = producers;
  };
  for (const auto& [sink, matmul] : program.matmuls) {
    if (matmul.a == matmul.b) continue;
    if (needs_pack(matmul)) defer(matmul.b, sink);
    if (is_worth_keeping(program, written, matmul.a)) defer(matmul.a, sink);
  }
  program.steps = Scheduler(context).run(graph.blocks[0].nodes, false);
}

}  // namespace tilewright::detail
