#include "dsl/graph/print.hpp"

#include <fmt/core.h>

#include <array>
#include <set>

#include "jit/lower/access.hpp"
#include "jit/lower/program.hpp"
#include "jit/lower/reads.hpp"

namespace tilewright::detail {
namespace {

class Printer {
 public:
  explicit Printer(const Program& program) : program_(program), graph_(program.graph) {}

  std::string run() {
    const Footprint& footprint = program_.footprint;
    text_ = fmt::format(
        "kernel {}: {}-byte vectors; bytes of root arena {}, worker arena {}, packing {}{}\n",
        graph_.name, program_.options.machine.vector_bytes, footprint.root_arena, footprint.arena,
        footprint.packing, print_position(graph_.where));
    print(program_.steps);
    return text_;
  }

 private:
  void line(NodeId id, const std::string& text) {
    const std::string position = print_position(graph_.nodes[id].where);
    text_ += fmt::format("{:{}}{}{}\n", "", 2 * depth_, text, position);
    if (!noted_.insert(id).second) return;
    for (auto [note, end] = program_.notes.equal_range(id); note != end; ++note) {
      text_ += fmt::format("{:{}}note: {}{}\n", "", 2 * depth_, note->second, position);
    }
  }

  /// A heading that belongs to the statements under it, and so takes none of their notes.
  void heading(NodeId id, const std::string& text) {
    text_ +=
        fmt::format("{:{}}{}{}\n", "", 2 * depth_, text, print_position(graph_.nodes[id].where));
  }

  void print(const std::vector<Step>& steps) {
    ++depth_;
    for (const Step& step : steps) {
      std::visit([&](const auto& what) { print(what); }, step.what);
      print(step.body);
    }
    --depth_;
  }

  [[nodiscard]] std::string index(IndexId id) const { return print_index(graph_, id); }

  [[nodiscard]] std::string fate(NodeId id) const {
    const Node& node = graph_.nodes[id];
    std::string text;
    if (is_access(node)) {
      static constexpr std::array<const char*, 3> reaches = {"in place", "row by row",
                                                             "checked for each vector"};
      text = reaches.at(static_cast<std::size_t>(reach_of(graph_, node)));
    }
    if (const auto found = program_.values.find(id); found != program_.values.end()) {
      text += fmt::format("{}kept for the {}, {} bytes", text.empty() ? "" : ", ",
                          found->second.banded ? "band" : "tile", found->second.bytes);
    }
    return fmt::format("{}  ({})", print_node(graph_, id), text.empty() ? "fused" : text);
  }

  void print(const Sweep& sweep) {
    const std::string width =
        sweep.lanes == 1
            ? "scalar"
            : fmt::format("{} lanes x {} along axis {}, {} tail", sweep.lanes, sweep.unroll,
                          sweep.axis, sweep.masked_tail ? "masked" : "scalar");
    std::string text = fmt::format("{}: {}", sweep.is_stage ? "stage" : "sweep", width);
    if (sweep.columns > 1) text += fmt::format(", {} columns side by side", sweep.columns);
    if (!sweep.woven.empty()) text += ", interleaving stores";
    if (!sweep.prefetches.empty()) text += ", prefetching";
    heading(sweep.sinks[0], text);
    ++depth_;
    if (!sweep.why_scalar.empty())
      heading(sweep.sinks[0], "note: not vectorised: " + sweep.why_scalar);
    std::set<NodeId> shown;
    for (const NodeId sink : sweep.sinks) {
      for (const NodeId id : inlined_in(program_, sink)) {
        if (graph_.nodes[id].op != Op::literal && shown.insert(id).second) line(id, fate(id));
      }
      line(sink, fate(sink));
    }
    --depth_;
  }

  void print(const Matmul& matmul) {
    static constexpr std::array<const char*, 4> products = {"multiply-add", "int16 pairs",
                                                            "bf16 dot", "int8 dot"};
    std::string form = fmt::format("{} lanes along K", matmul.lanes);
    if (matmul.form == MatmulForm::axpy)
      form = fmt::format("rows of B streamed, {} lanes", matmul.lanes);
    if (matmul.form == MatmulForm::blocked) {
      form = fmt::format("{}x{} register block, {}{}", matmul.rows, matmul.vectors * matmul.lanes,
                         products.at(static_cast<std::size_t>(matmul.product)),
                         matmul.prepacked ? ", B packed ahead of time" : "");
    }
    heading(matmul.node,
            fmt::format("matmul: {}{}", form, matmul.accumulates ? ", accumulating" : ""));
    ++depth_;
    for (const Read& read : reads_of(program_, matmul)) {
      if (read.from_buffer) line(read.source, fate(read.source));
    }
    line(matmul.node, fate(matmul.node));
    if (matmul.sink != matmul.node) line(matmul.sink, fate(matmul.sink));
    --depth_;
  }

  void print(const Band& band) {
    const NodeId first = sinks_of({band, {}, {}})[0];
    std::string order = fmt::format("{} at a time", band.height);
    if (band.joins_rows) order += ", or all as one if they adjoin";
    if (band.across) order = "lanes across them";
    if (band.stages > 0) order = fmt::format("staggered over {} stages in one loop", band.stages);
    heading(first, fmt::format("band of {} rows, {}", index(band.rows.length), order));
    ++depth_;
    for (const auto& item : band.items) std::visit([&](const auto& what) { print(what); }, item);
    --depth_;
  }

  void print(const Check& check) {
    heading(check.node, "check bounds of " + print_node(graph_, check.node));
  }
  void print(const Single& single) { line(single.node, print_node(graph_, single.node)); }

  void print(const Transposition& transposition) {
    line(transposition.sink, "transpose in registers: " + fate(transposition.sink));
  }

  void print(const Pack& pack) {
    const std::string reuse =
        pack.slot == none ? "" : fmt::format(", reused from {} slot(s)", pack.slots);
    const char* action = pack.is_a                  ? "compute ahead"
                         : pack.matmul.b_transposed ? "pack transposed"
                                                    : "pack";
    heading(pack.operand(),
            fmt::format("{}{}: {}", action, reuse, print_node(graph_, pack.operand())));
  }

  void print(const Control& control) { line(control.node, print_node(graph_, control.node)); }

  void print(const Grid& grid) {
    for (const LoopId loop : grid.loops) {
      line(graph_.loops[loop].node, "grid: " + print_node(graph_, graph_.loops[loop].node));
    }
  }

  const Program& program_;
  const Graph& graph_;
  std::string text_;
  int depth_ = 0;
  std::set<NodeId> noted_;
};

}  // namespace

std::string print(const Program& program) { return Printer(program).run(); }

}  // namespace tilewright::detail
