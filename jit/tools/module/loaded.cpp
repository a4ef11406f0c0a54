#include "jit/tools/module/loaded.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <map>
#include <mutex>
#include <span>
#include <utility>

#include "jit/kernel/cache/file.hpp"
#include "jit/kernel/cache/key.hpp"
#include "jit/kernel/names.hpp"
#include "jit/tools/module/build.hpp"
#include "jit/tools/module/image.hpp"
#include "jit/tools/tune/text_file.hpp"
#include "runtime/core/immortal.hpp"

namespace tilewright {
namespace detail {
namespace {

namespace fs = std::filesystem;

/// What TILEWRIGHT_EXPORT was given. It is looked at once all of the statics are made.
struct Offer {
  std::string spelling;
  std::vector<Setting> settings;
  std::function<AnyKernel(const Settings&)> make;
  Location where;
};

/// Those of the module that this thread is loading.
constinit thread_local std::vector<Offer>* offers = nullptr;

[[noreturn]] void refuse_file(const std::string& label, std::string_view fault, Location where) {
  throw Error("bad-file", fmt::format("'{}' {}", label, fault), where);
}

/// Loads from memory, so that the bytes which run are those that were checked, and a file that is
/// built again is loaded again.
const link_map& map_image(const std::string& image, const std::string& label, Location where) {
  const File file(memfd_create("tilewright-module", MFD_CLOEXEC));
  // The loader knows a library by its path, so this number is never given back for another.
  const int kept = file.write(image) ? fcntl(file.descriptor(), F_DUPFD_CLOEXEC, 3) : -1;
  if (kept < 0)
    refuse_file(label, "cannot be loaded: " + std::generic_category().message(errno), where);
  // Not /proc/self, which a debugger would take for its own.
  std::error_code error;
  const std::string path =
      fmt::format("/proc/{}/fd/{}", fs::read_symlink("/proc/self", error).string(), kept);
  void* handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  const link_map* mapped = nullptr;
  if (handle == nullptr || dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void*>(&mapped)) != 0) {
    std::string_view cause = dlerror();
    if (cause.starts_with(path + ": ")) cause.remove_prefix(path.size() + 2);
    const File closed(kept);
    refuse_file(label, fmt::format("cannot be loaded: {}", cause), where);
  }
  return *mapped;
}

/// Loads a module and makes its statics, which may throw.
std::vector<Offer> run_initialisers(std::string image, const std::string& label, Location where) {
  using Initialiser = void (*)(int argc, char** argv, char** variables);
  const Initialisers table = take_initialisers(image);
  const auto* first =
      reinterpret_cast<const Initialiser*>(map_image(image, label, where).l_addr + table.offset);
  std::vector<Offer> found;
  const struct Listening {
    std::vector<Offer>* outer;
    ~Listening() { offers = outer; }
  } listening{std::exchange(offers, &found)};
  char* no_arguments = nullptr;
  for (const Initialiser initialiser : std::span(first, table.bytes / sizeof(Initialiser)))
    initialiser(0, &no_arguments, environ);
  return found;
}

/// A variable gives its own name, without its namespace. Any other expression gives the kernel's.
std::string name_for(const std::string& spelling, const AnyKernel& kernel) {
  std::string last = spelling.substr(spelling.rfind(':') + 1);
  return identifier_for(last) == last ? last : kernel.name();
}

std::vector<ExportedKernel> kernels_of(std::vector<Offer> found) {
  std::vector<ExportedKernel> kernels;
  for (Offer& offer : found) {
    const AnyKernel kernel = offer.make(Settings(offer.settings, offer.where));
    std::string name = name_for(offer.spelling, kernel);
    if (std::ranges::count(kernels, name, &ExportedKernel::name) != 0)
      throw Error("bad-argument", fmt::format("'{}' is exported twice", name), offer.where);
    kernels.push_back({std::move(name), std::move(offer.settings), std::move(offer.make), kernel});
  }
  return kernels;
}

}  // namespace

bool export_kernel(const char* stamp, const char* spelling, const AnyKernel& kernel,
                   NoSettings /*none*/, Location where) {
  return export_kernel(stamp, spelling, [kernel](const Settings&) { return kernel; }, {}, where);
}

bool export_kernel(const char* /*stamp*/, const char* spelling,
                   const std::function<AnyKernel(const Settings&)>& make,
                   std::initializer_list<Setting> settings, Location where) {
  if (offers != nullptr) offers->push_back({spelling, settings, make, where});
  return offers != nullptr;
}

const ExportedKernel& LoadedModule::at(std::string_view name, Location where) const {
  const auto found = std::ranges::find(kernels, name, &ExportedKernel::name);
  if (found != kernels.end()) return *found;
  throw Error("bad-argument",
              fmt::format("'{}' exports no kernel '{}', only {}", label, name, listed_names()),
              where);
}

std::string LoadedModule::listed_names() const {
  std::string text;
  for (const ExportedKernel& exported : kernels)
    text += fmt::format("{}'{}'", text.empty() ? "" : ", ", exported.name);
  return text;
}

const LoadedModule& load_image(std::string image, const std::string& label, Location where) {
  // Held only to look and to add, so that a fork during a load is unlikely to find it locked. Two
  // threads may both load one module, and the first to finish is kept.
  static std::mutex mutex;
  auto& modules = immortal<std::map<Key, LoadedModule>>();
  const Key key = hash(image);
  if (const std::scoped_lock lock(mutex); modules.contains(key)) return modules.at(key);
  check_image(image, label, where);
  std::vector<ExportedKernel> kernels = kernels_of(run_initialisers(image, label, where));
  if (kernels.empty())
    refuse_file(label, "exports no kernel. Put TILEWRIGHT_EXPORT outside any function", where);
  const std::scoped_lock lock(mutex);
  return modules.emplace(key, LoadedModule{label, std::move(image), std::move(kernels)})
      .first->second;
}

const LoadedModule& load_path(const std::string& path, Location where) {
  if (path.find('\0') != std::string::npos)
    throw Error("bad-argument", "a path cannot hold a zero byte", where);
  std::error_code ignored;
  if (fs::exists(path, ignored) && !fs::is_regular_file(path, ignored))
    refuse_file(path, "is not a regular file", where);
  TextFile file = read_text_file(path, max_module_bytes);
  if (file.error) refuse_file(path, "cannot be read: " + file.error.message(), where);
  if (is_binary(file.text)) return load_image(std::move(file.text), path, where);
  if (file.text.find('\0') != std::string::npos) {
    refuse_file(path, "is neither C++ nor a built module. If it is UTF-16 text, save it as UTF-8",
                where);
  }
  return load_image(build_file(path, file.text, where), path, where);
}

}  // namespace detail

std::vector<std::string> Module::names() const {
  std::vector<std::string> names;
  names.reserve(loaded_->kernels.size());
  for (const detail::ExportedKernel& exported : loaded_->kernels) names.push_back(exported.name);
  return names;
}

AnyKernel Module::at(std::string_view name, detail::Location where) const {
  return loaded_->at(name, where).kernel;
}

Module load_module(const std::string& path, detail::Location where) {
  return Module(detail::load_path(path, where));
}

}  // namespace tilewright
