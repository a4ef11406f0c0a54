#include "jit/tools/module/toolchain.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <iterator>
#include <sstream>

#include <tilewright/module.hpp>

#include "jit/kernel/cache/key.hpp"
#include "jit/kernel/debug/source.hpp"
#include "jit/kernel/environment.hpp"
#include "jit/tools/module/process.hpp"
#include "jit/tools/tune/text_file.hpp"

namespace tilewright::detail {
namespace {

namespace fs = std::filesystem;

std::vector<std::string> words_of(std::string_view text) {
  std::istringstream stream{std::string(text)};
  return {std::istream_iterator<std::string>(stream), {}};
}

/// CXX may be one path that has spaces, or several words such as "ccache g++".
std::vector<std::string> compiler_words(Location where) {
  const std::string given(environment("CXX"));
  std::vector<std::string> words = words_of(given);
  if (words.empty()) words = {"c++"};
  if (!find_program(given).empty()) words = {given};
  const std::string program = find_program(words[0]);
  if (program.empty()) {
    throw Error("compile-error",
                fmt::format("a kernel file needs a C++ compiler, and '{}' was not found. Install "
                            "GCC 12 or Clang 16 or newer, or set CXX to one",
                            words[0]),
                where);
  }
  words[0] = program;
  return words;
}

std::string identity_of_program(const std::string& word) {
  struct stat status{};
  const std::string path = find_program(word);
  if (stat(path.c_str(), &status) != 0) return "";
  return fmt::format("{} {} {}.{}\n", path, status.st_size, status.st_mtim.tv_sec,
                     status.st_mtim.tv_nsec);
}

/// Our include folders and libraries. CMake lists them in a file beside this library, since they
/// lie differently in a build tree, a prefix and a wheel.
std::vector<fs::path> own_paths(Location where) {
  static const char anchor = 0;
  Dl_info library{};
  dladdr(&anchor, &library);
  std::error_code error;
  const fs::path folder = fs::canonical(library.dli_fname, error).parent_path() / "tilewright";
  const std::string list = folder / "module-paths-1.txt";
  const TextFile file = read_text_file(list);
  if (file.error) {
    throw Error("compile-error",
                fmt::format("cannot read '{}', which says where Tilewright's headers are: {}. "
                            "Install Tilewright again",
                            list, file.error.message()),
                where);
  }
  std::vector<fs::path> paths;
  for (std::string_view rest = file.text; !rest.empty();) {
    // The kernel library need not have been built.
    fs::path path = fs::canonical(folder / take_line(rest), error);
    if (!error) paths.push_back(std::move(path));
  }
  return paths;
}

void add_headers(Toolchain& toolchain, const fs::path& folder) {
  toolchain.compile.push_back("-I" + folder.string());
  std::error_code ignored;
  for (const auto& entry : fs::recursive_directory_iterator(folder / "tilewright", ignored)) {
    if (entry.is_regular_file()) toolchain.headers.push_back(entry.path());
  }
}

}  // namespace

Toolchain find_toolchain(Location where) {
  Toolchain toolchain;
  std::string facts = TILEWRIGHT_DETAIL_STAMP "\n";
  toolchain.compile = compiler_words(where);
  for (const std::string& word : toolchain.compile) facts += identity_of_program(word);
  std::ranges::copy(words_of(environment("CXXFLAGS")), std::back_inserter(toolchain.compile));
  // The C++ only traces, so optimising it would gain nothing. Hidden names keep two versions of one
  // file apart in a process.
  toolchain.compile.insert(
      toolchain.compile.end(),
      {"-std=c++20", "-O0", "-fPIC", "-fvisibility=hidden", "-pipe", "-Werror=return-type"});
  toolchain.link = {"-shared", "-Wl,-z,defs", "-Wl,--as-needed"};
  // It links a module in under half the time that the default linker takes.
  if (!find_program("ld.gold").empty()) toolchain.link.emplace_back("-fuse-ld=gold");
  for (const fs::path& path : own_paths(where)) {
    if (fs::is_directory(path)) {
      add_headers(toolchain, path);
    } else {
      toolchain.link.insert(toolchain.link.end(),
                            {path, "-Xlinker", "-rpath", "-Xlinker", path.parent_path()});
    }
  }
  std::ranges::sort(toolchain.headers);

  facts +=
      fmt::format("{}\n{}\n", fmt::join(toolchain.compile, "\n"), fmt::join(toolchain.link, "\n"));
  for (const char* name : {"CPATH", "CPLUS_INCLUDE_PATH"})
    facts.append(environment(name)).push_back('\n');
  for (const std::string& header : toolchain.headers) facts += header + read_text_file(header).text;
  toolchain.identity = hex_of(hash(facts));
  return toolchain;
}

}  // namespace tilewright::detail
