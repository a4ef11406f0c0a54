// From a lambda to something that can be called on tensors.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <tilewright/argument.hpp>
#include <tilewright/compiled.hpp>
#include <tilewright/detail/body.hpp>
#include <tilewright/error.hpp>
#include <tilewright/options.hpp>
#include <tilewright/translation.hpp>

namespace tilewright {
namespace detail {
class KernelState;

/// What a call passes for the parameter P.
template <class P>
using PassedFor =
    std::conditional_t<P::parameter_type.kind == ParameterKind::scalar, Number, const Tensor&>;
}  // namespace detail

/// A kernel whose parameters are known only at run time. Every `Kernel` is one. Copies share their
/// compiled code, and any number of threads may use one at once.
class AnyKernel {
 public:
  /// Use `tw::kernel` instead.
  AnyKernel(std::string name, detail::Body body, Options options, detail::Location where);
  /// Moving copies too, so no kernel is ever empty.
  AnyKernel(const AnyKernel&) = default;
  /// Shares the other's compiled code.
  AnyKernel& operator=(const AnyKernel&) = default;

  /// Runs the kernel, compiling it first if the signature is new.
  void call(const std::vector<Argument>& arguments,
            detail::Location where = std::source_location::current()) const;
  /// Compiles for these arguments' signature, and runs nothing.
  Compiled compile_for(const std::vector<Argument>& arguments,  // NOLINT(*-nodiscard)
                       detail::Location where = std::source_location::current()) const;
  /// Runs the kernel once on the JIT, in a form that counts; other calls pay nothing for that.
  [[nodiscard]] WindowCounts count_windows(
      const std::vector<Argument>& arguments,
      detail::Location where = std::source_location::current()) const;

  /// The name that it was given.
  [[nodiscard]] const std::string& name() const;
  /// The options that it was given.
  [[nodiscard]] const Options& options() const;
  /// A new kernel with the same lambda.
  [[nodiscard]] AnyKernel with_options(Options options) const;
  /// How many signatures it has been compiled for, from a cache or not.
  [[nodiscard]] std::int64_t compilations() const;

 protected:
  void run(std::span<const detail::ArgumentRef> arguments, detail::Location where) const;
  [[nodiscard]] Compiled prepare(std::span<const detail::ArgumentRef> arguments,
                                 detail::Location where) const;

 private:
  friend struct detail::KernelAccess;
  explicit AnyKernel(std::shared_ptr<detail::KernelState> state) : state_(std::move(state)) {}

  std::shared_ptr<detail::KernelState> state_;
};

/// A kernel with the parameters P..., such as `Kernel<In<float>, Out<float>>`.
template <class... P>
class Kernel : public AnyKernel {
 public:
  /// Use `tw::kernel` instead.
  Kernel(std::string name, detail::Body body, Options options, detail::Location where)
      : AnyKernel(std::move(name), std::move(body), std::move(options), where) {}

  /// Runs the kernel on tensors and numbers, compiling it first if the signature is new.
  void operator()(detail::PassedFor<P>... arguments,
                  detail::Location where = std::source_location::current()) const {
    run(References{detail::ArgumentRef(arguments)...}, where);
  }
  /// Compiles for these arguments' signature, and runs nothing.
  Compiled compile(detail::PassedFor<P>... arguments,  // NOLINT(*-nodiscard)
                   detail::Location where = std::source_location::current()) const {
    return prepare(References{detail::ArgumentRef(arguments)...}, where);
  }
  /// A new kernel with the same lambda.
  [[nodiscard]] Kernel with_options(Options options) const {
    return Kernel(AnyKernel::with_options(std::move(options)));
  }

  /// Refuses a wrong number of arguments.
  template <class... A>
    requires(sizeof...(A) != sizeof...(P) && !(std::is_same_v<A, detail::Location> || ...))
  void operator()(const A&... /*arguments*/) const {
    static_assert(sizeof...(A) == sizeof...(P), "wrong number of arguments for this kernel");
  }
  /// Refuses a wrong number of arguments.
  template <class... A>
    requires(sizeof...(A) != sizeof...(P) && !(std::is_same_v<A, detail::Location> || ...))
  Compiled compile(const A&... /*arguments*/) const {  // NOLINT(*-nodiscard)
    static_assert(sizeof...(A) == sizeof...(P), "wrong number of arguments for this kernel");
    return prepare({}, {});
  }

 private:
  using References = std::array<detail::ArgumentRef, sizeof...(P)>;
  explicit Kernel(const AnyKernel& erased) : AnyKernel(erased) {}
};

namespace detail {
template <class... P>
Kernel<P...> kernel_type(ParameterList<P...>);
}  // namespace detail

/// Makes a kernel from a lambda that takes `In`, `Out`, `InOut` and `Scalar` parameters. Nothing is
/// traced until the first call.
template <class F>
[[nodiscard]] auto kernel(std::string_view name, F lambda, Options options = {},
                          detail::Location where = std::source_location::current()) {
  using Typed = decltype(detail::kernel_type(detail::ParametersOf<F>{}));
  return Typed(std::string(name), detail::make_body(std::move(lambda)), std::move(options), where);
}

/// How many signatures all the kernels of this process have been compiled for.
std::int64_t total_compilations();

}  // namespace tilewright
