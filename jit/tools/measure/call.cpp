#include <tilewright/call.hpp>

#include <utility>

#include "jit/tools/measure/saved_outputs.hpp"

namespace tilewright {

Call::Call(const AnyKernel& kernel, std::vector<Argument> arguments, detail::Location where)
    : kernel_(kernel), arguments_(std::move(arguments)), where_(where) {
  for (std::size_t position : detail::written_positions(kernel_, arguments_)) {
    outputs_.push_back(*arguments_[position].tensor());
  }
}

Call Call::returning(std::vector<Tensor> outputs) const {
  Call result = *this;
  result.outputs_ = std::move(outputs);
  return result;
}

void Call::operator()() const { kernel_.call(arguments_, where_); }

Compiled Call::compile() const { return kernel_.compile_for(arguments_, where_); }

}  // namespace tilewright
