// Calling, dumping and timing a kernel. Text crosses as bytes, since none of it need be UTF-8.
#include "jit/python/kernel.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include <array>
#include <new>
#include <optional>

#include <tilewright/benchmark.hpp>

#include "jit/tools/driver/request.hpp"
#include "jit/tools/report/page.hpp"

namespace tilewright::python {
namespace {

/// The type's own slot, which saves a small call the look-up and dispatch of a method.
PyObject* call(PyObject* self, PyObject* given, PyObject* keywords) {
  try {
    if (!nb::inst_ready(self))
      throw Error("bad-argument", "get a kernel from load, compile or kernels", caller);
    if (keywords != nullptr && PyDict_Size(keywords) != 0)
      throw Error("bad-argument", "a kernel takes its arguments by position", caller);
    const Kernel& kernel = *nb::inst_ptr<Kernel>(self);
    const std::vector<Argument> arguments = arguments_for(kernel, given);
    without_gil([&] { kernel.kernel.call(arguments, caller); });
    return nb::none().release().ptr();
  } catch (nb::python_error& error) {
    error.restore();
  } catch (const Error& error) {
    set_error(error);
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const std::exception& error) {
    PyErr_Format(PyExc_RuntimeError, "%s", error.what());
  }
  return nullptr;
}

Call call_of(const Kernel& kernel, const nb::tuple& given) {
  return {kernel.kernel, arguments_for(kernel, given), caller};
}

template <class Work>
nb::bytes text_from(const Work& work) {
  std::string text;
  without_gil([&] { text = work(); });
  return bytes_of(text);
}

BenchmarkOptions timing_of(double seconds) {
  if (!(seconds > 0 && seconds <= 3600))
    throw Error("bad-argument", "seconds must be above 0, and at most 3600", caller);
  return {.min_seconds = seconds / 10, .max_seconds = seconds};
}

nb::bytes dump(const Kernel& kernel, const std::string& stage, const nb::tuple& given) {
  const Stage chosen = detail::parse_named(detail::all_stages, stage, "the stage");
  const Call call = call_of(kernel, given);
  return text_from([&] { return call.compile().dump(chosen); });
}

nb::bytes dump_after(const Kernel& kernel, const std::string& pass, const nb::tuple& given) {
  const Call call = call_of(kernel, given);
  return text_from([&] { return call.compile().dump_after(pass, caller); });
}

nb::bytes warnings(const Kernel& kernel, const nb::tuple& given) {
  const Call call = call_of(kernel, given);
  return text_from([&] {
    std::string text;
    for (const auto& [code, message, file, line] : call.compile().warnings())
      text.append(Error(code, message, {file.c_str(), line}).what()).push_back('\0');
    return text;
  });
}

nb::bytes report(const Kernel& kernel, const nb::tuple& given, double seconds) {
  const Call call = call_of(kernel, given);
  return text_from([&] { return detail::report_html(call, timing_of(seconds)); });
}

/// The result as text, and as JSON.
template <class Work>
nb::tuple measured(const Work& work) {
  decltype(work()) result;
  without_gil([&] { result = work(); });
  return nb::make_tuple(bytes_of(to_string(result)), bytes_of(to_json(result)));
}

nb::tuple bench(const Kernel& kernel, const nb::tuple& given, double seconds) {
  const Call call = call_of(kernel, given);
  return measured([&] { return benchmark(call, timing_of(seconds)); });
}

nb::tuple compare_with(const Kernel& kernel, const Kernel& other, const nb::tuple& given,
                       double seconds) {
  const Call first = call_of(kernel, given);
  const Call second = call_of(other, given);
  return measured([&] { return compare(first, second, timing_of(seconds)); });
}

Kernel with_options(const Kernel& kernel, const std::optional<std::string>& target,
                    const std::optional<std::string>& isa, const std::optional<std::string>& engine,
                    std::optional<int> threads, std::optional<bool> stop_at_nan) {
  Options options = kernel.kernel.options();
  if (target) options.target = detail::parse_target(*target, "target");
  if (isa) options.isa = detail::parse_named(detail::all_isas, *isa, "isa");
  if (engine) options.engine = detail::parse_named(detail::all_engines, *engine, "engine");
  options.threads = threads.value_or(options.threads);
  if (options.threads < 0) throw Error("bad-argument", "threads is a count, or 0 for all", caller);
  options.stop_at_nan = stop_at_nan.value_or(options.stop_at_nan);
  return {kernel.kernel.with_options(options), kernel.parameters};
}

nb::list parameters(const Kernel& kernel) {
  nb::list all;
  for (const detail::NamedParameter& parameter : kernel.parameters) {
    all.append(nb::make_tuple(parameter.name, std::string(keyword_of(parameter.kind)),
                              std::string(name_of(parameter.type))));
  }
  return all;
}

}  // namespace

void bind_kernel(nb::module_& core) {
  static const std::array<PyType_Slot, 2> slots = {
      {{Py_tp_call, reinterpret_cast<void*>(call)}, {0, nullptr}}};
  nb::class_<Kernel>(core, "Kernel", nb::type_slots(slots.data()))
      .def(nb::init<const Kernel&>())
      .def("_parameters", parameters)
      .def("_with_options", with_options, nb::arg("target") = nb::none(),
           nb::arg("isa") = nb::none(), nb::arg("engine") = nb::none(),
           nb::arg("threads") = nb::none(), nb::arg("stop_at_nan") = nb::none())
      .def("_dump", dump)
      .def("_dump_after", dump_after)
      .def("_warnings", warnings)
      .def("_bench", bench)
      .def("_compare", compare_with)
      .def("_report", report);
}

}  // namespace tilewright::python
