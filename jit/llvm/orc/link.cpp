#include "jit/llvm/orc/link.hpp"

#include <mutex>

#include <llvm/ExecutionEngine/Orc/Core.h>
#include <llvm/ExecutionEngine/Orc/ObjectLinkingLayer.h>

#include <tilewright/error.hpp>

#include "jit/llvm/orc/helpers.hpp"
#include "jit/llvm/version.hpp"
#include "runtime/core/immortal.hpp"

#include TILEWRIGHT_SELF_EXECUTOR_HEADER
#include TILEWRIGHT_ABSOLUTE_SYMBOLS_HEADER

namespace tilewright::detail {
namespace {

namespace orc = llvm::orc;

/// Defines each helper when an object first names it.
class HelperGenerator : public orc::DefinitionGenerator {
 public:
  llvm::Error tryToGenerate(orc::LookupState& /*state*/, orc::LookupKind /*kind*/,
                            orc::JITDylib& library, orc::JITDylibLookupFlags /*flags*/,
                            const orc::SymbolLookupSet& wanted) override {
    orc::SymbolMap found;
    for (const auto& [name, flags] : wanted) {
      if (const void* address = find_helper((*name).str())) {
        found[name] = {orc::ExecutorAddr::fromPtr(address), llvm::JITSymbolFlags::Exported};
      }
    }
    if (found.empty()) return llvm::Error::success();
    return library.define(orc::absoluteSymbols(std::move(found)));
  }
};

std::unique_ptr<orc::ExecutorProcessControl> this_process() {
  auto control = orc::SelfExecutorProcessControl::Create(
      nullptr, std::make_unique<orc::InPlaceTaskDispatcher>());
  if (!control) internal_error("ORC cannot start: " + llvm::toString(control.takeError()));
  return std::move(*control);
}

/// A linker and nothing else: a kernel from the disk cache never sets up a code generator.
struct Session {
  std::mutex mutex;  ///< Linking is brief, and this keeps `errors` to one link.
  std::string errors;
  std::uint64_t libraries = 0;
  orc::ExecutionSession execution{this_process()};
  orc::ObjectLinkingLayer linker{execution};
  orc::JITDylib& helpers = execution.createBareJITDylib("helpers");

  Session() {
    helpers.addGenerator(std::make_unique<HelperGenerator>());
    execution.setErrorReporter(
        [this](llvm::Error error) { errors += llvm::toString(std::move(error)); });
  }

  /// Each object has a library to itself, since any number of kernels may have one name.
  orc::JITDylib& add_library() {
    orc::JITDylib& library = execution.createBareJITDylib(std::to_string(++libraries));
    library.addToLinkOrder(helpers);
    return library;
  }

  /// Removes the library's ResourceTracker, and with it the code.
  void remove_library(orc::JITDylib& library) {
    llvm::consumeError(execution.removeJITDylib(library));
    if (libraries % 64 == 0) execution.getSymbolStringPool()->clearDeadEntries();
  }

  llvm::Expected<orc::ExecutorSymbolDef> link(orc::JITDylib& library, std::string_view object,
                                              const std::string& symbol) {
    if (auto error = linker.add(library, llvm::MemoryBuffer::getMemBufferCopy(object)))
      return error;
    return execution.lookup({&library}, execution.intern(symbol));
  }
};

Session& session() { return immortal<Session>(); }

}  // namespace

LinkedObject::LinkedObject(std::string_view object, const std::string& symbol) {
  const std::scoped_lock lock(session().mutex);
  session().errors.clear();
  library_ = &session().add_library();
  auto found = session().link(*library_, object, symbol);
  if (!found) {
    const std::string cause = session().errors + " " + llvm::toString(found.takeError());
    session().remove_library(*library_);
    internal_error("ORC cannot link the kernel: " + cause);
  }
  entry_ = found->getAddress().toPtr<Entry>();
}

LinkedObject::~LinkedObject() {
  const std::scoped_lock lock(session().mutex);
  session().remove_library(*library_);
}

}  // namespace tilewright::detail
