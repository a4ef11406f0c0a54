#include <map>

#include "jit/kernel/fault_site.hpp"
#include "jit/tools/export/export.hpp"
#include "runtime/export/descriptor.hpp"
#include "runtime/tensor/panels.hpp"

namespace tilewright::detail {
namespace {

class Text {
 public:
  TextOffset add(std::string_view string) {
    const auto [entry, is_new] =
        offsets_.try_emplace(string, static_cast<TextOffset>(bytes_.size()));
    if (is_new) bytes_.append(string).push_back('\0');
    return entry->second;
  }
  /// The base name only: the object may go to other machines.
  TextOffset add_file(std::string_view path) { return add(path.substr(path.rfind('/') + 1)); }
  [[nodiscard]] const std::string& bytes() const { return bytes_; }

 private:
  std::map<std::string_view, TextOffset> offsets_;
  std::string bytes_;
};

template <class Record>
std::string bytes_of(const std::vector<Record>& records) {
  static_assert(std::has_unique_object_representations_v<Record>);
  if (records.empty()) return {};
  return {reinterpret_cast<const char*>(records.data()), records.size() * sizeof(Record)};
}

std::vector<ParameterRecord> parameter_records(const Variant& variant) {
  std::vector<ParameterRecord> records;
  for (const Parameter& parameter : variant.traced.parameters) {
    ParameterRecord record;
    record.type = parameter.type;
    record.scalar = parameter.kind == ParameterKind::scalar ? 1 : 0;
    record.written =
        parameter.kind == ParameterKind::out || parameter.kind == ParameterKind::in_out ? 1 : 0;
    record.expected = variant.signature[records.size()];
    if (std::optional<Packing> packing = parameter.packing) {
      packing->keep_unpacked = false;
      record.expected.set_packing(code_of(*packing));
    }
    records.push_back(record);
  }
  return records;
}

std::vector<SiteRecord> site_records(const Graph& graph, Text& text) {
  std::vector<SiteRecord> records;
  for (NodeId node = 0; node < std::ssize(graph.nodes); ++node) {
    if (graph.nodes[node].access == none) continue;
    const std::vector<Bound>& bounds = graph.accesses[graph.nodes[node].access].bounds;
    for (std::int32_t bound = 0; bound < std::ssize(bounds); ++bound) {
      if (bounds[bound].proven) continue;
      const FaultSite site = site_of(graph, node, bound);
      records.push_back({node, bound, site.dim, text.add(site.tensor),
                         text.add_file(site.where.file), site.where.line});
    }
  }
  return records;
}

}  // namespace

std::string describe(const Variant& variant, const Footprint& footprint) {
  const Graph& graph = variant.plan.graph;
  Text text;
  const auto parameters = parameter_records(variant);
  const auto sites = site_records(graph, text);
  const Descriptor header{.threads = variant.threads,
                          .features = parse_features(variant.code_options.machine.features),
                          .footprint = footprint,
                          .parameter_count = static_cast<std::int32_t>(parameters.size()),
                          .site_count = static_cast<std::int32_t>(sites.size()),
                          .name = text.add(graph.name),
                          .file = text.add_file(graph.where.file),
                          .line = graph.where.line};
  return bytes_of(std::vector{header}) + bytes_of(parameters) + bytes_of(sites) + text.bytes();
}

}  // namespace tilewright::detail
