// The `list` command.
#include <fmt/core.h>

#include <algorithm>

#include "jit/tools/driver/command_line.hpp"
#include "jit/tools/driver/kernel_file.hpp"
#include "jit/tools/driver/request.hpp"
#include "jit/tools/measure/text.hpp"

namespace tilewright::detail {
namespace {

std::string table_of(const Registry& registry) {
  std::size_t name_width = 0;
  std::size_t inputs_width = 0;
  for (const KernelEntry& entry : registry.entries()) {
    name_width = std::max(name_width, entry.name.size());
    inputs_width = std::max(inputs_width, input_names(entry).size());
  }
  std::string text;
  for (const KernelEntry& entry : registry.entries()) {
    text += fmt::format("{:{}}  {:{}}  {}\n", entry.name, name_width, input_names(entry),
                        inputs_width, entry.summary);
  }
  return text;
}

std::string details_of(const KernelEntry& entry) {
  std::string text = fmt::format("{}: {}\n", entry.name, entry.summary);
  const std::vector<Tensor> samples = sample_request(entry).inputs;
  for (std::size_t i = 0; i < entry.inputs.size(); ++i) {
    const InputSpec& input = entry.inputs[i];
    text += fmt::format("  input {}{}:", input.name, input.optional ? " (optional)" : "");
    for (const DType type : input.types) text += fmt::format(" {}", name_of(type));
    text += i < samples.size() ? fmt::format("; sample {}\n", type_text(samples[i])) : "\n";
  }
  return text + settings_text(entry.settings);
}

}  // namespace

std::string list_command(const Registry& registry, const CommandLine& line) {
  if (line.kernel.empty()) return table_of(registry);
  if (names_kernel_file(registry, line.kernel)) return describe_kernel_file(line.kernel);
  return details_of(registry.at(line.kernel));
}

}  // namespace tilewright::detail
