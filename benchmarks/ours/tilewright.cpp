// Tilewright as a contender. TILEWRIGHT_THREADS and TILEWRIGHT_ISA give its options.
#include <cstdlib>
#include <memory>
#include <sstream>
#include <stdexcept>

#include <tilewright/benchmark.hpp>

#include "contender.hpp"
#include "first_kernels.hpp"
#include "gpt2/model.hpp"
#include "image_kernels.hpp"
#include "language_kernels.hpp"
#include "quantised.hpp"
#include "unseen_kernels.hpp"

namespace bench {
namespace {

namespace kernels = tw::kernels;

template <class T = float>
tw::Tensor tensor(const Array& array) {
  return tw::borrow(array.as<T>(), array.shape());
}

template <class Make, class... Tensors>
Task compiling(tw::CodeSource expected, const Make& make, const Tensors&... tensors) {
  // Nothing else here reads or writes the environment.
  if (expected == tw::CodeSource::disk) unsetenv("TILEWRIGHT_CACHE");
  make().compile(tensors...);
  return {.run =
              [=] {
                if (make().compile(tensors...).source() != expected) {
                  throw std::runtime_error("the code did not come from where this row measures");
                }
              },
          .finish = [=] { make()(tensors...); }};
}

/// Calls the kernel that `make` gives. The variants "cold" and "disk" time its compilation instead.
template <class Make, class... Tensors>
Task task(const Problem& problem, const Make& make, const Tensors&... tensors) {
  if (problem.variant == "cold") return compiling(tw::CodeSource::compiler, make, tensors...);
  if (problem.variant == "disk") return compiling(tw::CodeSource::disk, make, tensors...);
  return {[kernel = make(), tensors...] { kernel(tensors...); }};
}

Task calling(const tw::AnyKernel& kernel, const Problem& problem) {
  std::vector<tw::Argument> arguments;
  arguments.reserve(problem.inputs.size() + 1);
  for (const Array& input : problem.inputs) arguments.emplace_back(tensor(input));
  arguments.emplace_back(tensor(problem.output));
  return {[kernel, arguments] { kernel.call(arguments); }};
}

/// Reads "plain M K N", which may end in "swapped".
Tiling parse_tiling(const std::string& variant) {
  std::istringstream words(variant);
  std::string word;
  Tiling tiling;
  words >> word >> tiling.m >> tiling.k >> tiling.n;
  tiling.columns_first = variant.ends_with("swapped");
  return tiling;
}

Task add_translating_each_element(const Problem& problem) {
  return {
      [a = tensor(problem.inputs[0]), b = tensor(problem.inputs[1]), sum = tensor(problem.output)] {
        const tw::Q7Ptr left = a.q7_data_ptr();
        const tw::Q7Ptr right = b.q7_data_ptr();
        const tw::Q7Ptr out = sum.q7_data_ptr();
        for (std::int64_t i = 0, count = sum.size(); i < count; ++i) {
          float value = left.at<float>(i);
          value += right.at<float>(i);
          out.at<float>(i) = value;
        }
      }};
}

auto add_16_times() {
  return tw::kernel("add_16_times", [](tw::In<float> a, tw::In<float> b, tw::Out<float> sum) {
    tw::serial_for(16, [&](const tw::Index& /*pass*/) {
      tw::parallel_for(tw::tiles(a.shape(0), 128), [&](const tw::Slice& rows) {
        tw::store(sum(rows), tw::load(a(rows)) + tw::load(b(rows)));
      });
    });
  });
}

/// Writes the values, and then their positions, of a sort or of as many of the largest as fit.
auto ranking(bool sorts) {
  const auto body = [sorts](tw::In<float> x, tw::Out<float> y) {
    tw::parallel_for(tw::tiles(x.shape(0), 128), [&](const tw::Slice& rows) {
      const auto write = [&](const auto& ranked) {
        tw::store(y(0, rows), ranked.values);
        tw::store(y(1, rows), tw::cast<float>(ranked.indices));
      };
      const tw::Tile t = tw::load(x(rows));
      sorts ? write(tw::sort(t)) : write(tw::top_k(t, y.shape(2)));
    });
  };
  return tw::kernel("ranking", body, {.target = tw::Target::cpu()});
}

/// Times the last input: a prompt all at once, or single tokens that follow the first input.
Task gpt2_task(const Problem& problem) {
  const char* folder = std::getenv("TILEWRIGHT_BENCH_GPT2");
  const auto model = std::make_shared<gpt2::Model>(gpt2::Model::load(folder ? folder : "."));
  const auto tokens = [](const Array& ids) { return std::span(ids.as<gpt2::Token>(), ids.size()); };
  const auto prompt = tokens(problem.inputs.front());
  const auto finish = [model, out = tensor(problem.output)] { out.copy_from(model->logits()); };
  if (problem.inputs.size() == 1) {
    return {[=] { model->feed(prompt); }, [=] { model->reset(); }, finish};
  }
  return {[model, rest = tokens(problem.inputs.back())] {
            for (const gpt2::Token& token : rest) model->feed({&token, 1});
          },
          [=] {
            model->reset();
            model->feed(prompt);
          },
          finish};
}

Task matmul_task(const Problem& p) {
  const Array& a = p.inputs[0];
  const Array& b = p.inputs[1];
  if (p.operation == "matmul_bf16") {
    return task(
        p, [] { return kernels::matmul_bf16(); }, tensor<tw::bf16>(a), tensor<tw::bf16>(b),
        tensor(p.output));
  }
  if (p.operation == "matmul_int8") {
    return task(
        p, [] { return kernels::matmul_int8(); }, tensor<std::int8_t>(a), tensor<std::int8_t>(b),
        tensor<std::int32_t>(p.output));
  }
  if (p.operation == "matmul_bias_gelu") {
    return task(
        p, [] { return kernels::matmul_bias_gelu(); }, tensor(a), tw::pack(tensor(b)),
        tensor(p.inputs[2]), tensor(p.output));
  }
  const auto make = [variant = p.variant] {
    return variant.starts_with("plain") ? plain_matmul(parse_tiling(variant)) : kernels::matmul();
  };
  return task(p, make, tensor(a), tensor(b), tensor(p.output));
}

}  // namespace

std::string start(int /*threads*/) {
#ifdef __OPTIMIZE__
  return TILEWRIGHT_BENCH_VERSION;
#else
  return TILEWRIGHT_BENCH_VERSION ", built without optimisation";
#endif
}

Task prepare(const Problem& p) {
  setenv("TILEWRIGHT_CACHE", "off", 1);
  const std::string& op = p.operation;
  if (const auto kernel = language_kernel(op, p.variant)) return calling(*kernel, p);
  if (Task task = image_task(p); task.run) return task;
  if (op.starts_with("gpt2")) return gpt2_task(p);
  if (op.starts_with("quantised_")) return quantised_task(p);
  if (op.starts_with("matmul")) return matmul_task(p);
  if (p.variant == "each element") return add_translating_each_element(p);

  const auto in = [&](int i) { return tensor(p.inputs[i]); };
  const auto ids = [&](int i) { return tensor<std::int32_t>(p.inputs[i]); };
  const tw::Tensor out = tensor(p.output);
  if (const auto kernel = unseen_kernel(op)) return calling(*kernel, p);
  if (op == "softmax" && p.variant == "plain") return task(p, plain_softmax, in(0), out);
  if (op == "softmax") return task(p, [] { return kernels::softmax(); }, in(0), out);
  if (op == "gelu") return task(p, [] { return kernels::gelu(); }, in(0), out);
  if (op == "rms_norm") return task(p, [] { return kernels::rms_norm(); }, in(0), in(1), out);
  if (op == "layer_norm") {
    return task(p, [] { return kernels::layer_norm(); }, in(0), in(1), in(2), out);
  }
  if (op == "add") return task(p, [] { return kernels::add(); }, in(0), in(1), out);
  if (op == "add_16_times") return task(p, add_16_times, in(0), in(1), out);
  if (op == "sort" || op == "top_k")
    return {[k = ranking(op == "sort"), x = in(0), out] { k(x, out); }};
  if (op == "transpose") return task(p, [] { return kernels::transpose(); }, in(0), out);
  if (op == "gather") return task(p, [] { return kernels::embedding(); }, in(0), ids(1), out);
  if (op == "scatter_add") {
    return task(p, [] { return kernels::embedding_gradient(); }, ids(0), in(1), out);
  }
  if (op == "max_pool") {
    return task(p, [] { return kernels::max_pool({{3, 3}, {2, 2}, {1, 1}}); }, in(0), out);
  }
  if (op == "mamba_scan") {
    return task(
        p, [] { return kernels::selective_scan(); }, in(0), in(1), in(2), in(3), in(4), in(5), out);
  }
  if (op.ends_with("attention")) {
    const bool causal = op == "causal_attention";
    return task(p, [causal] { return kernels::attention({causal}); }, in(0), in(1), in(2), out);
  }
  return {};
}

}  // namespace bench
