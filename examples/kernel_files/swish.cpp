#include <tilewright/tilewright.hpp>
namespace tw = tilewright;

const auto swish =
    tw::kernel("swish", [](tw::In<float> x, tw::Scalar<float> beta, tw::Out<float> y) {
      tw::parallel_for(tw::tiles(x.extent(0), 128), [&](tw::Slice rows) {
        tw::Tile t = tw::load(x(rows, tw::all));
        tw::store(y(rows, tw::all), t * tw::sigmoid(t * beta));
      });
    });
TILEWRIGHT_EXPORT(swish);
