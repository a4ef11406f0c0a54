#include <algorithm>
#include <bit>
#include <map>
#include <set>

#include "dsl/graph/query.hpp"
#include "jit/lower/access.hpp"
#include "jit/lower/blocking.hpp"
#include "jit/lower/edit.hpp"
#include "jit/lower/passes.hpp"
#include "jit/lower/reads.hpp"

namespace tilewright::detail {
namespace {

/// Stages that together cost more than this keep the core busy by themselves.
constexpr int dearest_stages = 16;
constexpr int most_stages = 4;
/// With fewer rows for each stage, most would go through while some stage has none.
constexpr std::int64_t least_rows_per_stage = 4;
/// A cheaper loop runs far enough ahead of itself to need no prefetch.
constexpr int cheapest_to_fetch_for = 4;
constexpr std::int64_t bytes_in_flight = 2048;
constexpr std::int64_t gathered_rows = 16;

/// The most bytes of its arguments that a kernel can reach. An output's size is often a run-time
/// value when the loops that fill it are not.
double most_bytes_reached(const Graph& graph) {
  std::map<BufferId, double> reached;
  for (const NodeId id : nodes_in(graph)) {
    const Node& node = graph.nodes[id];
    if (!in_hbm(graph, node)) continue;
    const MemrefTileND& access = graph.accesses[node.access];
    double bytes = size_of(node.type);
    for (std::size_t d = 0; d < access.indices.size(); ++d) {
      const auto last = static_cast<double>(range_of(graph, access.indices[d], node.dims).high);
      const auto size =
          static_cast<double>(range_of(graph, graph.buffers[access.buffer].dims[d].length).high);
      bytes *= std::max(std::min(last + 1, size), 0.0);
    }
    reached[access.buffer] = std::max(reached[access.buffer], bytes);
  }
  double total = 0;
  for (const auto& [buffer, bytes] : reached) total += bytes;
  return total;
}

class Pacer {
 public:
  explicit Pacer(const Program& program)
      : program_(program),
        graph_(program.graph),
        machine_(program.options.machine),
        bytes_reached_(most_bytes_reached(program.graph)) {}

  void run(std::vector<Step>& steps) {
    for (Step& step : steps) {
      run(step.body);
      auto* band = std::get_if<Band>(&step.what);
      if (band == nullptr || band->across || band->rows.capacity == 1) continue;
      std::vector<Sweep*> sweeps;
      sweeps.reserve(band->items.size());
      for (auto& item : band->items) sweeps.push_back(std::get_if<Sweep>(&item));
      if (std::ranges::count(sweeps, nullptr) > 0) continue;
      if (may_outgrow_cache() && fetch_gathered_rows(*band, sweeps)) continue;
      if (stagger(*band, sweeps) || sweeps.size() == 1) {
        if (bytes_reached_ > beyond_caches) fetch_along_rows(sweeps);
        continue;
      }
      band->height = height_of(*band, sweeps);
      if (!may_outgrow_cache()) continue;
      band->height == 1 ? fetch_next_row(sweeps, step) : fetch_next_band(sweeps, band->height);
    }
  }

 private:
  static std::int64_t row_length(const Sweep* sweep) {
    return element_count(sweep->dims) / std::max<std::int64_t>(sweep->dims[0].capacity, 1);
  }

  /// Cheap sweeps that follow one another use memory in bursts: one only reads, the next needs
  /// nothing, the last only writes. In one loop, on different rows, they stream as a copy does.
  bool stagger(Band& band, const std::vector<Sweep*>& sweeps) const {
    const Sweep& longest = *std::ranges::max(sweeps, {}, row_length);
    if (longest.dims.size() != 2 || longest.lanes == 1 || row_length(&longest) <= short_row)
      return false;
    std::vector<Sweep*> stages;
    int cost = 0;
    for (Sweep* sweep : sweeps) {
      if (sweep->dims != longest.dims) continue;
      const bool locks =
          std::ranges::any_of(sweep->sinks, [&](NodeId id) { return graph_.nodes[id].atomic; });
      if (locks || sweep->lanes != longest.lanes || sweep->unroll != longest.unroll ||
          sweep->masked_tail != longest.masked_tail)
        return false;
      stages.push_back(sweep);
      cost += sweep->cost;
    }
    const auto count = static_cast<int>(stages.size());
    if (count < 2 || count > most_stages || cost > dearest_stages ||
        band.rows.capacity < count * least_rows_per_stage)
      return false;
    for (Sweep* sweep : stages) sweep->is_stage = true;
    band.stages = count;
    band.height = static_cast<int>(std::bit_ceil(stages.size()));
    return true;
  }

