// Modules in this process. None is ever unloaded, since kernels and errors point into them.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include <tilewright/module.hpp>

namespace tilewright::detail {

struct ExportedKernel {
  std::string name;
  std::vector<Setting> settings;
  std::function<AnyKernel(const Settings&)> make;
  AnyKernel kernel;  ///< With the default settings.
};

struct LoadedModule {
  std::string label;  ///< The path that it was first loaded by, for messages.
  std::string image;  ///< All that another process needs to load it.
  std::vector<ExportedKernel> kernels;

  /// Throws "bad-argument" if it has no such kernel.
  [[nodiscard]] const ExportedKernel& at(std::string_view name, Location where) const;
  /// Such as "'a', 'b'".
  [[nodiscard]] std::string listed_names() const;
};

/// The same bytes give the same module again, with all that its kernels have compiled.
const LoadedModule& load_image(std::string image, const std::string& label, Location where);
/// A kernel file or a built module, told apart by their contents.
const LoadedModule& load_path(const std::string& path, Location where);

}  // namespace tilewright::detail
