#include "jit/tools/driver/request.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <utility>

#include <tilewright/autotune.hpp>

namespace tilewright::detail {
namespace {

std::pair<std::string, double> parse_set(const std::string& text) {
  const std::size_t equals = text.find('=');
  const std::string name = text.substr(0, equals);
  const std::string digits = equals == std::string::npos ? "" : text.substr(equals + 1);
  if (spells(digits, "true")) return {name, 1};
  if (spells(digits, "false")) return {name, 0};
  double value = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
  if (error != std::errc() || end != digits.data() + digits.size()) {
    refuse(fmt::format("'{}' is not a setting; write NAME=NUMBER, such as rows=64", text));
  }
  return {name, value};
}

std::optional<Tensor> convert(const Tensor& tensor, const std::vector<DType>& types) {
  if (!is_float(tensor.dtype())) {
    for (const DType type : types) {
      if (is_float(type)) continue;
      Tensor converted = tensor.cast(type);
      if (!find_mismatch({converted}, {tensor}, 0)) return converted;
    }
  }
  const auto type = std::ranges::find_if(types, is_float);
  return type == types.end() ? std::nullopt : std::optional(tensor.cast(*type));
}

Settings tuned_settings(const KernelEntry& entry, const CommandLine& line, Request request) {
  if (::access(line.tuned.c_str(), F_OK) != 0) {
    throw Error("bad-file", fmt::format("there is no tuning file '{}'", line.tuned));
  }
  Settings given = request.settings;
  const auto make = [&](const Settings& settings) {
    request.settings = settings;
    return entry.make(request);
  };
  std::optional<Settings> winner = load_tuned(settings_for(entry, line), make, line.tuned);
  if (!winner) {
    say("note", fmt::format("'{}' has no winner for {} with this CPU, options and shapes; using "
                            "the defaults",
                            line.tuned, entry.name));
    return given;
  }
  for (const std::string& text : line.sets) {
    const auto [name, value] = parse_set(text);
    winner->set(name, value);
  }
  say("note", fmt::format("using {} from '{}'", to_string(*winner), line.tuned));
  return *winner;
}

}  // namespace

Target parse_target(const std::string& name, const char* option) {
  std::string names;
  for (const Target& target :
       {Target::tonga(), Target::sunda(), Target::cayman(), Target::mariana(), Target::cpu()}) {
    if (spells(name, target.name)) return target;
    names += (names.empty() ? "" : ", ") + target.name;
  }
  refuse(fmt::format("{} is '{}', and must be one of {}", option, name, names));
}

Options options_for(const CommandLine& line, Options options) {
  if (!line.target.empty()) options.target = parse_target(line.target, "--target");
  if (!line.isa.empty()) options.isa = parse_named(all_isas, line.isa, "--isa");
  if (!line.engine.empty()) options.engine = parse_named(all_engines, line.engine, "--engine");
  options.threads = line.threads.value_or(options.threads);
  if (options.threads < 0) refuse("--threads is a count, or 0 for all");
  options.stop_at_nan = options.stop_at_nan || line.stop_at_nan;
  if (line.stop_at_nan && options.engine != Engine::interpreter) {
    refuse("--stop-at-nan needs --engine interpreter");
  }
  return options;
}

Tensor converted_for(const KernelEntry& entry, const InputSpec& input, const InputArray& array) {
  const auto& [path, tensor] = array;
  if (std::ranges::count(input.types, tensor.dtype()) != 0) {
    return tensor.is_dense() ? tensor : tensor.clone();
  }
  const std::optional<Tensor> converted = convert(tensor, input.types);
  if (!converted) {
    throw Error(
        "dtype-mismatch",
        fmt::format("'{}' holds {}{}, and {} takes {} for '{}'", path, name_of(tensor.dtype()),
                    is_float(tensor.dtype()) ? "" : " values that are out of range", entry.name,
                    name_of(input.types.front()), input.name));
  }
  const std::string_view from = tensor.dtype() == DType::f64 ? "float64" : name_of(tensor.dtype());
  say("note", fmt::format("converted '{}' from {} to {}, since {} has no {} form", path, from,
                          name_of(converted->dtype()), entry.name, from));
  return *converted;
}

std::vector<Setting> settings_for(const KernelEntry& entry, const CommandLine& line) {
  std::vector<Setting> settings = entry.settings;
  Settings checked(settings);
  for (const std::string& text : line.sets) {
    const auto [name, value] = parse_set(text);
    checked.set(name, value);
    Setting& setting = *std::ranges::find(settings, name, &Setting::name);
    setting.value = value;
    if (!setting.candidates.empty()) setting.candidates = {value};
  }
  return settings;
}

std::string settings_text(const std::vector<Setting>& settings) {
  std::string text;
  for (const Setting& setting : settings) {
    text += fmt::format("  setting {}={}{}", setting.name, setting.value,
                        setting.candidates.empty() ? "" : "; tuned over");
    for (const double candidate : setting.candidates) text += fmt::format(" {}", candidate);
    text += '\n';
  }
  return text;
}

Request request_on(const KernelEntry& entry, const CommandLine& line, std::vector<Tensor> inputs) {
  Request request = {.inputs = std::move(inputs),
                     .settings = Settings(settings_for(entry, line)),
                     .options = options_for(line, {})};
  if (!line.tuned.empty()) request.settings = tuned_settings(entry, line, request);
  return request;
}

Subject subject_in(const Registry& registry, const CommandLine& line, InputFiles& files) {
  const KernelEntry& entry = registry.at(line.kernel);
  if (line.inputs.empty()) return {entry, request_on(entry, line, sample_request(entry).inputs)};
  const std::vector<InputArray> arrays = files.arrays_for(entry, line.inputs);
  std::vector<Tensor> inputs;
  inputs.reserve(arrays.size());
  for (std::size_t i = 0; i < arrays.size(); ++i)
    inputs.push_back(converted_for(entry, entry.inputs[i], arrays[i]));
  return {entry, request_on(entry, line, std::move(inputs))};
}

}  // namespace tilewright::detail
