// From Python's arrays and numbers to a kernel's arguments, with no copy.
#include "jit/python/kernel.hpp"

#define NPY_NO_DEPRECATED_API NPY_1_23_API_VERSION
#include <nanobind/ndarray.h>
#include <nanobind/stl/string.h>
#include <numpy/ndarraytypes.h>

#include <array>
#include <bit>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <utility>

namespace tilewright::python {
namespace {

using detail::ParameterKind;

/// One argument of a call.
struct Place {
  const Kernel& kernel;
  std::size_t number;

  [[nodiscard]] const detail::NamedParameter& parameter() const {
    return kernel.parameters[number];
  }
  [[nodiscard]] bool is_written() const { return parameter().kind != ParameterKind::in; }
  [[nodiscard]] std::string text() const {
    return "in kernel '" + kernel.kernel.name() + "', argument " + std::to_string(number) + " (" +
           parameter().name + ")";
  }
  [[noreturn]] void refuse(std::string_view code, const std::string& problem) const {
    throw Error(code, text() + " " + problem, caller);
  }
  [[noreturn]] void refuse_type(const std::string& held) const {
    refuse("dtype-mismatch", "holds " + held + ", but the parameter takes " +
                                 std::string(name_of(parameter().type)) +
                                 ". Convert it, as with astype() or to()");
  }
  [[noreturn]] void refuse_read_only() const {
    refuse("bad-destination", "is an output, but the array is read-only. Pass a copy of it");
  }
  [[noreturn]] void refuse_object(nb::handle object, const char* wanted) const {
    refuse("bad-argument", std::string("is of type ") + Py_TYPE(object.ptr())->tp_name +
                               ", but the parameter takes " + wanted);
  }
};

nb::object helper(const char* name) {
  return nb::module_::import_("tilewright._arguments").attr(name);
}

std::optional<DType> type_of(const PyArray_Descr& type) {
  if (type.byteorder == NPY_OPPBYTE) return std::nullopt;
  switch (type.type_num) {
    case NPY_FLOAT: return DType::f32;
    case NPY_DOUBLE: return DType::f64;
    case NPY_HALF: return DType::f16;
    case NPY_BYTE: return DType::i8;
    case NPY_SHORT: return DType::i16;
    case NPY_INT: return DType::i32;
    case NPY_LONG:
    case NPY_LONGLONG: return DType::i64;
    case NPY_UBYTE: return DType::u8;
    case NPY_USHORT: return DType::u16;
    case NPY_UINT: return DType::u32;
    case NPY_ULONG:
    case NPY_ULONGLONG: return DType::u64;
    case NPY_BOOL: return DType::boolean;
    default: break;
  }
  const std::string_view name = type.typeobj->tp_name;
  if (name == "ml_dtypes.bfloat16") return DType::bf16;
  if (name == "ml_dtypes.float8_e4m3fn") return DType::f8e4m3;
  if (name == "ml_dtypes.float8_e5m2") return DType::f8e5m2;
  return std::nullopt;
}

std::optional<DType> type_of(nb::dlpack::dtype given) {
  using enum nb::dlpack::dtype_code;
  // In the order of DType.
  static constexpr std::array codes = {Float,       Float, Bfloat, Float, Float8_E4M3FN,
                                       Float8_E5M2, Int,   Int,    Int,   Int,
                                       UInt,        UInt,  UInt,   UInt,  Bool};
  for (std::size_t i = 0; i < codes.size(); ++i) {
    const auto type = static_cast<DType>(i);
    if (given.code == static_cast<int>(codes[i]) && given.bits == 8 * size_of(type) &&
        given.lanes == 1) {
      return type;
    }
  }
  return std::nullopt;
}

/// NumPy's own structure is read, since DLPack would cost more than the rest of a small call, and
/// has none of ml_dtypes' types.
Tensor borrow_numpy(nb::handle object, const Place& place) {
  auto* array = reinterpret_cast<PyArrayObject*>(object.ptr());
  const DType type = place.parameter().type;
  if (type_of(*PyArray_DESCR(array)) != type)
    place.refuse_type(nb::str(nb::handle(nb::getattr(object, "dtype"))).c_str());
  const bool read_only = (PyArray_FLAGS(array) & NPY_ARRAY_WRITEABLE) == 0;
  if (read_only && place.is_written()) place.refuse_read_only();
  const int shift = std::countr_zero(static_cast<unsigned>(size_of(type)));
  IntList shape;
  IntList strides;
  for (int d = 0; d < PyArray_NDIM(array); ++d) {
    const std::int64_t size = PyArray_DIMS(array)[d];
    const std::int64_t bytes = PyArray_STRIDES(array)[d];
    if (size > 1 && (bytes & ((1 << shift) - 1)) != 0)
      place.refuse("bad-argument", "has a stride that is not whole elements. Pass a copy of it");
    shape.push_back(size);
    strides.push_back(bytes >> shift);
  }
  const void* data = PyArray_DATA(array);
  Borrowed& last = place.kernel.last[place.number];
  if (data == nullptr || data != last.data || read_only != last.tensor.is_read_only() ||
      shape != last.tensor.shape() || strides != last.tensor.strides()) {
    last = {data, detail::borrow_memory({data, type, read_only}, shape, &strides, caller)};
  }
  return last.tensor;
}

template <class Array>
Tensor borrow_imported(const Array& array, const Place& place) {
  if (array.device_type() != nb::device::cpu::value)
    place.refuse("bad-argument", "is not in the CPU's memory. Move it there");
  const std::optional<DType> type = type_of(array.dtype());
  if (type != place.parameter().type)
    place.refuse_type(type ? std::string(name_of(*type)) : "a type that Tilewright lacks");
  const IntList strides = std::span(array.stride_ptr(), array.ndim());
  return detail::borrow_memory(
      {array.data(), *type, !place.is_written(), std::make_shared<Array>(array)},
      std::span(array.shape_ptr(), array.ndim()), &strides, caller);
}

Tensor borrow_other(nb::handle object, const Place& place) {
  const nb::object lent = helper("lendable")(object, place.is_written(), place.text());
  if (nb::ndarray<> array; place.is_written() && nb::try_cast(lent, array, false))
    return borrow_imported(array, place);
  nb::ndarray<nb::ro> array;
  if (!nb::try_cast(lent, array, false))
    place.refuse_object(object, "an array: NumPy's, PyTorch's, or another that has DLPack");
  if (place.is_written()) place.refuse_read_only();
  return borrow_imported(array, place);
}

Argument number_from(nb::handle object, const Place& place) {
  if (PyFloat_Check(object.ptr())) return PyFloat_AS_DOUBLE(object.ptr());
  if (PyLong_Check(object.ptr())) {
    if (object.is(Py_True) || object.is(Py_False)) return object.is(Py_True);
    if (std::int64_t whole = 0; nb::try_cast(object, whole)) return whole;
    if (std::uint64_t large = 0; nb::try_cast(object, large)) return large;
    place.refuse("bad-argument", "is an integer of more than 64 bits");
  }
  const nb::object plain = helper("plain_number")(object);
  if (plain.is_none()) place.refuse_object(object, "a number");
  return number_from(plain, place);
}

/// A reference that is never given back.
PyTypeObject* numpy_array = nullptr;

}  // namespace

void import_numpy() {
  numpy_array = reinterpret_cast<PyTypeObject*>(
      nb::getattr(nb::module_::import_("numpy"), "ndarray").release().ptr());
}

std::vector<Argument> arguments_for(const Kernel& kernel, nb::handle given) {
  const auto count = static_cast<std::size_t>(PyTuple_GET_SIZE(given.ptr()));
  if (count != kernel.parameters.size()) {
    throw Error("bad-argument",
                kernel.kernel.name() + parameters_text(kernel.parameters) + " takes " +
                    std::to_string(kernel.parameters.size()) + " arguments, and was given " +
                    std::to_string(count),
                caller);
  }
  std::vector<Argument> arguments;
  arguments.reserve(count);
  for (std::size_t i = 0; i < count; ++i) {
    const Place place{kernel, i};
    const nb::handle object = PyTuple_GET_ITEM(given.ptr(), i);
    if (place.parameter().kind == ParameterKind::scalar) {
      arguments.push_back(number_from(object, place));
    } else if (PyObject_TypeCheck(object.ptr(), numpy_array)) {
      arguments.emplace_back(borrow_numpy(object, place));
    } else {
      arguments.emplace_back(borrow_other(object, place));
    }
  }
  return arguments;
}

}  // namespace tilewright::python
