// A kernel compiled for one signature.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <tilewright/error.hpp>
#include <tilewright/options.hpp>

namespace tilewright {
namespace detail {
struct Variant;
struct KernelAccess;
}  // namespace detail

/// Something that runs here, but would cost or fail on the target.
struct Warning {
  std::string code;     ///< A stable name, such as "sbuf-pressure".
  std::string message;  ///< The numbers, and a remedy.
  std::string file;     ///< Of the statement concerned.
  int line = 0;         ///< Of the statement concerned.
};

/// One step of a compilation.
struct PassTime {
  std::string name;    ///< Such as "trace" or "codegen".
  double seconds = 0;  ///< Wall-clock time.
};

/// Where a compiled kernel's machine code came from.
enum class CodeSource : std::uint8_t {
  none,      ///< It has none: the interpreter runs it.
  compiler,  ///< It was made now.
  memory,    ///< A live kernel with an equal graph had it.
  disk,      ///< The disk cache had it.
};

/// What `compile` returns. It is cheap to copy, and may outlive its kernel.
class Compiled {
 public:
  /// The kernel's name.
  [[nodiscard]] const std::string& name() const;
  /// The kernel as text at one stage. Lines that stem from a statement end in "; file:line".
  [[nodiscard]] std::string dump(Stage stage) const;
  /// What the planner warned of.
  [[nodiscard]] std::vector<Warning> warnings() const;
  /// The steps that were run, in order.
  [[nodiscard]] const std::vector<PassTime>& passes() const;
  /// The time of all `passes`.
  [[nodiscard]] double compile_seconds() const;
  /// Whether a cache supplied the code.
  [[nodiscard]] CodeSource source() const;
  /// Writes NAME.o and the C header NAME.h, which need only the runtime library, into `directory`,
  /// which is made if need be. Returns NAME: the kernel's name, made a C identifier.
  std::string export_to(const std::string& directory,  // NOLINT(*-nodiscard)
                        detail::Location where = std::source_location::current()) const;

 private:
  friend struct detail::KernelAccess;
  explicit Compiled(std::shared_ptr<const detail::Variant> variant)
      : variant_(std::move(variant)) {}

  std::shared_ptr<const detail::Variant> variant_;
};

}  // namespace tilewright
