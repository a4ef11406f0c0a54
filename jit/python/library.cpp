// The kernel library by name. tilewright/kernels.py gives every setting, with its default.
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <cstdint>
#include <sstream>

#include <tilewright/kernels.hpp>
#include <tilewright/quantised.hpp>

#include "jit/python/kernel.hpp"

namespace tilewright::python {
namespace {

/// Reads settings, and names one that has the wrong type.
class Reader {
 public:
  explicit Reader(const nb::dict& settings) : settings_(settings) {}

  template <class T>
  T get(const char* name) const {
    T value{};
    const nb::object given = settings_[name];
    if (nb::try_cast(given, value)) return value;
    throw Error("bad-argument",
                std::string("the setting '") + name + "' cannot be " + nb::repr(given).c_str(),
                caller);
  }
  [[nodiscard]] auto flag(const char* name) const { return get<bool>(name); }
  [[nodiscard]] auto size(const char* name) const { return get<std::int64_t>(name); }
  [[nodiscard]] auto maybe(const char* name) const {
    return get<std::optional<std::int64_t>>(name);
  }
  [[nodiscard]] auto pair(const char* name) const { return get<std::array<std::int64_t, 2>>(name); }
  [[nodiscard]] auto axis() const { return get<int>("axis"); }
  [[nodiscard]] kernels::NormSettings norm() const {
    return {get<float>("epsilon"), axis(), flag("trailing")};
  }
  [[nodiscard]] kernels::PoolSettings pool() const {
    return {pair("size"), pair("stride"), pair("padding"), flag("channels_last")};
  }
  [[nodiscard]] bool has_wide_ids() const { return get<std::string>("ids") == "int64"; }

 private:
  const nb::dict& settings_;
};

AnyKernel either(bool first, const AnyKernel& a, const AnyKernel& b) { return first ? a : b; }

/// With the names of its parameters, which have spaces between them.
Kernel with_names(const AnyKernel& kernel, const char* names) {
  Kernel named{kernel, detail::named_parameters(kernel)};
  std::istringstream words(names);
  for (detail::NamedParameter& parameter : named.parameters) words >> parameter.name;
  return named;
}

}  // namespace

Kernel library_kernel(const std::string& name, const nb::dict& settings) {
  namespace k = kernels;
  const Reader s(settings);
  if (name == "add") return with_names(k::add(), "a b y");
  if (name == "gelu") return with_names(k::gelu({s.flag("approximate")}), "x y");
  if (name == "softmax") return with_names(k::softmax({s.axis()}, {}), "x y");
  if (name == "layer_norm") return with_names(k::layer_norm(s.norm()), "x scale bias y");
  if (name == "rms_norm") return with_names(k::rms_norm(s.norm()), "x scale y");
  if (name == "cumsum") return with_names(k::cumsum({s.axis()}, {}), "x y");
  if (name == "top_k") return with_names(k::top_k({s.axis()}, {}), "x values indices");
  if (name == "cross_entropy") {
    const k::CrossEntropySettings chosen = {s.maybe("ignore_index"), s.axis()};
    return with_names(either(s.has_wide_ids(), k::cross_entropy<std::int64_t>(chosen, {}),
                             k::cross_entropy(chosen, {})),
                      "logits labels loss");
  }
  if (name == "matmul") {
    return with_names(k::matmul({s.size("tile_m"), s.size("tile_k"), s.size("tile_n")}, {}),
                      "a b y");
  }
  if (name == "matmul_bf16") return with_names(k::matmul_bf16(), "a b y");
  if (name == "matmul_int8") return with_names(k::matmul_int8(), "a b y");
  if (name == "quantised_matmul") {
    return with_names(k::quantised_matmul(k::block_format(s.get<std::string>("format"), caller)),
                      "x weights y");
  }
  if (name == "matmul_bias_gelu")
    return with_names(k::matmul_bias_gelu({s.flag("approximate")}), "a b bias y");
  if (name == "rms_norm_qkv")
    return with_names(k::rms_norm_qkv({s.get<float>("epsilon")}), "x scale weights y");
  if (name == "transpose")
    return with_names(k::transpose({s.get<std::vector<int>>("order")}), "x y");
  if (name == "embedding") {
    return with_names(either(s.has_wide_ids(), k::embedding<std::int64_t>(), k::embedding()),
                      "table ids y");
  }
  if (name == "embedding_gradient") {
    return with_names(
        either(s.has_wide_ids(), k::embedding_gradient<std::int64_t>(), k::embedding_gradient()),
        "ids gradient table_gradient");
  }
  if (name == "attention") {
    return with_names(k::attention({s.flag("causal"), s.maybe("left_window"),
                                    s.maybe("right_window"), s.get<std::optional<float>>("scale")}),
                      "q k v y");
  }
  if (name == "paged_attention")
    return with_names(k::paged_attention(), "q k v block_table lengths y");
  if (name == "rotary_embedding")
    return with_names(k::rotary_embedding({s.flag("interleaved")}), "x cos sin y");
  if (name == "selective_scan") return with_names(k::selective_scan(), "u delta a b c skip y");
  if (name == "max_pool") return with_names(k::max_pool(s.pool()), "x y");
  if (name == "average_pool") return with_names(k::average_pool(s.pool()), "x y");
  if (name == "conv2d") {
    return with_names(k::conv2d({.stride = s.pair("stride"),
                                 .padding = s.pair("padding"),
                                 .dilation = s.pair("dilation"),
                                 .groups = s.size("groups"),
                                 .channels_last = s.flag("channels_last"),
                                 .winograd = s.flag("winograd")}),
                      "x weights bias y");
  }
  if (name == "resize_nearest") return with_names(k::resize_nearest(), "x y");
  throw Error("bad-argument", "this version's library has no kernel '" + name + "'", caller);
}

}  // namespace tilewright::python
