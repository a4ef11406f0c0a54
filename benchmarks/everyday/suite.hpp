// The harness: arrays that the kernel and its peers share, and the table of cases.
#pragma once
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include <tilewright/tilewright.hpp>

#include "peers.hpp"

// A tensor over page-aligned host memory. It converts to the pointer that a peer takes.
template <class T>
struct Array : tilewright::Tensor {
  T* data;
  operator T*() const { return data; }
};

// `usual`; or, with SUITE_ODD=SEED, a small random size, to check ragged edges.
int sized(int usual);

inline const tilewright::Options on_cpu = {.target = tilewright::Target::cpu()};

struct Peer {
  const char* name;
  std::function<void()> run;
};

class Bench {
 public:
  using Shape = std::vector<std::int64_t>;

  // Uniform random values in [low, high).
  template <class T>
  Array<T> in(const Shape& shape, double low = -1, double high = 1) {
    std::int64_t count = 1;
    for (auto size : shape) count *= size;
    T* data = static_cast<T*>(allocate(count * sizeof(T)));
    for (std::int64_t i = 0; i < count; ++i)
      data[i] = static_cast<T>(low + (high - low) * uniform());
    return {tilewright::borrow(data, shape), data};
  }
  // The same, and compared with the peer's. Both start from the same contents.
  template <class T>
  Array<T> out(const Shape& shape, double low = 0, double high = 100) {
    Array<T> array = in<T>(shape, low, high);
    outputs_.push_back(array);
    return array;
  }
  double uniform() {
    state_ = state_ * 6364136223846793005U + 1442695040888963407U;
    return static_cast<double>(state_ >> 11) * 0x1p-53;
  }

  // Checks, times and prints. The first peer is the reference; the fastest sets the ratio.
  // `tolerance` is relative to an output's largest value; `strays` is the share that may miss it.
  void run(const tilewright::AnyKernel& kernel, const std::vector<tilewright::Argument>& arguments,
           const std::vector<Peer>& peers, double tolerance = 0, double strays = 0);

  std::string name;
  double ratio = 0;  // stays 0 if the case fails

 private:
  void* allocate(std::size_t bytes);
  std::vector<std::shared_ptr<void>> memory_;
  std::vector<tilewright::Tensor> outputs_;
  std::uint64_t state_ = 1;
};

// A name with a dot is another spelling of a kernel: it runs only when named, or with --variants.
bool add_case(const char* name, void (*body)(Bench&));
#define CASE_AS(id, name)                                   \
  static void case_##id(Bench&);                            \
  static const bool added_##id = add_case(name, case_##id); \
  static void case_##id(Bench& b)
#define CASE(id) CASE_AS(id, #id)
#define ROUND(number, id) CASE_AS(id, "round" #number "/" #id)
#define VARIANT(id, how) CASE_AS(id##_##how, #id "." #how)
#define PLAIN(call)              \
  Peer {                         \
    "loops", [&] { peer::call; } \
  }
#define EIGEN(call)               \
  Peer {                          \
    "Eigen", [&] { eigen::call; } \
  }
