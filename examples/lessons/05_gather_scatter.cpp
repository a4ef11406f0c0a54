// Lesson 5: message passing on a graph. Tiles as addresses, and atomic updates.
#include "lesson.hpp"

static void pass_messages() {
  // A column of integers as a subscript gives each partition its own row: a gather when loaded, a
  // scatter when stored. Many edges end at one node, so the scatter is an atomic add.
  const auto body = [](tw::In<std::int32_t> edges, tw::In<float> features, tw::InOut<float> sums) {
    tw::parallel_for(tw::tiles(edges.shape(0), 128), [&](tw::Slice some) {
      tw::Tile from = tw::load(edges(some, 0, tw::new_axis));
      tw::Tile to = tw::load(edges(some, 1, tw::new_axis));
      tw::atomic_add(sums(to, tw::all), tw::load(features(from, tw::all)));
    });
  };
  auto propagate = tw::kernel("propagate", body);

  const std::int32_t nodes = 500, width = 96, edge_count = 3001;
  const std::vector<float> values = lesson::random_values(std::int64_t{nodes} * width);
  std::vector<std::int32_t> ends;
  std::vector<double> expected(values.size());
  for (std::int32_t edge = 0; edge < edge_count; ++edge) {
    const std::int32_t from = edge * 37 % nodes, to = edge * edge % nodes;
    ends.insert(ends.end(), {from, to});
    for (int i = 0; i < width; ++i) expected[to * width + i] += values[from * width + i];
  }

  const tw::Tensor edges = tw::borrow(ends, {edge_count, 2});
  const tw::Tensor features = tw::borrow(values, {nodes, width});
  const tw::Tensor sums = tw::Tensor::zeros<float>({nodes, width});
  propagate(edges, features, sums);
  lesson::check("propagate", sums, expected, 1e-4);
  lesson::time(tw::Call(propagate, {edges, features, sums}));

  // Addresses from data are checked as they are used, so a bad one touches nothing outside.
  ends.back() = nodes;
  std::string code;
  try {
    propagate(edges, features, sums);
  } catch (const tw::Error& error) {
    std::puts(error.what());
    code = error.code();
  }
  lesson::require(code == "index-out-of-range", "an edge to no node is refused");
}

int main() { return lesson::run(pass_messages); }
