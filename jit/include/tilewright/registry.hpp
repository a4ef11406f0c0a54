// Kernels for the command line. Define `register_kernels` and link `tilewright::main`, and your
// program has all of `tilewright`'s commands.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <tilewright/call.hpp>
#include <tilewright/settings.hpp>

namespace tilewright {

/// Declares an input file: `{"x", {1024, 1024}}`.
struct InputSpec {
  std::string name;  ///< For `list` and for messages.
  IntList sample{};  ///< The shape of its sample: seeded values in [-1, 1), or integers 0 to 3.
  /// The element types that the kernel has a form for. A file of another type is converted, with a
  /// note, to the first float type, or to the first integer type that holds all its values.
  std::vector<DType> types = {DType::f32};
  bool optional = false;  ///< Whether it may be left out, with all the inputs after it.
};

/// What a command asks of a kernel.
struct Request {
  std::vector<Tensor> inputs;  ///< Dense and of accepted types; perhaps read-only.
  Settings settings;           ///< The defaults, as changed by tuning and `--set`.
  Options options;             ///< To pass to `tw::kernel`.
};

/// All that the commands need to know of a kernel. Only `name`, `inputs` and `make` are required.
struct KernelEntry {
  std::string name;                 ///< As the command line spells it.
  std::string summary{};            ///< One line, for `list`.
  std::vector<InputSpec> inputs{};  ///< In the order of the files.
  std::vector<Setting> settings{};  ///< What `--set` may change, and `tune` search.
  /// Makes the kernel and all its arguments, with new outputs. Throws an Error for bad shapes.
  std::function<Call(const Request&)> make{};
  /// Makes all the sample inputs, where those of `InputSpec::sample` will not do.
  std::function<std::vector<Tensor>()> samples{};
  /// The right outputs, found without the kernel. Their element types may be wider.
  std::function<std::vector<Tensor>(const Request&)> reference{};
  double tolerance = 1e-4;  ///< For floats, at the problem's scale. Integers must be equal.
};

/// The entry's sample inputs and default settings.
Request sample_request(const KernelEntry& entry, const Options& options = {});

/// Says where `actual` first differs from `expected` by more than `tolerance * (1 + size)`, or
/// gives nothing if they agree. The size is the expected element's, or the lower quartile of its
/// row's if that is more. NaN agrees with NaN, and integers must be equal.
std::optional<std::string> find_mismatch(const std::vector<Tensor>& actual,
                                         const std::vector<Tensor>& expected, double tolerance);

/// The kernels of one program.
class Registry {
 public:
  /// Throws "bad-argument" if the entry is incomplete or its name is taken.
  void add(KernelEntry entry, detail::Location where = std::source_location::current());
  /// The entry of that name. Throws "bad-argument" if there is none.
  [[nodiscard]] const KernelEntry& at(
      std::string_view name, detail::Location where = std::source_location::current()) const;
  /// Every entry, in the order added.
  [[nodiscard]] const std::vector<KernelEntry>& entries() const { return entries_; }

 private:
  std::vector<KernelEntry> entries_;
};

/// You define this. The `main` of `tilewright::main` calls it once.
void register_kernels(Registry& registry);

}  // namespace tilewright
