#include "jit/tools/module/build.hpp"

#include <fmt/core.h>

#include <filesystem>
#include <optional>
#include <utility>
#include <vector>

#include "jit/kernel/cache/disk_cache.hpp"
#include "jit/kernel/debug/source.hpp"
#include "jit/kernel/environment.hpp"
#include "jit/tools/module/diagnostics.hpp"
#include "jit/tools/module/module_cache.hpp"
#include "jit/tools/module/precompiled_header.hpp"
#include "jit/tools/module/process.hpp"
#include "jit/tools/tune/text_file.hpp"
#include "runtime/files/atomic_file.hpp"

namespace tilewright::detail {
namespace {

namespace fs = std::filesystem;

struct Source {
  std::string name;  ///< As errors and dumps give it: the whole path, if it has a file.
  const std::string& text;
  bool has_file;
};

std::string without(std::string text, const std::string& part) {
  for (auto at = text.find(part); at != std::string::npos; at = text.find(part, at))
    text.erase(at, part.size());
  return text;
}

class Build {
 public:
  Build(const Source& source, const Toolchain& toolchain, const std::optional<CacheFolder>& cache,
        Location where)
      : source_(source),
        toolchain_(toolchain),
        where_(where),
        workspace_(cache, where),
        header_(cache ? precompiled_header(toolchain, *cache, workspace_, where) : ""),
        input_(source.has_file ? source.name : in_workspace(source.name)) {
    if (!source.has_file) write_file(input_, source.text, where);
  }

  std::string image() {
    if (std::optional<std::string> built = attempt(header_)) return std::move(*built);
    // A precompiled header that is damaged or out of date fails with no line of the user's.
    if (!header_.empty() && output_.find(source_.name + ":") == std::string::npos) {
      if (std::optional<std::string> built = attempt("")) {
        drop_precompiled_header(header_, workspace_);
        return std::move(*built);
      }
    }
    throw compile_error(source_.name, output_, toolchain_.headers, where_);
  }

  /// The files that the source included. Nothing if the compiler did not say.
  [[nodiscard]] std::optional<std::vector<std::string>> included() const {
    std::vector<std::string> paths = parse_dependencies(read_text_file(in_workspace("rule")).text);
    if (std::erase(paths, input_) == 0) return std::nullopt;
    if (!header_.empty())
      std::erase_if(paths, [&](const std::string& path) { return path.starts_with(header_); });
    return paths;
  }

 private:
  [[nodiscard]] std::string in_workspace(const std::string& name) const {
    return workspace_.path() + "/" + name;
  }

  std::optional<std::string> attempt(const std::string& header) {
    std::vector<std::string> words = toolchain_.compile;
    words.insert(words.end(), {"-include", header.empty() ? "tilewright/tilewright.hpp" : header});
    if (!source_.has_file)
      words.insert(words.end(), {"-iquote", ".", "-ffile-prefix-map=" + in_workspace("=")});
    words.insert(words.end(), {"-MD", "-MT", "module", "-MF", in_workspace("rule"), "-o",
                               in_workspace("module.so"), "-x", "c++", input_, "-x", "none"});
    words.insert(words.end(), toolchain_.link.begin(), toolchain_.link.end());
    const Finished compiler = run_program(std::move(words), workspace_.path(), where_);
    output_ = without(compiler.output, in_workspace(""));
    TextFile built = read_text_file(in_workspace("module.so"), max_module_bytes);
    if (!compiler.succeeded || built.error) return std::nullopt;
    return std::move(built.text);
  }

  const Source& source_;
  const Toolchain& toolchain_;
  Location where_;
  Workspace workspace_;
  std::string header_;
  std::string input_;
  std::string output_;  ///< Of the last attempt.
};

std::string build(const Source& source, Location where) {
  check_environment(where);
  const Toolchain toolchain = find_toolchain(where);
  const std::optional<CacheFolder> cache = chosen_cache_folder();
  const Key key = hash(fmt::format("{}\n{}\n{}", toolchain.identity, source.name, source.text));
  if (std::optional<std::string> found = cache ? find_module(*cache, key) : std::nullopt)
    return std::move(*found);

  Build build(source, toolchain, cache, where);
  timespec started{};
  clock_gettime(CLOCK_REALTIME, &started);
  std::string image = build.image();
  const std::optional<std::vector<std::string>> included = build.included();
  const bool was_edited =
      source.has_file && read_text_file(source.name, max_module_bytes).text != source.text;
  if (cache && included && !was_edited) save_module(*cache, key, image, *included, started);
  return image;
}

}  // namespace

std::string build_file(const std::string& path, const std::string& text, Location where) {
  // A whole path lets a dump quote the source from any folder, and never looks like a flag.
  const fs::path whole = fs::absolute(path);
  return build({fs::weakly_canonical(whole.parent_path()) / whole.filename(), text, true}, where);
}

std::string build_text(const std::string& text, Location where) {
  const std::string name = fmt::format("text-{}.cpp", hex_of(hash(text)).substr(0, 8));
  remember_source(name, text);
  return build({name, text, false}, where);
}

}  // namespace tilewright::detail
