// The LLVM dumps, with the user's lines as comments.
#include <unordered_map>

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

std::string print_with_positions(llvm::Module& module) {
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
  if (stage == Stage::assembly) return tidy_listing(unit.assembly(), machine.x86 ? "#" : "//");
  std::string text;
  unit.edit([&](llvm::Module& module) { text = print_with_positions(module); });
  return text;
}

}  // namespace tilewright::detail
