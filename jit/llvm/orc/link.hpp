// Links objects into this process, with ORC.
#pragma once

#include <string>
#include <string_view>

#include "runtime/launch/abi.hpp"

namespace llvm::orc {
class JITDylib;
}

namespace tilewright::detail {

/// An object in executable memory, which is given back when this is destroyed.
class LinkedObject {
 public:
  LinkedObject(std::string_view object, const std::string& symbol);
  LinkedObject(const LinkedObject&) = delete;
  LinkedObject& operator=(const LinkedObject&) = delete;
  ~LinkedObject();

  [[nodiscard]] Entry entry() const { return entry_; }

 private:
  llvm::orc::JITDylib* library_ = nullptr;
  Entry entry_ = nullptr;
};

}  // namespace tilewright::detail
