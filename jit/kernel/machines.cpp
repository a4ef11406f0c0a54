#include "jit/kernel/machines.hpp"

#include <array>
#include <mutex>

#include "jit/kernel/names.hpp"
#include "jit/llvm/backend/backend.hpp"
#include "runtime/core/immortal.hpp"

namespace tilewright::detail {

const Machine& machine_for(Isa isa) {
  struct Known {
    std::once_flag once;
    Machine machine;
  };
  Known& entry = immortal<std::array<Known, all_isas.size()>>().at(static_cast<std::size_t>(isa));
  std::call_once(entry.once, [&] { entry.machine = detect_machine(isa, host_cpu_name()); });
  return entry.machine;
}

}  // namespace tilewright::detail
