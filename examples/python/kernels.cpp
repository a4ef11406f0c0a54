// The C++ half of the Python lesson: a kernel behind C functions that speak DLPack.
#include <exception>
#include <string>

#include <tilewright/dlpack.hpp>
#include <tilewright/tilewright.hpp>

namespace tw = tilewright;

namespace {

const auto softmax = tw::kernel("softmax", [](tw::In<float> x, tw::Out<float> y) {
  tw::parallel_for(tw::tiles(x.shape(0), 128), [&](tw::Slice rows) {
    tw::Tile t = tw::load(x(rows, tw::all));
    tw::Tile e = tw::exp(t - tw::max(t, 1));
    tw::store(y(rows, tw::all), e / tw::sum(e, 1));
  });
});

// No exception may cross into Python, so each function returns null or the error's text.
template <class Action>
const char* error_from(const Action& action) {
  thread_local std::string message;
  try {
    action();
    return nullptr;
  } catch (const std::exception& error) {
    message = error.what();
    return message.c_str();
  }
}

}  // namespace

// Python keeps both arrays alive during the call, so borrowing them is enough.
extern "C" const char* softmax_into(const DLManagedTensor* x, const DLManagedTensor* y) {
  return error_from([&] { softmax(tw::borrow(x->dl_tensor), tw::borrow(y->dl_tensor)); });
}

// Here the result is Tilewright's memory, and lives until Python drops its array.
extern "C" const char* softmax_new(const DLManagedTensor* x, DLManagedTensor** result) {
  return error_from([&] {
    const tw::Tensor input = tw::borrow(x->dl_tensor);
    const tw::Tensor output = tw::Tensor::empty<float>(input.shape());
    softmax(input, output);
    *result = tw::to_dlpack(output);
  });
}
