// A kernel compiled for one signature.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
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

/// A place where the code is slower than it could be.
struct Remark {
  std::string code;     ///< A stable name, such as "scalar-loop".
  std::string message;  ///< Why, and what to change.
  std::string file;     ///< Of the statement concerned.
  int line = 0;         ///< Of the statement concerned.
};

/// The compiler's passes, in the order that they run.
std::vector<std::string> pass_names();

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
  /// From `schedule` on, a comment above them quotes that line, if its file can be read.
  [[nodiscard]] std::string dump(Stage stage) const;
  /// The same after one of `pass_names`. Any other name throws "bad-argument".
  [[nodiscard]] std::string dump_after(
      std::string_view pass, detail::Location where = std::source_location::current()) const;
  /// Where a loop stayed scalar, a load became a gather, a tile went to memory or a stride is
  /// tested at run time.
  [[nodiscard]] std::vector<Remark> remarks() const;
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
