// Tells a wrong answer from one that is right but for rounding, at any scale.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <tilewright/autotune.hpp>
#include <tilewright/registry.hpp>

namespace tilewright::detail {

/// Holds the right outputs. A float may differ from its own by the sum of:
/// - `tolerance` times its size, or the size of the small elements of its row if that is more,
///   since a sum that cancels keeps the rounding errors of its terms;
/// - `tolerance` itself, for the same reason in a function such as `1 + erf(x)`. Inputs that are
///   all below 1 scale this part down with them, or it would let any small answer pass;
/// - how far the reference's answer moves when the last bits of the inputs change. No kernel that
///   rounds can do better where the problem itself is that sensitive.
class Checker {
 public:
  /// With no reference to ask again, the third part is zero.
  Checker(const std::vector<Tensor>& expected, const std::vector<Tensor>& inputs, double tolerance);
  /// Runs the entry's reference, and keeps a copy of the inputs as they are now.
  Checker(const KernelEntry& entry, Request request);

  /// Where `actual` is first wrong, or nothing. It runs the reference again only if the first two
  /// parts are not enough.
  std::optional<std::string> mismatch(const std::vector<Tensor>& actual);

 private:
  struct Finding {
    std::string text;
    double excess = 0;  ///< The largest error, over what it is allowed to be.
  };

  [[nodiscard]] std::optional<Finding> compare(const std::vector<Tensor>& actual) const;
  [[nodiscard]] std::optional<Finding> compare_floats(const Tensor& actual,
                                                      std::size_t output) const;
  /// Widens `movement_` by one more trial.
  void probe();

  std::vector<Tensor> expected_;
  double tolerance_;
  double absolute_;
  std::vector<Tensor> inputs_;
  std::function<std::vector<Tensor>(std::vector<Tensor>)> reference_;
  int probes_ = 0;
  std::vector<std::vector<double>> movement_;  ///< For each output; empty before the first probe.
};

/// `autotune`, with `checker` in place of `options.expected` if there is one.
TuneResult autotune(const std::vector<Setting>& settings, const CallFactory& make,
                    const TuneOptions& options, std::optional<Checker> checker, Location where);

}  // namespace tilewright::detail
