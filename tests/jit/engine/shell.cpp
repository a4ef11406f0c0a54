#include "tests/jit/engine/shell.hpp"

#include <sys/wait.h>

#include <cstdio>
#include <cstdlib>

#include "runtime/files/atomic_file.hpp"
#include "tests/support/catch.hpp"

namespace shell {

Result run(const std::string& command) {
  FILE* pipe = popen(("exec 2>&1; " + command).c_str(), "r");  // NOLINT(*-command-processor)
  REQUIRE(pipe != nullptr);
  std::string output;
  for (int c = std::fgetc(pipe); c != EOF; c = std::fgetc(pipe)) output += static_cast<char>(c);
  const int status = pclose(pipe);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, output};
}

std::string output_of(const std::string& command) {
  const Result result = run(command);
  INFO(command << "\n" << result.output);
  REQUIRE(result.status == 0);
  return result.output;
}

bool contains(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

std::string quoted(const std::string& word) {
  std::string text = "'";
  for (const char c : word) text += c == '\'' ? "'\\''" : std::string(1, c);
  return text + "'";
}

Folder::Folder() : path_(shell::output_of("mktemp -d")) { path_.pop_back(); }

Folder::~Folder() { run("rm -rf " + shell::quoted(path_)); }

void Folder::write(const std::string& name, const std::string& contents) const {
  tilewright::detail::write_file(path_ + "/" + name, contents);
}

std::string Folder::output_of(const std::string& command) const {
  return shell::output_of("cd " + quoted(path_) + " || exit 1; " + command);
}

Variable::Variable(const char* name, const std::string& value) : name_(name) {
  if (const char* before = std::getenv(name)) before_ = before;
  setenv(name, value.c_str(), 1);
}

Variable::~Variable() { before_ ? setenv(name_, before_->c_str(), 1) : unsetenv(name_); }

}  // namespace shell
