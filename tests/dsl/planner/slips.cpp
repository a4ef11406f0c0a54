// The two slips that leave output unwritten, and their right spellings.
#include "tests/dsl/planner/kernels.hpp"
#include "tests/support/output.hpp"

namespace tilewright::test {
namespace {

struct Heard {
  std::string planner;  ///< Such as "short-halo at 12;".
  std::string interpreter;
};

Heard listen(const IntList& from, const IntList& to, const Body& body) {
  const auto sample = kernel("sample", body, interpreted());
  const Tensor x = Tensor::zeros<float>(from);
  const Tensor y = Tensor::zeros<float>(to);
  Heard heard{"", output_of([&] { sample(x, y); }, stderr)};
  for (const Warning& warning : sample.compile(x, y).warnings()) {
    heard.planner += warning.code + " at " + std::to_string(warning.line) + ';';
  }
  return heard;
}

void check_silent(const Heard& heard) {
  CHECK(heard.planner == "");
  CHECK(heard.interpreter == "");
}

void check_printed_once(const Heard& heard, const std::string& code, int line) {
  INFO(heard.interpreter);
  CHECK(heard.interpreter.find(':' + std::to_string(line) + ": warning: " + code) !=
        std::string::npos);
  CHECK(std::ranges::count(heard.interpreter, '\n') == 1);
}

TEST_CASE("a forgotten new_axis is noticed where the slices meet") {
  const bool fixed = GENERATE(false, true);
  const bool whole_rows = GENERATE(false, true);
  int line = 0;
  const auto scaled = [&](bool as_column) {
    return listen({11, 8}, {11, 8}, [&](X x, Y y) {
      const auto size = [&](int d) { return fixed ? Index(x.shape(d)) : x.extent(d); };
      parallel_for(tiles(size(0), 8), [&](const Slice& rows) {
        const auto scale = [&](const Slice& columns) {
          const Tile s = load(as_column ? x(rows, slice(0, 1)) : x(rows, 0));
          line = next_line();
          const Tile product = load(x(rows, columns)) * s;
          store(y(rows, columns), product);
        };
        whole_rows ? scale(slice(0, 8)) : parallel_for(tiles(size(1), 8), scale);
      });
    });
  };
  check_silent(scaled(true));
  const Heard heard = scaled(false);
  CHECK(heard.planner == "unrelated-slices at " + std::to_string(line) + ';');
  check_printed_once(heard, "unrelated-slices", line + 1);
}

TEST_CASE("a forgotten transpose is noticed too") {
  int line = 0;
  const Heard heard = listen({11, 9}, {11, 11}, [&](X x, Y y) {
    parallel_for(tiles(11, 8), [&](const Slice& rows) {
      serial_for(tiles(9, 8), [&](const Slice& k) {
        line = next_line();
        const Tile product = matmul(load(x(rows, k)), load(x(rows, k)));
        store(y(rows, k), product);
      });
    });
  });
  CHECK(heard.planner == "unrelated-slices at " + std::to_string(line) + ';');
}

TEST_CASE("a halo that is too short is noticed at the store") {
  const bool fixed = GENERATE(false, true);
  const bool by_windows = GENERATE(false, true);
  int line = 0;
  using Length = std::function<Index(X, const Slice&)>;
  const auto blur = [&](std::int64_t inputs, const Length& length) {
    return listen({inputs}, {20}, [&](X x, Y y) {
      parallel_for(tiles(fixed ? Index(y.shape(0)) : y.extent(0), 8), [&](const Slice& part) {
        Tile t = load(x(slice(part.start(), 10).take(length(x, part))));
        const Tile total = by_windows ? Tile(sum(t.view().windows(1, 3, 1)(all), 2)(all, all, 0))
                                      : Tile(t(all, slice(0, 8)) + t(all, slice(2, 8)));
        line = next_line();
        store(y(part), total);
      });
    });
  };
  check_silent(blur(22, [](X, const Slice& part) { return part.length() + 2; }));
  for (const int halo : {0, 1}) {
    const Heard heard = blur(22, [&](X, const Slice& part) { return part.length() + halo; });
    CHECK(heard.planner == "short-halo at " + std::to_string(line) + ';');
    check_printed_once(heard, "short-halo", line);
  }
  // Only the call knows whether the input is long enough.
  const Length to_the_end = [](X x, const Slice& part) { return x.extent(0) - part.start(); };
  check_silent(blur(22, to_the_end));
  const Heard heard = blur(21, to_the_end);
  CHECK(heard.planner == "");
  check_printed_once(heard, "short-halo", line);
}

TEST_CASE("values that are meant to be short earn no warning") {
  check_silent(listen({21}, {24}, [](X x, Y y) {
    Tile lanes = zeros<float>({1, 8});
    serial_for(tiles(x.extent(0), 8), [&](const Slice& part) {
      const Tile t = load(x(part));
      lanes += t;
      store(y(part), load(x(part.take(3))));
      store(y(slice(part.start(), 7)), t(all, slice(1, 7)) - t(all, slice(0, 7)));
      serial_for(tiles(8, 4), [&](const Slice& k) { store(y(k + part.start()), t(all, k)); });
      serial_for(tiles(part.length(), 8), [&](const Slice& k) { store(y(k), t); });
    });
    store(y(slice(0, 8)), lanes);
  }));
}

}  // namespace
}  // namespace tilewright::test
