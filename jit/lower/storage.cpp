#include <algorithm>
#include <set>

#include "jit/lower/access.hpp"
#include "jit/lower/layout.hpp"
#include "jit/lower/passes.hpp"
#include "jit/lower/reads.hpp"

namespace tilewright::detail {
namespace {

/// Steps are numbered in program order; a span is a step and its body.
struct Span {
  int first = 0;
  int last = 0;
};

struct Lifetime {
  Span span;
  std::size_t depth = 0;  ///< How many steps enclose its scope.
  bool in_grid = false;
  const Step* maker = nullptr;
  int item = 0;  ///< Of the band that makes it.
  bool leaves_item = false;
  bool leaves_step = false;
};

int count_steps(const Step& step) {
  int count = 1;
  for (const Step& inner : step.body) count += count_steps(inner);
  return count;
}

class Allocator {
 public:
  explicit Allocator(Program& program) : program_(program), graph_(program.graph) {}

  void run() {
    block_depth_[0] = 0;
    visit(program_.steps);
    for (const auto& [sink, matmul] : program_.matmuls) {
      // The other forms write only what is live, and a column that they make must stay dense.
      if (matmul.form != MatmulForm::blocked) continue;
      const Node& node = graph_.nodes[sink];
      (node.op == Op::store ? buffer_blocks_[buffer_of(graph_, node)] : value_blocks_[sink])
          .push_back(&matmul);
    }
    for (const auto& [id, lifetime] : values_) place_value(id, lifetime);
    for (const auto& [id, lifetime] : buffers_) place_buffer(id, lifetime);
    for (const auto& [id, lifetime] : panels_)
      requests_.emplace_back(lifetime, &program_.panels.at(id));
    pack_arenas();
  }

 private:
  void visit(std::vector<Step>& steps) {
    for (Step& step : steps) {
      spans_.push_back({next_, next_ + count_steps(step) - 1});
      ++next_;
      const auto* grid = std::get_if<Grid>(&step.what);
      if (grid != nullptr) {
        grid_depth_ = spans_.size();
        for (const LoopId loop : grid->loops)
          block_depth_[graph_.nodes[graph_.loops[loop].node].body] = spans_.size();
      } else if (const auto* control = std::get_if<Control>(&step.what)) {
        block_depth_[graph_.nodes[control->node].body] = spans_.size();
      }
      visit(step.body);
      if (grid != nullptr) grid_depth_ = 0;
      record(step);
      spans_.pop_back();
    }
  }

  [[nodiscard]] Lifetime starting_here(std::size_t depth) const {
    Lifetime lifetime;
    lifetime.span = spans_[depth];
    lifetime.depth = depth;
    lifetime.in_grid = grid_depth_ != 0 && depth >= grid_depth_;
    return lifetime;
  }

  /// A use inside a loop keeps what was made outside it alive for the whole loop.
  void extend(Lifetime& lifetime) const {
    lifetime.span.last =
        std::max(lifetime.span.last, spans_[std::min(lifetime.depth, spans_.size() - 1)].last);
  }

  void touch_buffer(const Step& step, const Node& node, Locality locality) {
    const BufferId id = buffer_of(graph_, node);
    if (graph_.buffers[id].parameter != none) return;
    const std::size_t depth = block_depth_.at(graph_.buffers[id].scope);
    Lifetime& lifetime =
        buffers_.try_emplace(id, starting_here(std::min(depth, spans_.size() - 1))).first->second;
    extend(lifetime);
    if (lifetime.maker == nullptr) lifetime.maker = &step;
    lifetime.leaves_step = lifetime.leaves_step || lifetime.maker != &step ||
                           depth + 1 != spans_.size() || locality == Locality::anywhere ||
                           !keeps_rows(graph_, node);
  }

