#include <tilewright/registry.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <random>
#include <utility>

namespace tilewright {
namespace {

// The standard fixes this generator's output, so samples are the same everywhere.
Tensor sample_of(const InputSpec& input, std::minstd_rand& random) {
  const DType type = input.types.front();
  const Tensor sample = Tensor::empty<float>(input.sample);
  std::vector<float> values(static_cast<std::size_t>(sample.size()));
  for (float& value : values) {
    const auto bits = static_cast<std::int32_t>((random() >> 8) & 0xFFFF);
    value = detail::is_float(type) ? static_cast<float>(bits - 0x8000) / 0x8000
                                   : static_cast<float>(bits % 4);
  }
  return borrow(values, input.sample).cast(type);
}

std::string fault_of(const KernelEntry& entry) {
  if (entry.name.empty() || entry.name.front() == '-')
    return "needs a name that starts with no '-'";
  if (!entry.make) return "has no `make`";
  for (const InputSpec& input : entry.inputs) {
    if (input.types.empty()) return fmt::format("accepts no type for '{}'", input.name);
  }
  if (!std::ranges::is_sorted(entry.inputs, {}, &InputSpec::optional)) {
    return "has a required input after an optional one";
  }
  return "";
}

}  // namespace

Request sample_request(const KernelEntry& entry, const Options& options) {
  Request request = {.inputs = {}, .settings = Settings(entry.settings), .options = options};
  if (entry.samples) {
    request.inputs = entry.samples();
    return request;
  }
  std::minstd_rand random(2024);  // NOLINT(*-random-generator-seed,cert-*)
  for (const InputSpec& input : entry.inputs) request.inputs.push_back(sample_of(input, random));
  return request;
}

void Registry::add(KernelEntry entry, detail::Location where) {
  std::string fault = fault_of(entry);
  if (std::ranges::count(entries_, entry.name, &KernelEntry::name) != 0) {
    fault = "is registered twice";
  }
  if (!fault.empty()) {
    throw Error("bad-argument", fmt::format("kernel '{}' {}", entry.name, fault), where);
  }
  const Settings checked(entry.settings, where);
  entries_.push_back(std::move(entry));
}

const KernelEntry& Registry::at(std::string_view name, detail::Location where) const {
  std::string names;
  for (const KernelEntry& entry : entries_) {
    if (entry.name == name) return entry;
    names += (names.empty() ? "" : ", ") + entry.name;
  }
  throw Error("bad-argument",
              fmt::format("there is no kernel '{}'; this program has {}", name,
                          names.empty() ? "none" : names),
              where);
}

}  // namespace tilewright
