#include "jit/tools/export/export.hpp"

#include <cerrno>
#include <cstring>

#include <fmt/core.h>

#include "jit/kernel/cache/file.hpp"
#include "jit/kernel/compiling.hpp"
#include "jit/kernel/names.hpp"
#include "jit/llvm/backend/backend.hpp"
#include "jit/loops/compile.hpp"
#include "runtime/files/atomic_file.hpp"

namespace tilewright::detail {
namespace {

CFunction c_function(const Variant& variant, const Footprint& footprint, const std::string& name) {
  // With a prefix, a kernel may be called "exp", "int" or "2d".
  CFunction function{"tilewright_" + name, {}, describe(variant, footprint)};
  for (const Parameter& parameter : variant.traced.parameters) {
    const bool scalar = parameter.kind == ParameterKind::scalar;
    function.parameters.push_back(scalar ? std::optional(parameter.type) : std::nullopt);
  }
  return function;
}

std::string export_variant(const Variant& variant, const std::string& directory, Location where) {
  std::string name = identifier_for(variant.traced.name);
  // What a C caller packs has nothing but its panels.
  Graph graph = variant.plan.graph;
  for (Parameter& parameter : graph.parameters) {
    if (parameter.packing) parameter.packing->keep_unpacked = false;
  }
  const loops::Program program = compile_to_loops(graph, variant.code_options, {});
  const CFunction function = c_function(variant, program.footprint, name);
  const std::string object =
      export_object(program, variant.code_options.machine, symbol_of(variant.plan.graph), function);
  if (!make_folders(directory)) {
    throw Error("bad-file",
                fmt::format("cannot make the folder '{}': {}", directory, std::strerror(errno)),
                where);
  }
  // Neither is replaced until both are written, so that a full disk leaves a pair that agrees.
  AtomicFile object_file(directory + "/" + name + ".o", where);
  AtomicFile header_file(directory + "/" + name + ".h", where);
  object_file.write(object);
  header_file.write(c_header(variant, function.name));
  object_file.commit();
  header_file.commit();
  return name;
}

}  // namespace
}  // namespace tilewright::detail

std::string tilewright::Compiled::export_to(const std::string& directory,
                                            detail::Location where) const {
  return detail::compiling(name(), where,
                           [&] { return detail::export_variant(*variant_, directory, where); });
}