  void record_uses(Step& step, int item, const std::vector<Read>& reads, NodeId sink,
                   bool in_sweep) {
    for (const Read& read : reads) {
      if (read.from_buffer) {
        touch_buffer(step, graph_.nodes[read.source], read.locality);
        stage(step, read.source);
        continue;
      }
      Lifetime& lifetime = values_.at(read.source);
      extend(lifetime);
      lifetime.leaves_step = lifetime.leaves_step || lifetime.maker != &step;
      lifetime.leaves_item = lifetime.leaves_item || lifetime.leaves_step || lifetime.item != item;
    }
    if (sink == none) return;
    const Node& node = graph_.nodes[sink];
    if (node.op == Op::store) {
      touch_buffer(step, node, Locality::element);
      stage(step, sink);
    } else if (node.op < Op::store) {
      Lifetime& lifetime = values_[sink] = starting_here(spans_.size() - 1);
      lifetime.maker = &step;
      lifetime.item = item;
      // A scan reads its own last result back.
      lifetime.leaves_item =
          !in_sweep || node.op == Op::scan || folds_lanes(graph_, node) || folds_rows(graph_, node);
      lifetime.leaves_step = (node.op == Op::scan && node.axes == 1) || folds_rows(graph_, node);
    }
  }

  void record(Step& step) {
    if (auto* band = std::get_if<Band>(&step.what)) {
      for (int i = 0; i < std::ssize(band->items); ++i) record_item(step, i, band->items[i]);
    } else {
      const std::vector<NodeId> sinks = sinks_of(step);
      record_uses(step, 0, reads_of(program_, step), sinks.empty() ? none : sinks[0], false);
      if (auto* pack = std::get_if<Pack>(&step.what)) place_pack(*pack);
    }
    std::int64_t used = 0;
    for (auto& [id, storage] : step.staging) {
      storage.offset += used;
      used += round_up(storage.bytes, cache_line);
      staged_.push_back(&storage);
    }
    staging_bytes_ = std::max(staging_bytes_, used);
  }

  void record_item(Step& step, int index, const std::variant<Sweep, Matmul>& item) {
    if (const auto* sweep = std::get_if<Sweep>(&item)) {
      for (const NodeId sink : sweep->sinks)
        record_uses(step, index, reads_of(program_, sink), sink, true);
      return;
    }
    const auto& matmul = std::get<Matmul>(item);
    std::vector<Read> reads = reads_of(program_, matmul);
    if (matmul.prepacked) {
      reads.pop_back();
      step.staging[matmul.node] = panel_layout(graph_, matmul);
    }
    record_uses(step, index, reads, matmul.sink, false);
    if (const auto found = panels_.find(matmul.node); found != panels_.end()) extend(found->second);
    if (matmul.group > 1) grouped_.insert(matmul.a);
  }

  void stage(Step& step, NodeId id) {
    const Node& node = graph_.nodes[id];
    if (in_hbm(graph_, node) && reach_of(graph_, node) != Reach::guarded) {
      step.staging.try_emplace(id, staging_layout(graph_, node));
    }
  }

  void place_pack(Pack& pack) {
    if (pack.is_a && pack.slot == none) return;
    Storage& storage =
        pack.is_a ? program_.values[pack.matmul.a] : program_.panels[pack.matmul.node];
    storage = pack_layout(graph_, pack);
    if (pack.slot == none) {
      panels_[pack.matmul.node] = starting_here(spans_.size() - 1);
      return;
    }
    Footprint& footprint = program_.footprint;
    pack.tags = footprint.packing_tags;
    footprint.packing_tags += round_up(pack.slots * 8 * (std::ssize(pack.key) + 1), cache_line);
    storage.arena = Arena::packing;
    storage.offset = footprint.packing;
    storage.slot_bytes = storage.bytes;
    storage.bytes *= pack.slots;
    kept_.push_back(&storage);
    footprint.packing += storage.bytes;
  }

  /// Matmuls write whole register blocks, so their results have room for the last one.
  static Storage padded_layout(Dims dims, DType type, const std::vector<const Matmul*>& writers,
                               bool whole_lines = false) {
    const Dims live = dims;
    for (const Matmul* matmul : writers) {
      dims[0].capacity = std::max(dims[0].capacity, round_up(live[0].capacity, matmul->rows));
      dims[1].capacity = std::max(
          dims[1].capacity,
          round_up(live[1].capacity,
                   std::int64_t{std::max(matmul->vectors, matmul->last_vectors)} * matmul->lanes));
    }
    return tile_layout(dims, type, whole_lines || !writers.empty());
  }

  void place_value(NodeId id, const Lifetime& lifetime) {
    if (!lifetime.leaves_item || program_.values.contains(id)) return;
    const Node& node = graph_.nodes[id];
    const auto* band = std::get_if<Band>(&lifetime.maker->what);
    const bool banded = band != nullptr && !band->across && !lifetime.leaves_step;
    Dims dims = node.dims;
    if (banded) dims[0].capacity = band->height;
    if (grouped_.contains(id)) dims[1].capacity = round_up(dims[1].capacity, 4);
    Storage& storage = program_.values[id] =
        padded_layout(dims, node.type, value_blocks_[id], banded && inner_axis(dims) > 0);
    storage.banded = banded;
    requests_.emplace_back(lifetime, &storage);
  }

