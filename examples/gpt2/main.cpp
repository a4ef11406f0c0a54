// tilewright-gpt2: continues a prompt greedily. Text goes to standard output, all else to standard
// error.
#include <cstdio>
#include <stdexcept>
#include <string>
#include <vector>

#include <fmt/core.h>
#include <CLI/CLI.hpp>

#include <tilewright/files.hpp>

#include "common/program.hpp"
#include "common/text_stream.hpp"
#include "common/tokeniser.hpp"
#include "model.hpp"

namespace gpt2 {
namespace {

using namespace common;

struct Arguments {
  std::string model;
  std::string prompt;
  std::int64_t tokens = 50;
  std::string logits;
  bool show_ids = false;
};

// Everything that can be refused without the weights, so that a refusal comes at once.
std::vector<Token> checked_prompt(const Arguments& arguments, const Config& config,
                                  const Tokeniser& tokeniser) {
  if (tokeniser.size() != config.vocabulary) {
    throw std::runtime_error(
        fmt::format("{}: the tokeniser has {} tokens, but vocab_size in config.json is {}",
                    arguments.model, tokeniser.size(), config.vocabulary));
  }
  std::vector<Token> prompt = tokeniser.encode(arguments.prompt);
  if (prompt.empty()) prompt.push_back(tokeniser.specials().front());  // how a document starts
  common::check_room(std::ssize(prompt), arguments.tokens, config.context);
  return prompt;
}

// Prints `count` tokens as they come, starting with `first`, and returns them.
std::vector<Token> stream(Model& model, const Tokeniser& tokeniser, Token first,
                          std::int64_t count) {
  std::vector<Token> tokens;
  TextStream text;
  while (std::ssize(tokens) < count) {
    tokens.push_back(tokens.empty() ? first : model.feed({&tokens.back(), 1}));
    write_text(text.push(tokeniser.bytes(tokens.back())));
  }
  write_text(text.finish() + "\n");
  return tokens;
}

void generate(const Arguments& arguments) {
  Clock::time_point start = Clock::now();
  const Config config = read_config(arguments.model);
  const Tokeniser tokeniser(read_vocabulary(arguments.model));
  const std::vector<Token> prompt = checked_prompt(arguments, config, tokeniser);
  Model model(config, read_weights(arguments.model, config));
  const std::int64_t compiled = tw::total_compilations();
  fmt::print(stderr, "loaded, packed and compiled in {:.2f} s\n", seconds_since(start));

  start = Clock::now();
  const Token first = model.feed(prompt);
  const double prompt_seconds = seconds_since(start);
  if (!arguments.logits.empty()) tw::save_npy(arguments.logits, model.logits());
  write_text(arguments.prompt);

  start = Clock::now();
  const std::vector<Token> tokens = stream(model, tokeniser, first, arguments.tokens);
  const double stream_seconds = seconds_since(start);

  show_rate("prompt", std::ssize(prompt), prompt_seconds);
  if (tokens.size() > 1) show_rate("one at a time", std::ssize(tokens) - 1, stream_seconds);
  fmt::print(stderr, "compilations: {} before the prompt, {} since\n", compiled,
             tw::total_compilations() - compiled);
  if (arguments.show_ids) {
    show_ids("prompt", prompt);
    show_ids("new", tokens);
  }
}

int run(int argc, char** argv) {
  Arguments arguments;
  CLI::App app("Continues a prompt with GPT-2, greedily, on Tilewright kernels.",
               "tilewright-gpt2");
  app.add_option("--model", arguments.model, "A Hugging Face folder of GPT-2 or DistilGPT2")
      ->required()
      ->check(CLI::ExistingDirectory);
  app.add_option("--prompt", arguments.prompt, "The text to continue, in UTF-8")->required();
  app.add_option("--tokens", arguments.tokens, "How many tokens to add")
      ->check(CLI::Range(0, 1 << 24))
      ->capture_default_str();
  app.add_option("--logits", arguments.logits, "A .npy file for the last prompt token's logits");
  app.add_flag("--show-ids", arguments.show_ids, "Also print the tokens' numbers");
  CLI11_PARSE(app, argc, argv);
  generate(arguments);
  return 0;
}

}  // namespace
}  // namespace gpt2

int main(int argc, char** argv) {
  return common::guarded_main("tilewright-gpt2", gpt2::run, argc, argv);
}
