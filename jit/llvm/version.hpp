// Everything that differs between LLVM 19 and LLVM 22.
#pragma once

#include <string>

#include <llvm/Config/llvm-config.h>
#include <llvm/IR/Function.h>
#include <llvm/IR/Intrinsics.h>
#include <llvm/TargetParser/Triple.h>

// Names to include, since few files can afford the time that ORC's headers take.
// NOLINTBEGIN(bugprone-macro-parentheses)
#if LLVM_VERSION_MAJOR >= 21
#define TILEWRIGHT_SELF_EXECUTOR_HEADER <llvm/ExecutionEngine/Orc/SelfExecutorProcessControl.h>
#else
#define TILEWRIGHT_SELF_EXECUTOR_HEADER <llvm/ExecutionEngine/Orc/ExecutorProcessControl.h>
#endif
#if LLVM_VERSION_MAJOR >= 20
#define TILEWRIGHT_ABSOLUTE_SYMBOLS_HEADER <llvm/ExecutionEngine/Orc/AbsoluteSymbols.h>
#else
#define TILEWRIGHT_ABSOLUTE_SYMBOLS_HEADER <llvm/ExecutionEngine/Orc/Core.h>
#endif
// NOLINTEND(bugprone-macro-parentheses)

namespace tilewright::detail {

/// A triple in the form that modules and targets take.
#if LLVM_VERSION_MAJOR >= 21
inline llvm::Triple triple_argument(const std::string& triple) { return llvm::Triple(triple); }
#else
inline std::string triple_argument(const std::string& triple) { return triple; }
#endif

inline llvm::Intrinsic::ID intrinsic_named(llvm::StringRef name) {
#if LLVM_VERSION_MAJOR >= 20
  return llvm::Intrinsic::lookupIntrinsicID(name);
#else
  return llvm::Function::lookupIntrinsicID(name);
#endif
}

}  // namespace tilewright::detail
