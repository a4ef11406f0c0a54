#include "jit/tools/driver/kernel_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <optional>
#include <utility>

#include "jit/tools/module/loaded.hpp"
#include "jit/tools/module/parameters.hpp"

namespace tilewright::detail {
namespace {

using Parameters = std::vector<NamedParameter>;

template <class T>
std::optional<T> parse_whole(std::string_view text) {
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

/// The call checks that the parameter can hold it.
std::optional<Argument> parse_number(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  if (spells(text, "true") || spells(text, "false")) return Argument(spells(text, "true"));
  // As an integer, -0 would lose its sign.
  const auto whole = parse_whole<std::int64_t>(text);
  if (whole && text != "-0") return Argument(*whole);
  if (const auto large = parse_whole<std::uint64_t>(text)) return Argument(*large);
  if (const auto real = parse_whole<double>(text)) return Argument(*real);
  return std::nullopt;
}

/// Sizes with an x between them, such as "300x77". A file of that name comes first.
std::optional<IntList> parse_shape(const std::string& text) {
  if (is_file(text)) return std::nullopt;
  IntList shape;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find_first_of("xX", start), text.size());
    const auto size = parse_whole<std::int64_t>(std::string_view(text).substr(start, end - start));
    if (!size || *size < 0) return std::nullopt;
    shape.push_back(*size);
    start = end + 1;
  }
  return shape;
}

const LoadedModule& load(const std::string& path) {
  return load_path(path, std::source_location::current());
}

const ExportedKernel& chosen_in(const FileAndName& given) {
  const LoadedModule& module = load(given.path);
  if (given.name) return module.at(*given.name, std::source_location::current());
  if (module.kernels.size() == 1) return module.kernels.front();
  refuse(fmt::format("'{0}' exports several kernels ({1}); choose one as '{0}:NAME'", given.path,
                     module.listed_names()));
}

/// The words of a command line, matched to a kernel's parameters.
class Matching {
 public:
  Matching(const ExportedKernel& exported, const std::vector<std::string>& words, InputFiles& files)
      : parameters_(named_parameters(exported.kernel)),
        entry_{.name = exported.name, .settings = exported.settings} {
    check_count(words.size());
    for (std::size_t i = 0; i < words.size(); ++i) match(parameters_[i], words[i], files);
    fill_shapes();
    for (std::size_t i = words.size(); i < parameters_.size(); ++i)
      fixed_.emplace_back(Tensor::zeros(parameters_[i].type, inputs_.front().shape()));
  }

  [[nodiscard]] const KernelEntry& entry() const { return entry_; }
  /// The `In` and `InOut` tensors.
  [[nodiscard]] const std::vector<Tensor>& inputs() const { return inputs_; }

  /// All of a call's arguments, with a copy of each that it writes.
  [[nodiscard]] std::vector<Argument> arguments(const std::vector<Tensor>& inputs) const {
    std::vector<Argument> all;
    auto input = inputs.begin();
    auto fixed = fixed_.begin();
    for (const NamedParameter& parameter : parameters_) {
      const Argument given = is_input(parameter) ? Argument(*input++) : *fixed++;
      const bool is_written = given.tensor() != nullptr && parameter.kind != ParameterKind::in;
      all.push_back(is_written ? Argument(given.tensor()->clone()) : given);
    }
    return all;
  }

 private:
  static bool is_input(const NamedParameter& parameter) {
    return parameter.kind == ParameterKind::in || parameter.kind == ParameterKind::in_out;
  }

  [[noreturn]] void refuse_with_usage(std::string_view fault) const {
    refuse(
        fmt::format("{}{} {}. Give a number for a Scalar, and a .npy file or a shape such as "
                    "300x77 for a tensor",
                    entry_.name, parameters_text(parameters_), fault));
  }

