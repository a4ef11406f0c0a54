// From a command line to what a registered kernel is asked for.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <tilewright/registry.hpp>

#include "jit/kernel/names.hpp"
#include "jit/tools/driver/command_line.hpp"
#include "jit/tools/driver/input_files.hpp"
#include "jit/tools/driver/messages.hpp"

namespace tilewright::detail {

/// The one of `values` that `name` spells; `option` is for the message if there is none.
template <class Enum, std::size_t N>
Enum parse_named(const std::array<Enum, N>& values, const std::string& name, const char* option) {
  if (const std::optional<Enum> found = find_named(values, name)) return *found;
  std::string names;
  for (const Enum value : values)
    names += (names.empty() ? "" : ", ") + std::string(name_of(value));
  refuse(std::string(option) + " is '" + name + "', and must be one of " + names);
}

/// The entry's settings with `--set` applied. A setting that is given has no other candidate.
std::vector<Setting> settings_for(const KernelEntry& entry, const CommandLine& line);
/// Reads and converts the files, or takes the samples if there are none, and applies the options.
Request request_for(const KernelEntry& entry, const CommandLine& line);
/// The same, for a command that reads its inputs more than once.
Request request_for(const KernelEntry& entry, const CommandLine& line, InputFiles& files);

}  // namespace tilewright::detail
