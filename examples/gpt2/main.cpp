// tilewright-gpt2: continues a prompt greedily. Text goes to standard output, all else to standard
// error.
#include <chrono>
#include <cstdio>
#include <exception>
#include <stdexcept>
#include <string>
#include <vector>

#include <fmt/core.h>
#include <CLI/CLI.hpp>

#include <tilewright/files.hpp>

#include "model.hpp"
#include "text_stream.hpp"
#include "tokeniser.hpp"

namespace gpt2 {
namespace {

using Clock = std::chrono::steady_clock;

struct Arguments {
  std::string model;
  std::string prompt;
  std::int64_t tokens = 50;
  std::string logits;
  bool show_ids = false;
};

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

void write_text(const std::string& text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw std::runtime_error("cannot write to standard output");
  }
}

void show_ids(const char* label, const std::vector<Token>& tokens) {
  fmt::print(stderr, "{} ids:", label);
  for (const Token token : tokens) fmt::print(stderr, " {}", token);
  fmt::print(stderr, "\n");
}

void show_rate(const char* label, std::int64_t tokens, double seconds) {
  fmt::print(stderr, "{}: {} tokens in {:.3f} s, {:.1f} tokens/s\n", label, tokens, seconds,
             static_cast<double>(tokens) / seconds);
}

// Everything that can be refused without the weights, so that a refusal comes at once.
std::vector<Token> checked_prompt(const Arguments& arguments, const Config& config,
                                  const Tokeniser& tokeniser) {
  if (tokeniser.size() != config.vocabulary) {
    throw std::runtime_error(
        fmt::format("{}: the tokeniser has {} tokens, but vocab_size in config.json is {}",
                    arguments.model, tokeniser.size(), config.vocabulary));
  }
  std::vector<Token> prompt = tokeniser.encode(arguments.prompt);
  if (prompt.empty()) prompt.push_back(tokeniser.end_of_text());  // how GPT-2 starts a document
  if (std::ssize(prompt) > config.context) {
    throw std::runtime_error(
        fmt::format("the prompt has {} tokens, past the model's context length of {}",
                    prompt.size(), config.context));
  }
  // The last new token is printed and never fed, so it needs no position.
  const std::int64_t room = config.context - std::ssize(prompt) + 1;
  if (arguments.tokens > room) {
    throw std::runtime_error(
        fmt::format("a prompt of {} tokens and {} more go past the model's context length of {}: "
                    "pass --tokens {} or fewer",
                    prompt.size(), arguments.tokens, config.context, room));
  }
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
  const char* const format = "tilewright-gpt2: %s\n";
  try {
    return gpt2::run(argc, argv);
  } catch (const tilewright::Error& error) {
    // The message starts with a line of this program's source, which is no help to its user.
    const std::size_t code = std::string_view(error.what()).find(": " + error.code() + ": ");
    std::fprintf(stderr, format, error.what() + (code == std::string_view::npos ? 0 : code + 2));
  } catch (const std::exception& error) {
    std::fprintf(stderr, format, error.what());
  }
  return 1;
}
