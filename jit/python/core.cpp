// The extension tilewright._core: modules and errors. The package around it is the public side.
#include <nanobind/stl/string.h>

#include <string_view>

#include "jit/python/kernel.hpp"
#include "jit/tools/module/build.hpp"
#include "jit/tools/module/loaded.hpp"
#include "runtime/files/atomic_file.hpp"

namespace tilewright::python {
namespace {

std::string text_of(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

/// The module's bytes, and the names that it exports.
template <class Load>
nb::tuple loaded(const Load& load) {
  const detail::LoadedModule* module = nullptr;
  without_gil([&] { module = &load(); });
  nb::list names;
  for (const detail::ExportedKernel& exported : module->kernels) names.append(exported.name);
  return nb::make_tuple(bytes_of(module->image), names);
}

nb::tuple load(const nb::bytes& path) {
  return loaded([text = text_of(path)]() -> auto& { return detail::load_path(text, caller); });
}

nb::tuple compile(const nb::bytes& source, const nb::bytes& label) {
  return loaded([text = text_of(source), name = text_of(label)]() -> auto& {
    return detail::load_image(detail::build_text(text, caller), name, caller);
  });
}

Kernel exported_kernel(const nb::bytes& image, const nb::bytes& label, const std::string& name,
                       const nb::dict& changes) {
  const detail::ExportedKernel& exported =
      detail::load_image(text_of(image), text_of(label), caller).at(name, caller);
  Settings settings(exported.settings, caller);
  for (const auto& [key, value] : changes) {
    const auto setting = nb::cast<std::string>(key);
    double number = 0;
    if (!nb::try_cast(value, number))
      throw Error("bad-argument", "the setting '" + setting + "' takes a number", caller);
    settings.set(setting, number, caller);
  }
  const AnyKernel kernel = changes.size() == 0 ? exported.kernel : exported.make(settings);
  return {kernel, detail::named_parameters(kernel)};
}

void write_file(const nb::bytes& path, const nb::bytes& contents) {
  detail::write_file(text_of(path), text_of(contents), caller);
}

void translate(const std::exception_ptr& failure, void* /*payload*/) {
  try {
    std::rethrow_exception(failure);
  } catch (const Error& error) {
    set_error(error);
  }
}

}  // namespace

void set_error(const Error& error) {
  const std::string start =
      error.file() + ":" + std::to_string(error.line()) + ": " + error.code() + ": ";
  const std::string message(std::string_view(error.what()).substr(start.size()));
  try {
    const nb::object raised = nb::module_::import_("tilewright._errors")
                                  .attr("from_core")(error.code(), bytes_of(message),
                                                     bytes_of(error.file()), error.line());
    PyErr_SetObject(raised.type().ptr(), raised.ptr());
  } catch (nb::python_error& other) {
    other.restore();
  }
}

}  // namespace tilewright::python

NB_MODULE(_core, core) {
  using namespace tilewright::python;
  // Kernels in caches and in globals outlive the module at exit, which is no leak.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate);
  import_numpy();
  bind_kernel(core);
  core.def("load", load);
  core.def("compile", compile);
  core.def("exported_kernel", exported_kernel);
  core.def("library_kernel", library_kernel);
  core.def("write_file", write_file);
  core.attr("version") = TILEWRIGHT_PROJECT_VERSION;
}
