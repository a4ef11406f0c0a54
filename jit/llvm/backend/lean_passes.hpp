// Code generation without the passes that would undo the emitter's work.
#pragma once

#include <llvm/IR/LegacyPassManager.h>
#include <llvm/Pass.h>
#include <llvm/PassInfo.h>

#include <algorithm>
#include <array>
#include <memory>

#include "jit/machine/machine.hpp"

namespace tilewright::detail {

/// A pass manager that declines some of what the target adds to it. LLVM's own switches for this
/// are global, and would reach any other user of LLVM in the process.
class LeanPasses : public llvm::legacy::PassManager {
 public:
  explicit LeanPasses(const Machine& machine) : x86_(machine.x86) {}

  void add(llvm::Pass* pass) override {
    // On x86 these take a third of the time and make the code no better. The schedulers put the
    // emitter's interleaved chains back in series, regrouping sums and hoisting constants cost
    // registers that a
    // matmul has none of, and the addressing modes leave no strength to reduce. Arm needs them all.
    static constexpr std::array<llvm::StringLiteral, 6> declined = {
        "machine-scheduler", "post-RA-sched", "machine-combiner",
        "early-machinelicm", "loop-reduce",   "canon-freeze"};
    std::unique_ptr<llvm::Pass> owned(pass);
    const llvm::PassInfo* info = llvm::Pass::lookupPassInfo(pass->getPassID());
    if (x86_ && info != nullptr && std::ranges::count(declined, info->getPassArgument()) != 0)
      return;
    PassManager::add(owned.release());
  }

 private:
  bool x86_;
};

}  // namespace tilewright::detail
