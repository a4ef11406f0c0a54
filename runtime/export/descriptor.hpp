// How an exported object describes its kernel to the runtime. Objects outlive the library that
// made them: to change a layout, add a version, and go on reading the old one.
#pragma once

#include <array>
#include <cstdint>

#include "runtime/call/arguments.hpp"
#include "runtime/call/cpu.hpp"
#include "runtime/launch/abi.hpp"

namespace tilewright::detail {

/// Version 2 has the layout of 1, but a parameter may expect panels.
constexpr std::uint32_t descriptor_version = 2;

/// The offset of a string that ends in a zero, from the start of the text.
using TextOffset = std::int32_t;

/// Followed by its parameters, its sites and its text. It holds no pointer, and is aligned to 8.
struct Descriptor {
  std::uint32_t version = descriptor_version;
  std::int32_t threads = 0;
  CpuFeatures features = 0;
  Footprint footprint;
  std::int32_t parameter_count = 0;
  std::int32_t site_count = 0;
  TextOffset name = 0;
  TextOffset file = 0;
  std::int64_t line = 0;
};

struct ParameterRecord {
  DType type = DType::f32;
  std::uint8_t scalar = 0;
  std::uint8_t written = 0;
  std::array<std::uint8_t, 5> unused{};
  Expectation expected;
};

/// A check that may fail at run time.
struct SiteRecord {
  std::int32_t node = 0;
  std::int32_t bound = 0;
  std::int32_t dim = 0;
  TextOffset tensor = 0;
  TextOffset file = 0;
  std::int32_t line = 0;
};

static_assert(sizeof(Descriptor) == 88 && sizeof(ParameterRecord) == 80 &&
              sizeof(SiteRecord) == 24);

/// What an exported C function calls. Each argument points to a tw_tensor, or to a scalar in its
/// own type. Returns a tw_status.
extern "C" std::int32_t tw_rt_call(const Descriptor* descriptor, Entry entry,
                                   const void* const* arguments) noexcept;

}  // namespace tilewright::detail
