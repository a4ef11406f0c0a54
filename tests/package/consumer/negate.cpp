// A user's kernel file.
#include <tilewright/tilewright.hpp>
namespace tw = tilewright;

const auto negate = tw::kernel("negate", [](tw::In<float> x, tw::Out<float> y) {
  tw::store(y(tw::all), -tw::load(x(tw::all)));
});
TILEWRIGHT_EXPORT(negate);
