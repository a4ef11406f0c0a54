#include "jit/llvm/backend/scope.hpp"

#include <cxxabi.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <new>
#include <thread>

#include <llvm/Support/ErrorHandling.h>

#include <tilewright/error.hpp>

#include "jit/llvm/backend/imports.hpp"

namespace tilewright::detail {
namespace {

constinit std::atomic<int> threads_inside = 0;
constinit std::atomic<bool> closed = false;
constinit thread_local int depth = 0;  ///< Of usable scopes.
constinit thread_local bool is_exiting = false;

int own_count() { return depth > 0 ? 1 : 0; }

// Exit destroys statics last to first, so those made by the first compilation would go before any
// of the program's own, whose destructors may compile. The language has no way to reorder them.
// Another user of the same LLVM keeps its destructors, such as the one that flushes llvm::outs().
int at_exit_unless_ours(void (*destructor)(void*), void* object, void* library) {
  return depth > 0 ? 0 : abi::__cxa_atexit(destructor, object, library);
}

[[noreturn]] void on_failed_allocation(void* /*data*/, const char* reason, bool /*report*/) {
  if (depth > 0) throw std::bad_alloc();
  std::fprintf(stderr, "LLVM ran out of memory: %s\n", reason);
  std::abort();
}

/// Made after LLVM's statics and before those of any code that links this library, so exit
/// destroys it between the two.
const struct Lifetime {
  Lifetime() noexcept {
    redirect_import(reinterpret_cast<const void*>(&llvm::install_bad_alloc_error_handler),
                    "__cxa_atexit", reinterpret_cast<const void*>(&at_exit_unless_ours));
    llvm::install_bad_alloc_error_handler(on_failed_allocation);
    pthread_atfork(nullptr, nullptr, [] { threads_inside = own_count(); });
  }
  ~Lifetime() {
    is_exiting = true;
    closed = true;
    while (threads_inside > own_count()) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
} lifetime;

bool enter() {
  if (depth == 0) {
    ++threads_inside;
    if (closed) {
      --threads_inside;
      return false;
    }
  }
  ++depth;
  return true;
}

}  // namespace

LlvmScope::LlvmScope() noexcept : usable_(enter()) {}

LlvmScope::~LlvmScope() {
  if (usable_ && --depth == 0) --threads_inside;
}

void LlvmScope::require(std::size_t bytes) const {
  if (!usable_) {
    while (!is_exiting) pause();  // An exception would end the process with another status.
    throw Error("bad-argument",
                "exit has already shut LLVM down, so nothing more can be compiled. Compile the "
                "kernel earlier, or use Engine::interpreter");
  }
  void* room = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (room == MAP_FAILED) throw std::bad_alloc();
  // The heap cannot grow without a mapping to spare. Each page that is set apart takes two.
  const auto page = static_cast<std::size_t>(getpagesize());
  const auto sets_apart = [&](std::size_t number) {
    return mprotect(static_cast<char*>(room) + (number * page), page, PROT_NONE) == 0;
  };
  const bool has_mappings = bytes < 5 * page || (sets_apart(1) && sets_apart(3));
  munmap(room, bytes);
  if (!has_mappings) throw std::bad_alloc();
}

}  // namespace tilewright::detail
