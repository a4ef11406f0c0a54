// The part of Python's Kernel that is in C++, and what the extension's files share.
#pragma once

#include <nanobind/nanobind.h>

#include <exception>
#include <string>
#include <vector>

#include <tilewright/kernel.hpp>

#include "jit/tools/module/parameters.hpp"

namespace tilewright::python {

namespace nb = nanobind;

/// An error with this place is blamed on the Python statement that made the call.
inline constexpr detail::Location caller;

/// A tensor over NumPy's memory. That may since have been freed, so it is used only for an array
/// that has the same address and layout.
struct Borrowed {
  const void* data = nullptr;
  Tensor tensor;
};

struct Kernel {
  AnyKernel kernel;
  std::vector<detail::NamedParameter> parameters;
  /// For each parameter, under the GIL. Borrowing again would be a third of a small call.
  mutable std::vector<Borrowed> last = std::vector<Borrowed>(parameters.size());
};

void bind_kernel(nb::module_& core);
/// The kernel that `tilewright.kernels` makes from these settings.
Kernel library_kernel(const std::string& name, const nb::dict& settings);
/// Call it once, before `arguments_for`.
void import_numpy();
/// Borrows each array in the tuple `given`, which must outlive the result.
std::vector<Argument> arguments_for(const Kernel& kernel, nb::handle given);
/// Raises `tilewright.Error` in Python.
void set_error(const Error& error);

inline nb::bytes bytes_of(const std::string& text) { return nb::bytes(text.data(), text.size()); }

/// Runs `work` while other Python threads run. Python ends a daemon thread that wants the lock back
/// at exit by unwinding it, so that cannot be left to a destructor.
template <class Work>
void without_gil(const Work& work) {
  std::exception_ptr failure;
  PyThreadState* thread = PyEval_SaveThread();
  try {
    work();
  } catch (...) {
    failure = std::current_exception();
  }
  PyEval_RestoreThread(thread);
  if (failure) std::rethrow_exception(failure);
}

}  // namespace tilewright::python
