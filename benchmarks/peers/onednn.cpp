// oneDNN 3, or 2.6. OMP_NUM_THREADS gives its thread count.
#include <dnnl.hpp>
#include <unordered_map>

#include "contender.hpp"

namespace bench {
namespace {

using dnnl::algorithm;
using dnnl::memory;
using Type = memory::data_type;
using Arguments = std::unordered_map<int, memory>;

constexpr auto inference = dnnl::prop_kind::forward_inference;
constexpr float epsilon = 1e-5F;

const dnnl::engine& cpu() {
  static const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
  return engine;
}

// The two major versions differ in how a primitive is described.
#if DNNL_VERSION_MAJOR >= 3
using Softmax = dnnl::softmax_forward;
using Pooling = dnnl::pooling_forward;

template <class Primitive, class... Parts>
typename Primitive::primitive_desc describe(const dnnl::primitive_attr& attributes,
                                            const Parts&... parts) {
  return {cpu(), parts..., attributes};
}
auto describe_gelu(const memory::desc& x) {
  return describe<dnnl::eltwise_forward>({}, inference, algorithm::eltwise_gelu_erf, x, x);
}
auto describe_norm(const memory::desc& x, dnnl::normalization_flags flags) {
  return describe<dnnl::layer_normalization_forward>({}, inference, x, x, epsilon, flags);
}
void append_gelu(dnnl::post_ops& ops) { ops.append_eltwise(algorithm::eltwise_gelu_erf, 0, 0); }
#else
using Softmax = dnnl::softmax_v2_forward;
using Pooling = dnnl::pooling_v2_forward;

template <class Primitive, class... Parts>
typename Primitive::primitive_desc describe(const dnnl::primitive_attr& attributes,
                                            const Parts&... parts) {
  return {typename Primitive::desc(parts...), attributes, cpu()};
}
auto describe_gelu(const memory::desc& x) {
  return describe<dnnl::eltwise_forward>({}, inference, algorithm::eltwise_gelu_erf, x);
}
auto describe_norm(const memory::desc& x, dnnl::normalization_flags flags) {
  return describe<dnnl::layer_normalization_forward>({}, inference, x, epsilon, flags);
}
void append_gelu(dnnl::post_ops& ops) { ops.append_eltwise(1, algorithm::eltwise_gelu_erf, 0, 0); }
#endif

memory wrap(const Array& x, Type type = Type::f32) {
  memory::dims strides(x.rank, 1);
  for (auto d = x.rank - 1; d > 0; --d) strides[d - 1] = strides[d] * x.sizes[d];
  return {{x.shape(), type, strides}, cpu(), x.data};
}

Task running(const dnnl::primitive& primitive, const Arguments& arguments) {
  return {[=, stream = dnnl::stream(cpu())]() mutable {
    primitive.execute(stream, arguments);
    stream.wait();
  }};
}

Task reorder(const memory& from, const memory& to) {
  return running(dnnl::reorder(from, to), {{DNNL_ARG_FROM, from}, {DNNL_ARG_TO, to}});
}

Task matmul(const Problem& p, Type operand, Type result) {
  const memory a = wrap(p.inputs[0], operand);
  const memory b = wrap(p.inputs[1], operand);
  const memory c = wrap(p.output, result);
  return running(dnnl::matmul(describe<dnnl::matmul>({}, a.get_desc(), b.get_desc(), c.get_desc())),
                 {{DNNL_ARG_SRC, a}, {DNNL_ARG_WEIGHTS, b}, {DNNL_ARG_DST, c}});
}

Task sgemm(const Problem& p) {
  return {[p, k = p.inputs[0].columns(), n = p.output.columns()] {
    dnnl::sgemm('N', 'N', p.output.rows(), n, k, 1, p.inputs[0].as(), k, p.inputs[1].as(), n, 0,
                p.output.as(), n);
  }};
}

/// The weights are packed beforehand, as Tilewright's are.
Task matmul_bias_gelu(const Problem& p) {
  const memory a = wrap(p.inputs[0]);
  const memory bias = wrap({p.inputs[2].data, 2, {1, p.output.columns()}});
  const memory c = wrap(p.output);
  dnnl::post_ops ops;
  append_gelu(ops);
  dnnl::primitive_attr attributes;
  attributes.set_post_ops(ops);
  const memory::desc any_layout(p.inputs[1].shape(), Type::f32, memory::format_tag::any);
  const auto description =
      describe<dnnl::matmul>(attributes, a.get_desc(), any_layout, bias.get_desc(), c.get_desc());
  const memory packed(description.weights_desc(), cpu());
  reorder(wrap(p.inputs[1]), packed).run();
  return running(
      dnnl::matmul(description),
      {{DNNL_ARG_SRC, a}, {DNNL_ARG_WEIGHTS, packed}, {DNNL_ARG_BIAS, bias}, {DNNL_ARG_DST, c}});
}

/// The arrays have their channels last. They are first put into the layouts that oneDNN asks for.
Task convolution(const Problem& p) {
  using Tag = memory::format_tag;
  const auto& x = p.inputs[0].sizes;
  const auto& w = p.inputs[1].sizes;
  const auto& y = p.output.sizes;
  const std::int64_t groups = x[3] / w[3];
  const memory source({{x[0], x[3], x[1], x[2]}, Type::f32, Tag::nhwc}, cpu(), p.inputs[0].data);
  const memory result({{y[0], y[3], y[1], y[2]}, Type::f32, Tag::nhwc}, cpu(), p.output.data);
  const memory::dims filters = groups == 1 ? memory::dims{w[0], w[3], w[1], w[2]}
                                           : memory::dims{groups, w[0] / groups, w[3], w[1], w[2]};
  const memory weights({filters, Type::f32, groups == 1 ? Tag::ohwi : Tag::gohwi}, cpu(),
                       p.inputs[1].data);
  const memory bias = wrap(p.inputs[2]);
  const Tag tag = p.variant == "channels last" ? Tag::nhwc : Tag::any;
  const memory::dims padding(2, w[1] / 2);
  const auto description = describe<dnnl::convolution_forward>(
      {}, inference, algorithm::convolution_direct,
      memory::desc({x[0], x[3], x[1], x[2]}, Type::f32, tag),
      memory::desc(filters, Type::f32, Tag::any), bias.get_desc(),
      memory::desc({y[0], y[3], y[1], y[2]}, Type::f32, tag), memory::dims(2, x[1] / y[1]), padding,
      padding);
  const auto laid_out = [](const memory& given, const memory::desc& wanted) {
    if (given.get_desc() == wanted) return given;
    memory copy(wanted, cpu());
    reorder(given, copy).run();
    return copy;
  };
  const memory made = laid_out(result, description.dst_desc());
  Task task = running(dnnl::convolution_forward(description),
                      {{DNNL_ARG_SRC, laid_out(source, description.src_desc())},
                       {DNNL_ARG_WEIGHTS, laid_out(weights, description.weights_desc())},
                       {DNNL_ARG_BIAS, bias},
                       {DNNL_ARG_DST, made}});
  if (made.get_desc() != result.get_desc()) task.finish = reorder(made, result).run;
  return task;
}

Task from_one_source(const Problem& p) {
  using Flags = dnnl::normalization_flags;
  const std::string& op = p.operation;
  Arguments arguments{{DNNL_ARG_SRC, wrap(p.inputs[0])}, {DNNL_ARG_DST, wrap(p.output)}};
  const memory::desc x = arguments[DNNL_ARG_SRC].get_desc();
  const memory::desc y = arguments[DNNL_ARG_DST].get_desc();
  const auto run = [&](const auto& description) {
    return running(dnnl::primitive(description), arguments);
  };
  if (op == "softmax")
    return run(describe<Softmax>({}, inference, algorithm::softmax_accurate, x, y, 1));
  if (op == "gelu") return run(describe_gelu(x));
  if (op == "max_pool") {
    using Pair = memory::dims;
    return run(describe<Pooling>({}, inference, algorithm::pooling_max, x, y, Pair{2, 2},
                                 Pair{3, 3}, Pair{0, 0}, Pair{1, 1}, Pair{1, 1}));
  }
  if (op == "add") {
    arguments[DNNL_ARG_SRC_1] = wrap(p.inputs[1]);
    return run(describe<dnnl::binary>({}, algorithm::binary_add, x, x, y));
  }
  if (op.ends_with("norm")) arguments[DNNL_ARG_SCALE] = wrap(p.inputs[1]);
  if (op == "layer_norm") {
    arguments[DNNL_ARG_SHIFT] = wrap(p.inputs[2]);
    return run(describe_norm(x, Flags::use_scale | Flags::use_shift));
  }
#if DNNL_VERSION_MAJOR * 100 + DNNL_VERSION_MINOR >= 309
  if (op == "rms_norm") return run(describe_norm(x, Flags::use_scale | Flags::rms_norm));
#endif
  return {};
}

Task any_operation(const Problem& p) {
  const std::string& op = p.operation;
  if (op == "matmul") return p.variant == "sgemm" ? sgemm(p) : matmul(p, Type::f32, Type::f32);
  if (op == "matmul_bf16") return matmul(p, Type::bf16, Type::f32);
  if (op == "matmul_int8") return matmul(p, Type::s8, Type::s32);
  if (op == "matmul_bias_gelu") return matmul_bias_gelu(p);
  if (op == "conv2d" || op == "winograd") return convolution(p);
  if (op != "transpose") return from_one_source(p);
  const memory::desc swapped(p.inputs[0].shape(), Type::f32, memory::format_tag::ba);
  return reorder(wrap(p.inputs[0]), {swapped, cpu(), p.output.data});
}

}  // namespace

std::string start(int /*threads*/) {
  const dnnl::version_t& version = *dnnl::version();
  return std::to_string(version.major) + "." + std::to_string(version.minor) + "." +
         std::to_string(version.patch) + ", no AMX";
}

Task prepare(const Problem& p) {
  try {
    return any_operation(p);
  } catch (const dnnl::error& error) {
    if (error.status == dnnl_unimplemented) return {};
    throw;
  }
}

}  // namespace bench
