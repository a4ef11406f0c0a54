// Links objects into this process, with ORC.
#pragma once

#include <string>
#include <string_view>

#include "runtime/launch/abi.hpp"

namespace llvm::orc {
class JITDylib;
}

namespace tilewright::detail {

struct LinkSession;

/// An object in executable memory, which is given back when this is destroyed. Unwinders know of it
/// until then.
class LinkedObject {
 public:
  /// Throws std::bad_alloc if memory or mappings run out.
  LinkedObject(std::string_view object, const std::string& symbol);
  LinkedObject(const LinkedObject&) = delete;
  LinkedObject& operator=(const LinkedObject&) = delete;
  ~LinkedObject();

  [[nodiscard]] Entry entry() const { return entry_; }

 private:
  LinkSession* session_ = nullptr;
  llvm::orc::JITDylib* library_ = nullptr;
  Entry entry_ = nullptr;
  std::string_view unwind_tables_;
};

}  // namespace tilewright::detail
