// A kernel with a setting, which `--set rows=32` changes and `tilewright tune` searches.
#include <tilewright/tilewright.hpp>
namespace tw = tilewright;

auto softmax(const tw::Settings& settings) {
  const auto height = settings.integer("rows");
  return tw::kernel("softmax", [=](tw::In<float> x, tw::Out<float> y) {
    tw::parallel_for(tw::tiles(x.shape(0), height), [&](tw::Slice rows) {
      tw::Tile t = tw::load(x(rows, tw::all));
      tw::Tile e = tw::exp(t - tw::max(t, 1));
      tw::store(y(rows, tw::all), e / tw::sum(e, 1));
    });
  });
}
TILEWRIGHT_EXPORT(softmax, {"rows", 128, {8, 32, 128}});