  void check_count(std::size_t given) const {
    const std::size_t most = parameters_.size();
    std::size_t least = most;
    if (std::ranges::any_of(parameters_, is_input)) {
      while (parameters_[least - 1].kind == ParameterKind::out) --least;
    }
    if (given >= least && given <= most) return;
    refuse_with_usage(fmt::format("takes {}{} argument{}, and was given {}",
                                  least == most ? "" : fmt::format("{} to ", least), most,
                                  most == 1 ? "" : "s", given));
  }

  void match(const NamedParameter& parameter, const std::string& word, InputFiles& files) {
    const auto refuse_word = [&] {
      refuse_with_usage(fmt::format("cannot take '{}' for '{}'", word, parameter.name));
    };
    if (parameter.kind == ParameterKind::scalar) {
      const std::optional<Argument> number = parse_number(word);
      if (!number) refuse_word();
      fixed_.push_back(*number);
      return;
    }
    InputSpec spec = {.name = parameter.name, .types = {parameter.type}};
    const std::optional<IntList> shape = parse_shape(word);
    if (!shape && parse_number(word) && !is_file(word)) refuse_word();
    const Tensor tensor = shape ? Tensor::zeros(parameter.type, *shape)
                                : converted_for(entry_, spec, files.array_for(spec, word));
    if (!is_input(parameter)) {
      fixed_.emplace_back(tensor);
      return;
    }
    if (shape) random_.push_back(inputs_.size());
    spec.sample = tensor.shape();
    entry_.inputs.push_back(std::move(spec));
    inputs_.push_back(tensor);
  }

  /// They are drawn together, so that no two are alike.
  void fill_shapes() {
    KernelEntry shapes;
    for (const std::size_t i : random_) shapes.inputs.push_back(entry_.inputs[i]);
    const std::vector<Tensor> samples = sample_request(shapes).inputs;
    for (std::size_t i = 0; i < samples.size(); ++i) inputs_[random_[i]] = samples[i];
  }

  Parameters parameters_;
  KernelEntry entry_;
  std::vector<Tensor> inputs_;
  std::vector<std::size_t> random_;  ///< Those of `inputs_` that were given as shapes.
  std::vector<Argument> fixed_;      ///< The numbers, and what each `Out` holds at first.
};

std::string details_of(const ExportedKernel& exported) {
  return exported.name + parameters_text(named_parameters(exported.kernel)) + '\n' +
         settings_text(exported.settings);
}

}  // namespace

bool names_kernel_file(const Registry& registry, const std::string& kernel) {
  if (std::ranges::count(registry.entries(), kernel, &KernelEntry::name) != 0) return false;
  // A missing file is better reported as one.
  return kernel.find_first_of("./") != std::string::npos || is_file(split_name(kernel).path);
}

Subject subject_in_file(const CommandLine& line, InputFiles& files) {
  const ExportedKernel& exported = chosen_in(split_name(line.kernel));
  const Matching matching(exported, line.inputs, files);
  const auto call_for = [&exported, matching, line](const Request& request, bool interpreted) {
    const AnyKernel kernel = exported.make(request.settings);
    Options options = options_for(line, kernel.options());
    if (interpreted) options.engine = Engine::interpreter;
    return Call(kernel.with_options(options), matching.arguments(request.inputs));
  };
  KernelEntry entry = matching.entry();
  entry.make = [call_for](const Request& request) { return call_for(request, false); };
  // Only when asked, since `tune` would otherwise wait for the interpreter too.
  if (line.check) {
    entry.reference = [call_for](const Request& request) {
      const Call call = call_for(request, true);
      call();
      return call.outputs();
    };
  }
  Request request = request_on(entry, line, matching.inputs());
  return {std::move(entry), std::move(request), "the interpreter"};
}

std::string describe_kernel_file(const std::string& kernel) {
  const FileAndName given = split_name(kernel);
  if (given.name) return details_of(chosen_in(given));
  std::string text;
  for (const ExportedKernel& exported : load(given.path).kernels) text += details_of(exported);
  return text;
}

}  // namespace tilewright::detail
