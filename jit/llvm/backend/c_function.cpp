// The C entry point of an exported kernel.
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

#include "jit/llvm/backend/backend.hpp"
#include "jit/llvm/backend/unit.hpp"

namespace tilewright::detail {
namespace {

/// C has no narrow floats, so they are passed as their bits.
llvm::Type* c_type(llvm::IRBuilder<>& builder, std::optional<DType> scalar) {
  if (!scalar) return builder.getPtrTy();
  if (scalar == DType::f32) return builder.getFloatTy();
  if (scalar == DType::f64) return builder.getDoubleTy();
  return builder.getIntNTy(size_of(*scalar) * 8);
}

llvm::Constant* define_descriptor(llvm::Module& module, const std::string& bytes) {
  llvm::Constant* data = llvm::ConstantDataArray::getString(module.getContext(), bytes, false);
  auto* global = new llvm::GlobalVariable(module, data->getType(), true,
                                          llvm::GlobalValue::InternalLinkage, data, "descriptor");
  global->setAlignment(llvm::Align(8));
  return global;
}

/// An array with a pointer to each tensor, and to a copy of each scalar.
llvm::Value* gather_arguments(llvm::IRBuilder<>& builder, llvm::Function& function) {
  llvm::Value* array =
      builder.CreateAlloca(builder.getPtrTy(), builder.getInt64(function.arg_size()));
  for (llvm::Argument& argument : function.args()) {
    llvm::Value* pointer = &argument;
    if (!argument.getType()->isPointerTy()) {
      pointer = builder.CreateAlloca(argument.getType());
      builder.CreateStore(&argument, pointer);
    }
    builder.CreateStore(pointer,
                        builder.CreateConstGEP1_32(builder.getPtrTy(), array, argument.getArgNo()));
  }
  return array;
}

void define_c_function(llvm::Module& module, llvm::Function* entry, const CFunction& spec) {
  llvm::IRBuilder<> builder(module.getContext());
  llvm::Type* status = builder.getInt32Ty();
  llvm::Type* pointer = builder.getPtrTy();
  std::vector<llvm::Type*> types;
  types.reserve(spec.parameters.size());
  for (const auto& parameter : spec.parameters) types.push_back(c_type(builder, parameter));

  auto* function = llvm::Function::Create(llvm::FunctionType::get(status, types, false),
                                          llvm::GlobalValue::ExternalLinkage, spec.name, module);
  function->setDoesNotThrow();
  builder.SetInsertPoint(llvm::BasicBlock::Create(module.getContext(), "", function));
  const auto call = module.getOrInsertFunction("tw_rt_call", status, pointer, pointer, pointer);
  builder.CreateRet(builder.CreateCall(call, {define_descriptor(module, spec.descriptor), entry,
                                              gather_arguments(builder, *function)}));
}

}  // namespace

std::string export_object(const loops::Program& program, const Machine& machine,
                          const std::string& symbol, const CFunction& function) {
  Unit unit(machine, false);
  unit.define(program, symbol, false);
  unit.optimise();
  unit.edit([&](llvm::Module& module) {
    llvm::Function* entry = module.getFunction(symbol);
    entry->setLinkage(llvm::GlobalValue::InternalLinkage);
    define_c_function(module, entry, function);
  });
  return unit.object();
}

}  // namespace tilewright::detail
