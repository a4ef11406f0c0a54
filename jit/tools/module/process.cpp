#include "jit/tools/module/process.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <sstream>
#include <system_error>

#include "jit/kernel/environment.hpp"
#include "jit/tools/tune/text_file.hpp"

namespace tilewright::detail {
namespace {

bool is_program(const std::string& path) {
  std::error_code ignored;
  return access(path.c_str(), X_OK) == 0 && std::filesystem::is_regular_file(path, ignored);
}

std::vector<char*> pointers_to(std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (std::string& text : texts) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> variables_for(const std::string& scratch) {
  std::vector<std::string> variables = {"LANGUAGE=en", "TMPDIR=" + scratch};
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (!text.starts_with("LANGUAGE=") && !text.starts_with("TMPDIR="))
      variables.emplace_back(text);
  }
  return variables;
}

}  // namespace

std::string find_program(const std::string& name) {
  if (name.find('/') != std::string::npos) return is_program(name) ? name : "";
  const std::string path(environment("PATH"));
  std::istringstream folders(path.empty() ? "/usr/bin:/bin" : path);
  for (std::string folder; std::getline(folders, folder, ':');) {
    std::string candidate = std::filesystem::path(folder.empty() ? "." : folder) / name;
    if (is_program(candidate)) return candidate;
  }
  return "";
}

Finished run_program(std::vector<std::string> words, const std::string& scratch, Location where) {
  // A pipe would stay open in any child that another thread forked meanwhile.
  const std::string log = scratch + "/output";
  std::vector<std::string> variables = variables_for(scratch);
  const std::vector<char*> argv = pointers_to(words);
  const std::vector<char*> envp = pointers_to(variables);
  posix_spawn_file_actions_t streams;
  posix_spawn_file_actions_init(&streams);
  posix_spawn_file_actions_addopen(&streams, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&streams, STDOUT_FILENO, log.c_str(),
                                   O_WRONLY | O_CREAT | O_TRUNC, S_IRUSR | S_IWUSR);
  posix_spawn_file_actions_adddup2(&streams, STDOUT_FILENO, STDERR_FILENO);
  pid_t child = 0;
  const int failure = posix_spawn(&child, argv[0], &streams, nullptr, argv.data(), envp.data());
  posix_spawn_file_actions_destroy(&streams);
  if (failure != 0) {
    throw Error(
        "compile-error",
        fmt::format("cannot run '{}': {}", words[0], std::generic_category().message(failure)),
        where);
  }
  // A program that ignores SIGCHLD gets no status, so callers also look for the file they asked
  // for.
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  if (WIFSIGNALED(status)) {
    throw Error("compile-error", fmt::format("signal {} ended '{}'", WTERMSIG(status), words[0]),
                where);
  }
  return {WEXITSTATUS(status) == 0, read_text_file(log).text};
}

}  // namespace tilewright::detail
