#include "jit/llvm/orc/link.hpp"

#include <mutex>
#include <new>
#include <system_error>
#include <utility>

#include <llvm/ExecutionEngine/Orc/Core.h>
#include <llvm/ExecutionEngine/Orc/ObjectLinkingLayer.h>
#include <llvm/ExecutionEngine/Orc/TargetProcess/RegisterEHFrames.h>

#include <tilewright/error.hpp>

#include "jit/llvm/backend/scope.hpp"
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

/// Notes where the unwind tables of the object being linked end up.
class UnwindTableFinder : public orc::ObjectLinkingLayer::Plugin {
 public:
  explicit UnwindTableFinder(std::string_view& found) : found_(found) {}

  void modifyPassConfig(orc::MaterializationResponsibility& /*work*/,
                        llvm::jitlink::LinkGraph& /*graph*/,
                        llvm::jitlink::PassConfiguration& passes) override {
    passes.PostFixupPasses.emplace_back([this](llvm::jitlink::LinkGraph& graph) {
      if (const llvm::jitlink::Section* section = graph.findSectionByName(".eh_frame")) {
        const llvm::jitlink::SectionRange range(*section);
        found_ = {range.getStart().toPtr<const char*>(), range.getSize()};
      }
      return llvm::Error::success();
    });
  }
  llvm::Error notifyFailed(orc::MaterializationResponsibility& /*work*/) override {
    return llvm::Error::success();
  }
  llvm::Error notifyRemovingResources(orc::JITDylib& /*library*/,
                                      orc::ResourceKey /*key*/) override {
    return llvm::Error::success();
  }
  void notifyTransferringResources(orc::JITDylib& /*library*/, orc::ResourceKey /*to*/,
                                   orc::ResourceKey /*from*/) override {}

 private:
  std::string_view& found_;
};

std::unique_ptr<orc::ExecutorProcessControl> this_process() {
  auto control = orc::SelfExecutorProcessControl::Create(
      nullptr, std::make_unique<orc::InPlaceTaskDispatcher>());
  if (!control) internal_error("ORC cannot start: " + llvm::toString(control.takeError()));
  return std::move(*control);
}

}  // namespace

/// A linker and nothing else: a kernel from the disk cache never sets up a code generator.
struct LinkSession {
  /// What one link comes to.
  struct Outcome {
    Entry entry = nullptr;
    std::string_view unwind_tables;
    std::string errors;
    bool lacks_memory = false;
  } outcome;
  std::uint64_t libraries = 0;
  orc::ExecutionSession execution{this_process()};
  orc::ObjectLinkingLayer linker{execution};
  orc::JITDylib& helpers = execution.createBareJITDylib("helpers");

  LinkSession() {
    helpers.addGenerator(std::make_unique<HelperGenerator>());
    linker.addPlugin(std::make_unique<UnwindTableFinder>(outcome.unwind_tables));
    execution.setErrorReporter([this](llvm::Error error) { record(std::move(error)); });
  }

  void record(llvm::Error error) {
    llvm::handleAllErrors(std::move(error), [this](const llvm::ErrorInfoBase& cause) {
      outcome.lacks_memory |= cause.convertToErrorCode() == std::errc::not_enough_memory;
      outcome.errors += " " + cause.message();
    });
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

  /// Sets `outcome`, and removes the library if it has no entry.
  void link(orc::JITDylib& library, std::string_view object, const std::string& symbol) {
    outcome = {};
    record(linker.add(library, llvm::MemoryBuffer::getMemBufferCopy(object)));
    if (auto found = execution.lookup({&library}, execution.intern(symbol))) {
      outcome.entry = found->getAddress().toPtr<Entry>();
    } else {
      record(found.takeError());
      remove_library(library);
    }
  }
};

namespace {

/// An allocation that fails inside ORC leaves the session half changed, and perhaps locked. It is
/// then left alone for good, with the code that it holds, and the next link starts another.
struct Sessions {
  std::mutex mutex;  ///< Linking is brief, and this keeps an outcome to one link.
  LinkSession* sound = nullptr;
};

}  // namespace

LinkedObject::LinkedObject(std::string_view object, const std::string& symbol) {
  const LlvmScope scope;
  scope.require(bytes_to_read(object));
  auto& sessions = immortal<Sessions>();
  const std::scoped_lock lock(sessions.mutex);
  session_ = std::exchange(sessions.sound, nullptr);
  if (session_ == nullptr) session_ = new LinkSession;
  library_ = &session_->add_library();
  session_->link(*library_, object, symbol);
  sessions.sound = session_;

  const LinkSession::Outcome& outcome = session_->outcome;
  if (outcome.entry == nullptr) {
    if (outcome.lacks_memory) throw std::bad_alloc();
    internal_error("ORC cannot link the kernel:" + outcome.errors);
  }
  entry_ = outcome.entry;
  unwind_tables_ = outcome.unwind_tables;
  llvm::consumeError(orc::registerEHFrameSection(unwind_tables_.data(), unwind_tables_.size()));
}

LinkedObject::~LinkedObject() {
  const LlvmScope scope;
  if (!scope.is_usable()) return;
  auto& sessions = immortal<Sessions>();
  const std::scoped_lock lock(sessions.mutex);
  llvm::consumeError(orc::deregisterEHFrameSection(unwind_tables_.data(), unwind_tables_.size()));
  if (sessions.sound != session_) return;
  try {
    session_->remove_library(*library_);
  } catch (const std::bad_alloc&) {
    sessions.sound = nullptr;
  }
}

}  // namespace tilewright::detail
