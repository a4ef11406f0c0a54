// Kernels that move elements: transpose, gather and scatter.
#include <numeric>
#include <utility>

#include "library.hpp"

namespace tilewright::kernels {
namespace {

std::vector<int> axes_of(const Input& x) {
  std::vector<int> axes(x.rank());
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

// Copies a tensor that is contiguous along `axis` to one that is contiguous along its last axis.
// Square tiles over those two axes let both the load and the store run along memory.
void copy_across(const Input& x, const Output& y, int axis) {
  std::vector<int> order = axes_of(x);
  std::rotate(order.begin() + axis, order.begin() + axis + 1, order.end() - 1);
  const Output to = y.permute(order);
  std::swap(order[order.size() - 2], order.back());
  const Input from = x.permute(order);

  const auto tile = [&](const Rows& rows, Slice columns) {
    store(rows(to, columns), tilewright::transpose(load(from(rows.batch, columns, rows.slice))));
  };
  parallel_tiles(to, tile, partitions);
}

// Calls `body` with tiles of `entries` and the parts of `table` that their ids name.
template <class Id, class T, class U, class Body>
void for_each_entry(const In<Id>& ids, const TensorView<T>& table, const TensorView<U>& entries,
                    const char* entries_name, const Body& body) {
  const Sizes sizes = sizes_of(table, "table", 1);
  const Sizes entry(sizes.begin() + 1, sizes.end());
  const Sizes leading = sizes_of(ids, "ids");
  expect_shape(entries, entries_name, join(leading, entry));

  const auto flat_ids = ids.reshape({count_of(leading), 1});
  const auto flat_table = table.reshape({sizes[0], count_of(entry)});
  const auto flat_entries = entries.reshape({count_of(leading), count_of(entry)});
  parallel_tiles(flat_entries, [&](const Rows& rows, Slice columns) {
    const Tile id = from_end(load(rows(flat_ids)), sizes[0]);
    body(flat_table(id, columns), rows(flat_entries, columns));
  });
}

}  // namespace

Unary transpose(TransposeSettings settings, const Options& options) {
  const auto body = [settings = std::move(settings)](In<float> x, Out<float> y) {
    const std::vector<int> axes = axes_of(x);
    const std::vector<int> order =
        settings.order.empty() ? std::vector(axes.rbegin(), axes.rend()) : settings.order;
    expect_setting(std::is_permutation(order.begin(), order.end(), axes.begin(), axes.end()),
                   "the order must hold each axis of x, which are " + to_string(axes) + ", once");
    const Input source = x.permute(order);
    expect_shape(y, "y", sizes_of(source, "x"));

    if (x.rank() > 1 && order.back() != axes.back()) {
      const auto contiguous = std::find(order.begin(), order.end(), axes.back());
      return copy_across(source, y, static_cast<int>(contiguous - order.begin()));
    }
    parallel_tiles(y, [&](const Rows& rows, Slice columns) {
      store(rows(y, columns), load(rows(source, columns)));
    });
  };
  return kernel("transpose", body, options);
}

template <class Id>
Kernel<In<float>, In<Id>, Out<float>> embedding(const Options& options) {
  const auto body = [](In<float> table, In<Id> ids, Out<float> y) {
    for_each_entry(ids, table, y, "y",
                   [](const auto& in_table, const auto& in_y) { store(in_y, load(in_table)); });
  };
  return kernel("embedding", body, options);
}

template <class Id>
Kernel<In<Id>, In<float>, InOut<float>> embedding_gradient(const Options& options) {
  const auto body = [](In<Id> ids, In<float> gradient, InOut<float> table) {
    for_each_entry(ids, table, gradient, "gradient", [](const auto& in_table, const auto& entry) {
      atomic_add(in_table, load(entry));
    });
  };
  return kernel("embedding_gradient", body, options);
}

template Kernel<In<float>, In<std::int32_t>, Out<float>> embedding(const Options&);
template Kernel<In<float>, In<std::int64_t>, Out<float>> embedding(const Options&);
template Kernel<In<std::int32_t>, In<float>, InOut<float>> embedding_gradient(const Options&);
template Kernel<In<std::int64_t>, In<float>, InOut<float>> embedding_gradient(const Options&);

}  // namespace tilewright::kernels
