// A library kernel, registered in a program whose `main` is Tilewright's.
#include <tilewright/kernels.hpp>
#include <tilewright/registry.hpp>

namespace tw = tilewright;

void tw::register_kernels(tw::Registry& registry) {
  registry.add(
      {.name = "my_softmax", .inputs = {{"x", {30, 70}}}, .make = [](const tw::Request& request) {
         const tw::Tensor& x = request.inputs[0];
         return tw::Call(tw::kernels::softmax(request.options),
                         {x, tw::Tensor::empty<float>(x.shape())});
       }});
}
