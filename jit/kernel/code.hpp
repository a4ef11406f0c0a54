// Machine code: as bytes, and loaded.
#pragma once

#include <memory>
#include <string>

#include "jit/llvm/orc/link.hpp"
#include "runtime/launch/abi.hpp"

namespace tilewright::detail {

class GdbRegistration;

/// What the compiler makes and the disk cache keeps.
struct Object {
  std::string symbol;
  Footprint footprint;
  std::string bytes;
};

/// An object that is ready to launch. Kernels with equal graphs share one.
struct Code {
  explicit Code(const Object& object)
      : footprint(object.footprint), linked(object.bytes, object.symbol) {}

  Footprint footprint;
  LinkedObject linked;
  std::shared_ptr<GdbRegistration> gdb;  ///< Last, so that gdb forgets the code before it goes.
};

}  // namespace tilewright::detail
