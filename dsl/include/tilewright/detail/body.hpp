// A kernel's lambda with its type erased, ready to be traced.
#pragma once

#include <cstddef>
#include <functional>
#include <type_traits>
#include <utility>
#include <vector>

#include <tilewright/detail/parameter_kind.hpp>
#include <tilewright/dtype.hpp>

namespace tilewright::detail {

struct ParameterType {
  ParameterKind kind = ParameterKind::in;
  DType type = DType::f32;
};

/// Makes an In, Out, InOut or Scalar stand for a parameter of the trace in progress.
struct ParameterNumber {
  int value;
};

/// In<T>, Out<T>, InOut<T> or Scalar<T>. Each also has `element_type`, which is T.
template <class P>
concept KernelParameter = requires { ParameterType{P::parameter_type}; };

template <class... P>
struct ParameterList {
  static_assert(
      (KernelParameter<P> && ...),
      "a kernel's parameters must be tw::In<T>, tw::Out<T>, tw::InOut<T> or tw::Scalar<T>");
  static constexpr std::size_t size = sizeof...(P);
};

template <class Result, class... P>
ParameterList<std::remove_cvref_t<P>...> parameters_of(const std::function<Result(P...)>&);

/// The ParameterList of a lambda or function.
template <class F>
using ParametersOf = decltype(parameters_of(std::function{std::declval<F>()}));

struct Body {
  std::vector<ParameterType> parameters;
  std::function<void()> run;  ///< Calls the lambda; a trace must be in progress.
};

template <class F, class... P, std::size_t... Numbers>
Body make_body(F function, ParameterList<P...> /*types*/, std::index_sequence<Numbers...> /*all*/) {
  return {{P::parameter_type...}, [function = std::move(function)]() mutable {
            [&](P... parameters) {
              function(parameters...);
            }(P(ParameterNumber{static_cast<int>(Numbers)})...);
          }};
}

template <class F>
Body make_body(F function) {
  return make_body(std::move(function), ParametersOf<F>{},
                   std::make_index_sequence<ParametersOf<F>::size>{});
}

}  // namespace tilewright::detail
