#include "jit/kernel/debug/gdb.hpp"

#include <elf.h>

#include <cstdint>
#include <cstring>
#include <mutex>
#include <utility>

#include "jit/llvm/backend/functions.hpp"

namespace tilewright::detail {

// gdb fixes these layouts and the two names below.
struct GdbEntry {
  GdbEntry* next;
  GdbEntry* previous;
  const char* image;
  std::uint64_t bytes;
};

enum class GdbAction : std::uint32_t { none, add, remove };  // NOLINT(performance-enum-size)

struct GdbDescriptor {
  std::uint32_t version;
  GdbAction action;
  GdbEntry* subject;
  GdbEntry* first;
};

// gdb looks for a pair in each library. Ours is protected, so that we never use the list of another
// JIT in the process, whose lock we do not hold.
// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" {
[[gnu::visibility("protected")]] GdbDescriptor __jit_debug_descriptor = {1, GdbAction::none,
                                                                         nullptr, nullptr};
[[gnu::visibility("protected"), gnu::noinline]] void __jit_debug_register_code() {
  asm volatile("" ::: "memory");
}
}
// NOLINTEND(bugprone-reserved-identifier)

class GdbRegistration {
 public:
  explicit GdbRegistration(std::string image) : image_(std::move(image)) {
    const std::scoped_lock lock(list_mutex);
    entry_ = {__jit_debug_descriptor.first, nullptr, image_.data(), image_.size()};
    if (entry_.next != nullptr) entry_.next->previous = &entry_;
    __jit_debug_descriptor.first = &entry_;
    announce(GdbAction::add);
  }
  GdbRegistration(const GdbRegistration&) = delete;
  GdbRegistration& operator=(const GdbRegistration&) = delete;
  ~GdbRegistration() {
    const std::scoped_lock lock(list_mutex);
    if (entry_.next != nullptr) entry_.next->previous = entry_.previous;
    (entry_.previous != nullptr ? entry_.previous->next : __jit_debug_descriptor.first) =
        entry_.next;
    announce(GdbAction::remove);
  }

 private:
  void announce(GdbAction action) {
    __jit_debug_descriptor.subject = &entry_;
    __jit_debug_descriptor.action = action;
    __jit_debug_register_code();
  }

  static inline std::mutex list_mutex;
  std::string image_;
  GdbEntry entry_{};
};

// gdb relocates the line tables itself, once the section header says where the code is.
std::shared_ptr<GdbRegistration> register_with_gdb(const Object& object, const Code& code) {
  const ObjectMap map = map_object(object.bytes, object.symbol,
                                   reinterpret_cast<std::uintptr_t>(code.linked.entry()));
  std::string image = object.bytes;
  Elf64_Ehdr header;
  std::memcpy(&header, image.data(), sizeof header);
  char* section = image.data() + header.e_shoff + (map.text_section * sizeof(Elf64_Shdr));
  std::memcpy(section + offsetof(Elf64_Shdr, sh_addr), &map.text_address, sizeof map.text_address);
  return std::make_shared<GdbRegistration>(std::move(image));
}

}  // namespace tilewright::detail
