// The command line's kernel files and built modules, dressed as entries of a registry.
#pragma once

#include <string>

#include "jit/tools/driver/request.hpp"

namespace tilewright::detail {

/// Whether `kernel` is to be read as FILE or FILE:NAME. A name in the registry never is.
bool names_kernel_file(const Registry& registry, const std::string& kernel);
/// Builds the file if need be, and matches the command's arguments to the kernel's parameters.
Subject subject_in_file(const CommandLine& line, InputFiles& files);
/// What `list FILE` prints.
std::string describe_kernel_file(const std::string& kernel);

}  // namespace tilewright::detail