  void place_buffer(BufferId id, const Lifetime& lifetime) {
    const Buffer& buffer = graph_.buffers[id];
    const bool on_chip = buffer.space != Space::hbm;
    // If each row lives and dies within one trip of a band, they can all share the same bytes.
    const auto* band = std::get_if<Band>(&lifetime.maker->what);
    const bool one_row =
        on_chip && !lifetime.leaves_step && band != nullptr && !band->across && band->height == 1;
    Dims dims = buffer.dims;
    if (one_row) dims[0].capacity = 1;
    Storage& storage = program_.buffers[id] =
        on_chip ? padded_layout(dims, buffer.type, buffer_blocks_[id])
                : dense_layout(dims, buffer.type);
    if (one_row) storage.steps[0] = 0;
    storage.slot_bytes = on_chip ? round_up(storage.bytes, cache_line) : storage.bytes;
    storage.bytes = storage.slot_bytes * buffer.slots;
    if (on_chip) {
      requests_.emplace_back(lifetime, &storage);
      return;
    }
    const bool is_private = lifetime.in_grid && !buffer.shared;
    storage.arena = is_private ? Arena::private_scratch : Arena::shared_scratch;
    std::int64_t& used =
        is_private ? program_.footprint.private_scratch : program_.footprint.shared_scratch;
    storage.offset = round_up(used, std::max(buffer.alignment, cache_line));
    used = storage.offset + storage.bytes;
  }

  /// First fit, in order of birth.
  std::int64_t pack_arena(Arena arena) {
    std::map<std::int64_t, std::pair<std::int64_t, int>> live;  // offset: end, last step
    std::int64_t size = 0;
    for (const auto& [lifetime, storage] : requests_) {
      if (lifetime.in_grid != (arena == Arena::worker)) continue;
      const int now = lifetime.span.first;
      std::erase_if(live, [&](const auto& entry) { return entry.second.second < now; });
      const std::int64_t bytes = round_up(storage->bytes, cache_line);
      std::int64_t offset = 0;
      for (const auto& [start, rest] : live) {
        if (start - offset >= bytes) break;
        offset = rest.first;
      }
      live[offset] = {offset + bytes, lifetime.span.last};
      storage->arena = arena;
      storage->offset = offset;
      size = std::max(size, offset + bytes);
    }
    return size;
  }

  void pack_arenas() {
    Footprint& footprint = program_.footprint;
    std::ranges::stable_sort(requests_, {},
                             [](const auto& request) { return request.first.span.first; });
    program_.captures = pack_arena(Arena::root);
    const auto reads = std::ranges::count(graph_.nodes, Op::to_index, &Node::op);
    footprint.root_arena = program_.captures + (8 * (reads + (2 * std::ssize(graph_.loops))));
    // Staging comes last, where its pages are seldom touched.
    const std::int64_t tiles = pack_arena(Arena::worker);
    for (Storage* storage : staged_) storage->offset += tiles;
    footprint.arena = tiles + staging_bytes_;
    for (Storage* storage : kept_) storage->offset += footprint.packing_tags;
    footprint.packing += footprint.packing_tags;
  }

  Program& program_;
  const Graph& graph_;
  int next_ = 0;
  std::vector<Span> spans_;  ///< Of the steps being visited, outermost first.
  std::size_t grid_depth_ = 0;
  std::map<BlockId, std::size_t> block_depth_;
  std::map<NodeId, Lifetime> values_;
  std::map<NodeId, Lifetime> panels_;
  std::map<BufferId, Lifetime> buffers_;
  std::map<NodeId, std::vector<const Matmul*>> value_blocks_;
  std::map<BufferId, std::vector<const Matmul*>> buffer_blocks_;
  std::set<NodeId> grouped_;
  std::vector<std::pair<Lifetime, Storage*>> requests_;
  std::vector<Storage*> staged_;
  std::vector<Storage*> kept_;
  std::int64_t staging_bytes_ = 0;
};

}  // namespace

void assign_storage(Program& program) { Allocator(program).run(); }

}  // namespace tilewright::detail
