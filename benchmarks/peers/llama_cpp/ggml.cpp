// ggml, llama.cpp's tensor library: products with quantised weights, set up as llama.cpp does it.
#include <ggml-alloc.h>
#include <ggml-cpp.h>
#include <ggml-cpu.h>
#include <strings.h>

#include <memory>
#include <stdexcept>

#include "contender.hpp"

namespace bench {
namespace {

ggml_backend_t backend() {
  static const ggml_backend_ptr cpu(ggml_backend_cpu_init());
  return cpu.get();
}

ggml_type type_named(const std::string& name) {
  for (int number = 0; number < GGML_TYPE_COUNT; ++number) {
    const auto type = static_cast<ggml_type>(number);
    const char* known = ggml_type_name(type);
    if (known != nullptr && strcasecmp(known, name.c_str()) == 0) return type;
  }
  throw std::runtime_error("ggml has no type " + name);
}

ggml_context_ptr new_context() {
  return ggml_context_ptr(
      ggml_init({8 * ggml_tensor_overhead() + ggml_graph_overhead(), {}, true}));
}

/// The first kind of buffer that repacks the product's weights for this CPU, or else a plain one.
ggml_backend_buffer_type_t buffer_type_for(ggml_tensor* product) {
  ggml_backend_dev_t device = ggml_backend_get_device(backend());
  const auto extra_types =
      reinterpret_cast<ggml_backend_dev_get_extra_bufts_t>(ggml_backend_reg_get_proc_address(
          ggml_backend_cpu_reg(), "ggml_backend_dev_get_extra_bufts"));
  for (ggml_backend_buffer_type_t* type = extra_types(device); *type != nullptr; ++type) {
    const ggml_backend_buffer_ptr trial(ggml_backend_buft_alloc_buffer(*type, 0));
    product->src[0]->buffer = trial.get();
    const bool supported = ggml_backend_dev_supports_op(device, product);
    product->src[0]->buffer = nullptr;
    if (supported) return *type;
  }
  return ggml_backend_cpu_buffer_type();
}

struct Product {
  Product(ggml_type type, const Array& x, const Array& stored) {
    ggml_tensor* weights = ggml_new_tensor_2d(of_weights.get(), type, x.columns(), stored.rows());
    ggml_tensor* input = ggml_new_tensor_2d(of_rest.get(), GGML_TYPE_F32, x.columns(), x.rows());
    result = ggml_mul_mat(of_rest.get(), weights, input);
    weight_memory.reset(
        ggml_backend_alloc_ctx_tensors_from_buft(of_weights.get(), buffer_type_for(result)));
    other_memory.reset(ggml_backend_alloc_ctx_tensors(of_rest.get(), backend()));
    ggml_backend_tensor_set(weights, stored.data, 0, ggml_nbytes(weights));
    ggml_backend_tensor_set(input, x.data, 0, ggml_nbytes(input));
    ggml_build_forward_expand(graph, result);
  }

  ggml_context_ptr of_weights = new_context();
  ggml_context_ptr of_rest = new_context();
  ggml_backend_buffer_ptr weight_memory, other_memory;
  ggml_cgraph* graph = ggml_new_graph(of_rest.get());
  ggml_tensor* result = nullptr;
};

}  // namespace

std::string start(int threads) {
  // It would report each tensor that it repacks.
  ggml_log_set(
      [](ggml_log_level level, const char* text, void* /*unused*/) {
        if (level == GGML_LOG_LEVEL_ERROR) std::fputs(text, stderr);
      },
      nullptr);
  ggml_backend_cpu_set_n_threads(backend(), threads);
  // As in llama-bench, one pool serves every call.
  ggml_threadpool_params pool = ggml_threadpool_params_default(threads);
  ggml_backend_cpu_set_threadpool(backend(), ggml_threadpool_new(&pool));

  std::string version = std::string("ggml ") + ggml_version() + " with";
  const auto features = reinterpret_cast<ggml_backend_get_features_t>(
      ggml_backend_reg_get_proc_address(ggml_backend_cpu_reg(), "ggml_backend_get_features"));
  for (const auto* feature = features(ggml_backend_cpu_reg()); feature->name != nullptr;
       ++feature) {
    version += std::string(" ") + feature->name;
  }
  return version;
}

Task prepare(const Problem& p) {
  const std::string prefix = "quantised_";
  if (!p.operation.starts_with(prefix)) return {};
  const auto product = std::make_shared<Product>(type_named(p.operation.substr(prefix.size())),
                                                 p.inputs[0], p.inputs[1]);
  return {.run =
              [product] {
                if (ggml_backend_graph_compute(backend(), product->graph) != GGML_STATUS_SUCCESS) {
                  throw std::runtime_error("ggml could not compute the product");
                }
              },
          .finish =
              [product, y = p.output.data] {
                ggml_backend_tensor_get(product->result, y, 0, ggml_nbytes(product->result));
              }};
}

}  // namespace bench
