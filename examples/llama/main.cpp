// tilewright-llama: continues a prompt. Text goes to standard output, all else to standard error.
#include <cstdio>
#include <string>
#include <vector>

#include <fmt/core.h>
#include <CLI/CLI.hpp>

#include "common/program.hpp"
#include "common/text_stream.hpp"
#include "model.hpp"
#include "sampler.hpp"
#include "vocabulary.hpp"

namespace llama {
namespace {

using common::Clock;
using common::seconds_since;

struct Arguments {
  std::string model;
  std::string prompt;
  std::int64_t tokens = 100;
  Sampling sampling;
  bool ignore_end = false;
  std::string logits;
  bool show_ids = false;
};

/// Everything that comes from the file, whose metadata is then let go.
struct Loaded {
  Tokeniser tokeniser;
  std::vector<Token> prompt;
  Sampler sampler;
  Model model;
};

// The weights come last, so that most refusals come at once.
Loaded load(const Arguments& arguments) {
  const tw::GgufFile file = tw::load_gguf(arguments.model);
  const Config config = read_config(file);
  Tokeniser tokeniser(file);
  const std::vector<Token> prompt = tokeniser.encode_prompt(arguments.prompt);
  common::check_room(std::ssize(prompt), arguments.tokens, config.context);
  return {std::move(tokeniser), prompt, Sampler(arguments.sampling, config.vocabulary),
          Model(file, std::ssize(prompt) + arguments.tokens)};
}

/// Prints tokens as they come, starting from the prompt's logits, and returns them. One that ends
/// the text is returned but not printed.
std::vector<Token> stream(Loaded& loaded, tw::Tensor logits, const Arguments& arguments) {
  std::vector<Token> tokens;
  common::TextStream text;
  while (std::ssize(tokens) < arguments.tokens) {
    if (!tokens.empty()) logits = loaded.model.feed({&tokens.back(), 1});
    tokens.push_back(loaded.sampler.choose(logits));
    if (!arguments.ignore_end && loaded.tokeniser.is_end(tokens.back())) break;
    common::write_text(text.push(loaded.tokeniser.bytes(tokens.back())));
  }
  common::write_text(text.finish() + "\n");
  return tokens;
}

void generate(const Arguments& arguments) {
  Clock::time_point start = Clock::now();
  Loaded loaded = load(arguments);
  const std::int64_t compiled = tw::total_compilations();
  fmt::print(stderr, "loaded, packed and compiled in {:.2f} s\n", seconds_since(start));

  start = Clock::now();
  const tw::Tensor logits = loaded.model.feed(loaded.prompt);
  const double prompt_seconds = seconds_since(start);
  if (!arguments.logits.empty()) tw::save_npy(arguments.logits, logits);
  common::write_text(arguments.prompt);

  start = Clock::now();
  const std::vector<Token> tokens = stream(loaded, logits, arguments);
  const double stream_seconds = seconds_since(start);

  common::show_rate("prompt", std::ssize(loaded.prompt), prompt_seconds);
  if (tokens.size() > 1) common::show_rate("one at a time", std::ssize(tokens) - 1, stream_seconds);
  fmt::print(stderr, "compilations: {} before the prompt, {} since\n", compiled,
             tw::total_compilations() - compiled);
  if (arguments.show_ids) {
    common::show_ids("prompt", loaded.prompt);
    common::show_ids("new", tokens);
  }
}

int run(int argc, char** argv) {
  Arguments arguments;
  Sampling& sampling = arguments.sampling;
  CLI::App app("Continues a prompt with a Llama model, on Tilewright kernels.", "tilewright-llama");
  app.add_option("--model", arguments.model, "A GGUF file")->required();
  app.add_option("--prompt", arguments.prompt, "The text to continue, in UTF-8")->required();
  app.add_option("--tokens", arguments.tokens, "The most tokens to add")
      ->check(CLI::Range(0, 1 << 24))
      ->capture_default_str();
  app.add_option("--temperature", sampling.temperature, "Divides the logits; 0 is greedy")
      ->capture_default_str();
  app.add_option("--top-k", sampling.top_k, "Draw from this many of the likeliest; 0 is all")
      ->capture_default_str();
  app.add_option("--top-p", sampling.top_p, "And from the fewest of those that have this share")
      ->capture_default_str();
  app.add_option("--seed", sampling.seed, "Of the draws")->capture_default_str();
  app.add_flag("--ignore-end", arguments.ignore_end, "Go on past a token that ends the text");
  app.add_option("--logits", arguments.logits, "A .npy file for the last prompt token's logits");
  app.add_flag("--show-ids", arguments.show_ids, "Also print the tokens' numbers");
  CLI11_PARSE(app, argc, argv);
  generate(arguments);
  return 0;
}

}  // namespace
}  // namespace llama

int main(int argc, char** argv) {
  return common::guarded_main("tilewright-llama", llama::run, argc, argv);
}
