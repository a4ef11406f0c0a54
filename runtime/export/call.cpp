#include "runtime/export/call.hpp"

#include <cstring>
#include <vector>

#include <fmt/core.h>

#include <tilewright/export.h>

#include "runtime/call/fault.hpp"
#include "runtime/launch/launch.hpp"
#include "runtime/tensor/panels.hpp"

namespace tilewright::detail {
namespace {

/// The parts of a descriptor.
struct Described {
  explicit Described(const Descriptor& start)
      : header(start),
        parameters(reinterpret_cast<const ParameterRecord*>(&start + 1), start.parameter_count),
        sites(reinterpret_cast<const SiteRecord*>(parameters.data() + parameters.size()),
              start.site_count),
        text(reinterpret_cast<const char*>(sites.data() + sites.size())),
        call{text + start.name, {text + start.file, static_cast<int>(start.line)}} {}

  const Descriptor& header;
  std::span<const ParameterRecord> parameters;
  std::span<const SiteRecord> sites;
  const char* text;
  CallSite call;
};

void check_cpu(const Described& kernel) {
  const CpuFeatures missing = kernel.header.features & ~host_features();
  if (missing == 0) return;
  throw Error(
      "unsupported-cpu",
      fmt::format("in kernel '{}', this CPU lacks {}. Export it for an older instruction set",
                  kernel.call.kernel, feature_string(missing)),
      kernel.call.where);
}

std::int64_t read_scalar(const void* value, DType type) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, value, size_of(type));
  const int spare = is_signed_integer(type) ? 64 - (8 * size_of(type)) : 0;
  return static_cast<std::int64_t>(bits << spare) >> spare;
}

void check_expectation(const Expectation& expected, const Passed& argument, std::size_t number,
                       const CallSite& call) {
  const Tensor& tensor = *argument.tensor;
  if (!expected.shape_fits(tensor)) {
    call.refuse("shape-mismatch", number,
                fmt::format("has shape {}, but the kernel was exported for {}",
                            to_string(tensor.shape()), shape_text(expected)));
  }
  if (expected.packing() != TensorInternals::packing(tensor)) {
    call.refuse("bad-argument", number,
                fmt::format("is {}, but the kernel was exported for a tensor {}",
                            packing_text(TensorInternals::packing(tensor)),
                            packing_text(expected.packing())));
  }
  if (!expected.strides_fit(tensor)) {
    call.refuse("bad-argument", number,
                fmt::format("has strides {}, but the kernel was exported for {}",
                            to_string(tensor.strides()), strides_text(expected)));
  }
  if (argument.same_as != expected.same_as && tensor.size() != 0) {
    const bool wanted = expected.same_as != number;
    call.refuse(
        "aliased-arguments", number,
        fmt::format("must {}be the same view as argument {}, as when the kernel was exported",
                    wanted ? "" : "not ", wanted ? expected.same_as : argument.same_as));
  }
}

FaultSite find_site(const Described& kernel, const Fault& fault) {
  for (const SiteRecord& site : kernel.sites) {
    if (site.node != fault.node || site.bound != fault.bound) continue;
    return {kernel.call.kernel,
            kernel.text + site.tensor,
            site.dim,
            {kernel.text + site.file, site.line}};
  }
  return {kernel.call.kernel, {}, 0, kernel.call.where};
}

template <class Entry>
std::string list_text(int count, const Entry& entry) {
  std::string text = "[";
  for (int d = 0; d < count; ++d) text.append(d == 0 ? "" : ", ").append(entry(d));
  return text + "]";
}

}  // namespace

Tensor read_tensor(const tw_tensor* given, std::size_t number, const CallSite& call) {
  if (given == nullptr) call.refuse("bad-argument", number, "is a null pointer");
  const std::int32_t dtype = given->dtype & ~packed_flag;
  if (given->rank < 0 || given->rank > max_rank || dtype < 0 || dtype > TW_BOOL) {
    call.refuse("bad-argument", number,
                fmt::format("has rank {} and dtype {}; no tensor has", given->rank, given->dtype));
  }
  const HostMemory memory{given->data, static_cast<DType>(dtype)};
  const IntList shape = std::span(given->shape, given->rank);
  const IntList strides = std::span(given->strides, given->rank);
  if (dtype == given->dtype) return borrow_memory(memory, shape, &strides, call.where);
  const auto packing = packing_of(static_cast<std::uint32_t>(given->strides[packing_stride]));
  if (!packing)
    call.refuse("bad-argument", number, "is marked as packed, but tw_pack did not make it");
  const std::int64_t count = count_in_panels(memory.type, shape, *packing, call.where);
  return TensorInternals::of_panels(borrow_memory(memory, {count}, nullptr, call.where), shape,
                                    *packing);
}

std::string packing_text(std::uint32_t code) {
  const std::optional<Packing> packing = packing_of(code);
  if (!packing) return "not packed";
  return fmt::format("from tw_pack with {{{}, {}, {}}}", packing->axis, packing->block,
                     packing->head);
}

std::string shape_text(const Expectation& expected) {
  return list_text(expected.rank, [&](int d) {
    return (expected.fixed_sizes >> d & 1) != 0 ? std::to_string(expected.sizes[d]) : "any";
  });
}

std::string strides_text(const Expectation& expected) {
  if (expected.density == Expectation::dense) return "a dense, row-major tensor";
  return list_text(expected.rank,
                   [&](int d) { return (expected.unit_strides >> d & 1) != 0 ? "1" : "any"; });
}

void call_exported(const Descriptor& descriptor, Entry entry, const void* const* arguments) {
  const Described kernel(descriptor);
  check_cpu(kernel);
  std::vector<Tensor> tensors(kernel.parameters.size());
  std::vector<Passed> passed(kernel.parameters.size());
  Slots slots;
  std::int64_t* slot = slots.data();
  for (std::size_t i = 0; i < passed.size(); ++i) {
    const ParameterRecord& parameter = kernel.parameters[i];
    if (parameter.scalar != 0) {
      *slot++ = read_scalar(arguments[i], parameter.type);
      continue;
    }
    tensors[i] = read_tensor(static_cast<const tw_tensor*>(arguments[i]), i, kernel.call);
    passed[i] = {&tensors[i], parameter.type, parameter.written != 0, 0};
    slot = write_slots(tensors[i], slot);
  }
  check_tensors(passed, kernel.call);
  for (std::size_t i = 0; i < passed.size(); ++i) {
    if (passed[i].tensor != nullptr)
      check_expectation(kernel.parameters[i].expected, passed[i], i, kernel.call);
  }
  const Fault fault = launch(entry, descriptor.footprint, slots.data(), descriptor.threads,
                             Windows::borrowed, kernel.call.where)
                          .fault;
  if (fault.kind != FaultKind::none) throw fault_error(fault, find_site(kernel, fault));
}

}  // namespace tilewright::detail
