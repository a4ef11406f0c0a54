// The LLVM dumps, with the user's lines as comments.
#include <unordered_map>
#include <vector>

#include <llvm/IR/AssemblyAnnotationWriter.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/FormattedStream.h>

#include "dsl/graph/print.hpp"
#include "jit/llvm/backend/backend.hpp"
#include "jit/llvm/backend/listing.hpp"
#include "jit/llvm/backend/unit.hpp"

namespace tilewright::detail {
namespace {

class PositionComments : public llvm::AssemblyAnnotationWriter {
 public:
  explicit PositionComments(const llvm::Module& module) {
    for (const llvm::Function& function : module) {
      for (const llvm::Instruction& instruction : llvm::instructions(function)) {
        const llvm::DILocation* where = instruction.getDebugLoc().get();
        if (where == nullptr || where->getLine() == 0) continue;
        const std::string file = where->getFilename().str();
        comments_[&instruction] =
            print_position({file.c_str(), static_cast<int>(where->getLine())});
      }
    }
  }

  void printInfoComment(const llvm::Value& value, llvm::formatted_raw_ostream& stream) override {
    if (const auto found = comments_.find(&value); found != comments_.end())
      stream << found->second;
  }

 private:
  std::unordered_map<const llvm::Value*, std::string> comments_;
};

/// A search of the windows is the same in every kernel, and would stand before the user's code.
/// Only the text has this order: no code is generated from the module afterwards.
void put_searches_last(llvm::Function& function) {
  std::vector<llvm::BasicBlock*> searches;
  for (llvm::BasicBlock& block : function) {
    if (block.getName().starts_with("window.") && !block.getName().starts_with("window.done"))
      searches.push_back(&block);
  }
  for (llvm::BasicBlock* block : searches) block->moveAfter(&function.back());
}

std::string print_with_positions(llvm::Module& module) {
  for (llvm::Function& function : module) put_searches_last(function);
  PositionComments comments(module);
  llvm::StripDebugInfo(module);  // The comments say the same, and can be read.
  std::string text;
  llvm::raw_string_ostream stream(text);
  module.print(stream, &comments);
  return text;
}

}  // namespace

std::string dump_code(const loops::Program& program, const Machine& machine,
                      const std::string& symbol, Stage stage) {
  Unit unit(machine, true);
  unit.define(program, symbol, true);
  if (stage != Stage::llvm) unit.optimise();
  if (stage == Stage::assembly) return tidy_listing(unit.assembly(), assembly_comment(machine));
  std::string text;
  unit.edit([&](llvm::Module& module) { text = print_with_positions(module); });
  return text;
}

}  // namespace tilewright::detail
