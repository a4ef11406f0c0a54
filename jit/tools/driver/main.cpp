// The `main` of tilewright::main: the command line's grammar.
#include <CLI/CLI.hpp>

#include <cstdio>
#include <exception>
#include <stdexcept>
#include <string>

#include <tilewright/compiled.hpp>
#include <tilewright/registry.hpp>

#include "jit/tools/driver/command_line.hpp"
#include "jit/tools/driver/messages.hpp"

namespace tilewright::detail {
namespace {

constexpr int failed = 1;
constexpr int misused = 2;

class Grammar {
 public:
  Grammar() : app_("Runs, inspects, times, tunes and exports Tilewright kernels.") {
    app_.set_version_flag("--version", TILEWRIGHT_DRIVER_VERSION);
    app_.require_subcommand(0, 1);
    add_command("list", "List the kernels, or describe one", list_command)
        .add_option("KERNEL", line_.kernel, "The kernel, kernel file or module to describe");
    add_run();
    add_dump();
    add_bench();
    add_tune();
    add_report();
    add_tuned_command("export", "Write KERNEL.o and the C header KERNEL.h", export_command)
        .add_option("-o,--output", line_.output, "The folder to write them in")
        ->required();
  }

  /// Returns the text for standard output.
  std::string act(int argc, char** argv) {
    try {
      app_.parse(argc, argv);
    } catch (const CLI::CallForHelp&) {
      return app_.help();
    } catch (const CLI::CallForVersion&) {
      return TILEWRIGHT_DRIVER_VERSION "\n";
    }
    if (command_ == nullptr) {
      throw CLI::RequiredError("A command (list, run, dump, bench, tune, report or export)");
    }
    Registry registry;
    register_kernels(registry);
    return command_(registry, line_);
  }

 private:
  CLI::App& add_command(const char* name, const char* summary, Command command) {
    return *app_.add_subcommand(name, summary)->callback([this, command] { command_ = command; });
  }

  CLI::App& add_kernel_command(const char* name, const char* summary, Command command) {
    CLI::App& app = add_command(name, summary, command);
    app.add_option(
           "KERNEL", line_.kernel,
           "A name from `list`, FILE.cpp or a built module; FILE:NAME chooses among several")
        ->required();
    app.add_option(
        "IN.npy", line_.inputs,
        std::string("The inputs: .npy, .npz or safetensors files, or FILE:NAME for one array") +
            (command == run_command ? "" : "; by default, samples") +
            ". For a kernel file, one for each parameter: a number, a file, or a shape such as "
            "300x77");
    app.add_option("--set", line_.sets, "Change a setting: NAME=NUMBER")->allow_extra_args(false);
    app.add_option("--isa", line_.isa, "native, avx512, avx2, baseline or neon");
    app.add_option("--engine", line_.engine, "jit or interpreter");
    app.add_option("--threads", line_.threads, "Most threads to use; 0 is all");
    app.add_option("--target", line_.target, "tonga, sunda, cayman, mariana or cpu");
    return app;
  }

  CLI::App& add_tuned_command(const char* name, const char* summary, Command command) {
    CLI::App& app = add_kernel_command(name, summary, command);
    app.add_option("--tuned", line_.tuned, "Take settings from this file, which `tune` wrote");
    return app;
  }

  void add_run() {
    CLI::App& app = add_tuned_command("run", "Run a kernel on NumPy files", run_command);
    app.add_option("-o,--output", line_.outputs, "The .npy file to write; once for each output")
        ->required()
        ->allow_extra_args(false);
    app.add_flag("--check", line_.check, "Fail unless the result agrees with the reference");
    app.add_flag("--stop-at-nan", line_.stop_at_nan, "Have the interpreter name the first NaN");
  }

  void add_dump() {
    CLI::App& app =
        add_tuned_command("dump", "Print a kernel at one stage of compilation", dump_command);
    CLI::Option* stage =
        app.add_option("--stage", line_.stage,
                       "graph, plan, schedule, loops, llvm, llvm_optimised, assembly or remarks");
    std::string passes;
    for (const std::string& pass : pass_names()) passes += (passes.empty() ? "" : ", ") + pass;
    CLI::Option* after =
        app.add_option("--after", line_.after, "Print the program after this pass: " + passes);
    after->excludes(stage);
    app.callback([this, stage, after] {
      if (stage->empty() && after->empty()) throw CLI::RequiredError("--stage or --after");
      command_ = dump_command;
    });
  }

  void add_bench() {
    CLI::App& app = add_tuned_command("bench", "Time a kernel", bench_command);
    app.add_flag("--json", line_.json, "Print JSON");
    app.add_option("--seconds", line_.seconds, "Longest time to sample a kernel for");
    app.add_option("--against", line_.against, "Time this kernel too, in turns");
    app.add_option("--against-set", line_.against_sets, "Time this NAME=NUMBER too, in turns")
        ->allow_extra_args(false);
  }

  void add_tune() {
    CLI::App& app = add_kernel_command("tune", "Find and save the fastest settings", tune_command);
    app.add_option("-o,--output", line_.output,
                   "The file to merge the winner into; by default, tilewright-tuning.json");
    app.add_option("--seconds", line_.seconds, "Longest time to sample a candidate for");
  }

  void add_report() {
    CLI::App& app = add_tuned_command("report", "Show what a kernel became", report_command);
    app.add_option("-o,--output", line_.output, "The HTML file to write")->required();
    app.add_option("--seconds", line_.seconds, "Longest time to sample the kernel for");
  }

  CLI::App app_;
  CommandLine line_;
  Command command_ = nullptr;
};

void print(const std::string& text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw std::runtime_error("cannot write to standard output");
  }
}

}  // namespace
}  // namespace tilewright::detail

int main(int argc, char** argv) {
  namespace detail = tilewright::detail;
  try {
    detail::print(detail::Grammar().act(argc, argv));
    return 0;
  } catch (const CLI::ParseError& error) {
    detail::say("error", std::string(error.what()) + "; see --help");
    return detail::misused;
  } catch (const std::exception& error) {
    detail::say_failure(error);
    return detail::failed;
  }
}
