#include "jit/llvm/backend/functions.hpp"

#include <llvm/DebugInfo/DWARF/DWARFContext.h>
#include <llvm/Object/SymbolSize.h>

#include <tilewright/error.hpp>

#include "jit/llvm/backend/scope.hpp"

namespace tilewright::detail {
namespace {

template <class T>
T unwrap(llvm::Expected<T> result) {
  if (!result)
    internal_error("cannot read the compiled object: " + llvm::toString(result.takeError()));
  return std::move(*result);
}

std::vector<LineRecord> lines_of(llvm::DWARFContext& dwarf, const FunctionRecord& function,
                                 std::uint64_t section) {
  const llvm::DILineInfoSpecifier wanted(
      llvm::DILineInfoSpecifier::FileLineInfoKind::AbsoluteFilePath);
  std::vector<LineRecord> lines;
  for (const auto& [address, row] :
       dwarf.getLineInfoForAddressRange({function.address, section}, function.bytes, wanted)) {
    if (row.Line != 0) lines.push_back({address, row.FileName, static_cast<int>(row.Line)});
  }
  return lines;
}

}  // namespace

ObjectMap map_object(const std::string& object, const std::string& symbol, std::uint64_t address) {
  const LlvmScope scope;
  scope.require(bytes_to_read(object));
  const auto file = unwrap(llvm::object::ObjectFile::createObjectFile({object, symbol}));
  const auto dwarf = llvm::DWARFContext::create(*file);
  ObjectMap map;
  for (const auto& [entry, bytes] : llvm::object::computeSymbolSizes(*file)) {
    if (unwrap(entry.getType()) != llvm::object::SymbolRef::ST_Function) continue;
    FunctionRecord function{unwrap(entry.getName()).str(), unwrap(entry.getAddress()), bytes, {}};
    map.text_section = unwrap(entry.getSection())->getIndex();
    function.lines = lines_of(*dwarf, function, map.text_section);
    if (function.name == symbol) map.text_address = address - function.address;
    map.functions.push_back(std::move(function));
  }
  // The linker moves a section as one piece.
  for (FunctionRecord& function : map.functions) {
    function.address += map.text_address;
    for (LineRecord& line : function.lines) line.address += map.text_address;
  }
  return map;
}

}  // namespace tilewright::detail