  /// A sweep has to wait for what the one before it reduced or stored. So rows go through each
  /// sweep a few at a time, and the next ones fill the wait, unless that time is better spent
  /// prefetching.
  [[nodiscard]] int height_of(const Band& band, const std::vector<Sweep*>& sweeps) const {
    const std::int64_t longest =
        std::max<std::int64_t>(row_length(std::ranges::max(sweeps, {}, row_length)), 1);
    if (longest > short_row && may_outgrow_cache()) return 1;
    const std::int64_t fitting = machine_.l1_bytes / 4 / (longest * size_of(DType::f32));
    // Fewer rows make for shorter bursts of loads and stores.
    const std::int64_t most = may_outgrow_cache() ? 4 : 8;
    return static_cast<int>(
        std::clamp<std::int64_t>(std::min(fitting, band.rows.capacity), 1, most));
  }

  /// Where the arguments are in the second-level cache, prefetches only take up issue slots.
  [[nodiscard]] bool may_outgrow_cache() const { return bytes_reached_ > machine_.l2_bytes; }

  [[nodiscard]] std::set<NodeId> loads_in(const Sweep& sweep) const {
    std::set<NodeId> loads;
    for (const NodeId sink : sweep.sinks) {
      for (const Read& read : reads_of(program_, sink)) {
        if (read.from_buffer) loads.insert(read.source);
      }
    }
    return loads;
  }

  /// Has the sweep prefetch for an access, if that runs along memory as the sweep does.
  void offer(Sweep& sweep, NodeId id) const {
    const Node& node = graph_.nodes[id];
    if (in_hbm(graph_, node) && node.dims == sweep.dims && reach_of(graph_, node) == Reach::tile &&
        fixed_step(graph_, node, sweep.axis) == 1 &&
        std::ranges::count(sweep.prefetches, id) == 0) {
      sweep.prefetches.push_back(id);
    }
  }

  /// Hardware cannot guess where the next gathered or scattered row is. Where a band does nothing
  /// else, it works out several rows' addresses first, so that each row can fetch the one after.
  bool fetch_gathered_rows(Band& band, const std::vector<Sweep*>& sweeps) const {
    const auto is_wide = [](const Sweep* sweep) { return row_length(sweep) > 1; };
    if (std::ranges::count_if(sweeps, is_wide) != 1) return false;
    Sweep& sweep = **std::ranges::find_if(sweeps, is_wide);
    for (const NodeId id : sweep.sinks) {
      const Node& node = graph_.nodes[id];
      if (in_hbm(graph_, node) && node.address != none && reach_of(graph_, node) == Reach::row &&
          fixed_step(graph_, node, sweep.axis) == 1 && sweep.lanes > 1)
        sweep.prefetches.push_back(id);
    }
    if (sweep.prefetches.empty()) return false;
    band.height = static_cast<int>(std::min<std::int64_t>(band.rows.capacity, gathered_rows));
    return true;
  }

  /// A loop with work to do keeps too few loads in flight to cover the time that memory takes.
  void fetch_along_rows(const std::vector<Sweep*>& sweeps) const {
    std::set<NodeId> loads;
    int cost = 0;
    for (const Sweep* sweep : sweeps) {
      cost += sweep->cost;
      loads.merge(loads_in(*sweep));
    }
    Sweep& first = **std::ranges::max_element(sweeps, {}, row_length);
    if (first.lanes == 1 || cost < cheapest_to_fetch_for) return;
    for (const NodeId id : loads) offer(first, id);
    if (!first.prefetches.empty())
      first.bytes_ahead = bytes_in_flight / std::ssize(first.prefetches);
  }

  /// Short rows are read in bursts, too brief for the hardware to get ahead of.
  void fetch_next_band(const std::vector<Sweep*>& sweeps, int height) const {
    std::set<NodeId> seen;
    for (Sweep* sweep : sweeps) {
      if (sweep->lanes == 1) continue;
      for (const NodeId id : loads_in(*sweep)) {
        if (seen.insert(id).second) offer(*sweep, id);
      }
      sweep->rows_ahead = height;
    }
  }

  /// While a row is worked on in the cache, the memory system would stand idle. So the slowest
  /// sweep fetches what the first will read next, and what the last is about to write.
  void fetch_next_row(std::vector<Sweep*> sweeps, const Step& step) const {
    std::erase_if(sweeps, [](const Sweep* sweep) { return sweep->lanes == 1; });
    if (sweeps.size() < 2) return;
    const auto slowest = [&](auto first, auto last) {
      return *std::ranges::max_element(first, last, {}, &Sweep::cost);
    };
    Sweep& reader = *slowest(sweeps.begin() + 1, sweeps.end());
    for (const Read& read : reads_of(program_, step)) {
      if (read.from_buffer) offer(reader, read.source);
    }
    reader.rows_ahead = 1;
    Sweep& writer = *slowest(sweeps.begin(), sweeps.end() - 1);
    for (const NodeId sink : sweeps.back()->sinks) {
      if (graph_.nodes[sink].op == Op::store) offer(writer, sink);
    }
  }

  const Program& program_;
  const Graph& graph_;
  const Machine& machine_;
  double bytes_reached_;
};

}  // namespace

void pace(Program& program) { Pacer(program).run(program.steps); }

}  // namespace tilewright::detail
