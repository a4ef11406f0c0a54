// Kernel files: sources that export kernels to the command line, to Python and to `load_module`.
#pragma once

#include <functional>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include <tilewright/kernel.hpp>
#include <tilewright/settings.hpp>

/// Exports a kernel under its variable's name: `TILEWRIGHT_EXPORT(swish);`, outside any function.
/// To export one that has settings, give a function from `const Settings&` to a kernel, and then
/// each Setting: `TILEWRIGHT_EXPORT(swish, {"rows", 128, {32, 64, 128}});`.
#define TILEWRIGHT_EXPORT(kernel, ...)                                                         \
  [[maybe_unused]] static const bool TILEWRIGHT_DETAIL_JOIN(tilewright_export_, __COUNTER__) = \
      ::tilewright::detail::export_kernel(TILEWRIGHT_DETAIL_STAMP, #kernel, kernel, {__VA_ARGS__})

#define TILEWRIGHT_DETAIL_PASTE(a, b) a##b
#define TILEWRIGHT_DETAIL_JOIN(a, b) TILEWRIGHT_DETAIL_PASTE(a, b)
// A module's bytes hold its format and our version, so both can be checked before any of it runs.
#define TILEWRIGHT_DETAIL_STAMP "tilewright-module/1 0.1.0"

namespace tilewright {
namespace detail {
struct LoadedModule;
struct NoSettings {};

// These do nothing unless the file is being loaded as a module, so a program may link it too.
bool export_kernel(const char* stamp, const char* spelling, const AnyKernel& kernel, NoSettings,
                   Location where = std::source_location::current());
bool export_kernel(const char* stamp, const char* spelling,
                   const std::function<AnyKernel(const Settings&)>& make,
                   std::initializer_list<Setting> settings,
                   Location where = std::source_location::current());
}  // namespace detail

/// The kernels that one file exports. Their code stays loaded until the process ends.
class Module {
 public:
  /// Use `tw::load_module` instead.
  explicit Module(const detail::LoadedModule& loaded) : loaded_(&loaded) {}

  /// In the order of the file.
  [[nodiscard]] std::vector<std::string> names() const;
  /// The kernel of that name, with its default settings. Throws "bad-argument" if there is none.
  [[nodiscard]] AnyKernel at(std::string_view name,
                             detail::Location where = std::source_location::current()) const;

 private:
  const detail::LoadedModule* loaded_;
};

/// Loads a built module, or a kernel file, which the C++ compiler builds unless the cache has it.
/// Throws "compile-error" if it does not build, and "bad-file" if it cannot be loaded.
Module load_module(const std::string& path,
                   detail::Location where = std::source_location::current());

}  // namespace tilewright
