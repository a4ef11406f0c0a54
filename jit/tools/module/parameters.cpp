#include "jit/tools/module/parameters.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <string_view>

#include "jit/kernel/debug/source.hpp"
#include "jit/kernel/inspect.hpp"
#include "jit/kernel/names.hpp"

namespace tilewright::detail {
namespace {

/// What stands between the parentheses of the first lambda in the statement at `where`.
std::string declarations_at(Location where) {
  const std::vector<std::string> lines = read_source(where.file);
  std::string text;
  for (auto i = static_cast<std::size_t>(where.line - 1); i < lines.size(); ++i) {
    text += lines[i].substr(0, lines[i].find("//")) + ' ';
    if (text.find(';') != std::string::npos) break;
  }
  const std::size_t start = text.find("](");
  if (start >= text.find(';')) return "";
  return text.substr(start + 2, text.find(')', start) - start - 2);
}

/// Empty unless `declaration` is of this kind and has a name, as "tw::In<float> x" does.
std::string name_in(std::string_view declaration, ParameterKind kind) {
  declaration = declaration.substr(0, declaration.find_last_not_of(" \t") + 1);
  std::string name(declaration.substr(declaration.find_last_of(" \t>&") + 1));
  const bool agrees = declaration.find(fmt::format("{}<", keyword_of(kind))) != std::string::npos;
  return agrees && identifier_for(name) == name ? name : "";
}

}  // namespace

std::string_view keyword_of(ParameterKind kind) {
  return std::array{"In", "Out", "InOut", "Scalar"}.at(static_cast<std::size_t>(kind));
}

std::vector<NamedParameter> named_parameters(const AnyKernel& kernel) {
  const std::vector<ParameterType>& types = parameters_of(kernel);
  const std::string declarations = declarations_at(location_of(kernel));
  std::string_view rest;
  if (std::ranges::count(declarations, ',') + 1 == std::ssize(types)) rest = declarations;
  std::vector<NamedParameter> parameters;
  for (const ParameterType& type : types) {
    const std::string_view declaration = rest.substr(0, rest.find(','));
    rest.remove_prefix(std::min(declaration.size() + 1, rest.size()));
    const std::string name = name_in(declaration, type.kind);
    parameters.push_back({type, name.empty() ? fmt::format("arg{}", parameters.size()) : name});
  }
  return parameters;
}

std::string parameters_text(const std::vector<NamedParameter>& parameters) {
  std::string text;
  for (const NamedParameter& parameter : parameters) {
    text += fmt::format("{}{}<{}> {}", text.empty() ? "" : ", ", keyword_of(parameter.kind),
                        name_of(parameter.type), parameter.name);
  }
  return "(" + text + ")";
}

}  // namespace tilewright::detail
