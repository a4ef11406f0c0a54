#include "check.hpp"

namespace {

tw::Request request_for(const std::string& kernel, const std::vector<tw::Tensor>& inputs,
                        const Changes& changes) {
  tw::Request request = {inputs, tw::Settings(registry().at(kernel).settings), {}};
  for (const auto& [name, value] : changes) request.settings.set(name, value);
  return request;
}

// New outputs may reuse the memory of the other engine's right answer.
void spoil_new_outputs(const tw::Call& call, const tw::Request& request) {
  if (call.arguments().size() == request.inputs.size()) return;
  for (const tw::Tensor& output : call.outputs()) {
    output.copy_from(seeded({}, 77, 77, output.dtype()).broadcast_to(output.shape()));
  }
}

}  // namespace

const tw::Registry& registry() {
  static const tw::Registry all = [] {
    tw::Registry result;
    tw::register_kernels(result);
    return result;
  }();
  return all;
}

std::vector<tw::Tensor> floats(const std::vector<tw::IntList>& shapes) {
  std::vector<tw::Tensor> tensors;
  tensors.reserve(shapes.size());
  for (const tw::IntList& shape : shapes) {
    tensors.push_back(seeded(shape, -1, 1, tw::DType::f32, tensors.size()));
  }
  return tensors;
}

void check(const std::string& kernel, const std::vector<tw::Tensor>& inputs, const Changes& changes,
           const std::vector<tw::Engine>& engines) {
  const tw::KernelEntry& entry = registry().at(kernel);
  tw::Request request = request_for(kernel, inputs, changes);
  std::string shapes;
  for (const tw::Tensor& input : inputs) shapes += to_string(input.shape());
  INFO(kernel << " " << shapes << " " << to_string(request.settings));
  const std::vector<tw::Tensor> expected = entry.reference(request);

  for (const tw::Engine engine : engines) {
    INFO(name_of(engine));
    request.options.engine = engine;
    const tw::Call call = entry.make(request);
    spoil_new_outputs(call, request);
    try {
      for (const tw::Warning& warning : call.compile().warnings()) FAIL_CHECK(warning.message);
      call();
      CHECK(tw::find_mismatch(call.outputs(), expected, entry.tolerance).value_or("") == "");
    } catch (const tw::Error& error) {
      FAIL_CHECK(error.what());
    }
  }
}

std::vector<tw::Tensor> run(const std::string& kernel, const std::vector<tw::Tensor>& inputs,
                            const Changes& changes) {
  const tw::Call call = registry().at(kernel).make(request_for(kernel, inputs, changes));
  call();
  return call.outputs();
}

std::string error_of(const std::string& kernel, const std::vector<tw::Tensor>& inputs,
                     const Changes& changes) {
  try {
    run(kernel, inputs, changes);
  } catch (const tw::Error& error) {
    return error.code();
  }
  return "none";
}
