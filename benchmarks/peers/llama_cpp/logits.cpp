// Usage: llama_logits MODEL.gguf
// For each line of token numbers on standard input, writes llama.cpp's logits after the last of
// them to standard output, as raw floats.
#include <llama-cpp.h>

#include <iostream>
#include <sstream>
#include <string>

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  llama_backend_init();
  const llama_model_ptr model(llama_model_load_from_file(argv[1], llama_model_default_params()));
  if (!model) return 1;
  llama_context_params settings = llama_context_default_params();
  settings.n_ctx = 1024;
  settings.n_threads = settings.n_threads_batch = 1;
  const llama_context_ptr context(llama_init_from_model(model.get(), settings));
  if (!context) return 1;
  const std::streamsize vocabulary = llama_vocab_n_tokens(llama_model_get_vocab(model.get()));

  for (std::string line; std::getline(std::cin, line);) {
    llama_memory_clear(llama_get_memory(context.get()), true);
    const llama_batch_ext_ptr batch(llama_batch_ext_init(context.get()));
    std::istringstream numbers(line);
    llama_pos count = 0;
    for (llama_token token = 0; numbers >> token; ++count) {
      llama_batch_ext_set_pos(batch.get(), llama_batch_ext_add_token(batch.get(), 0, token),
                              &count);
    }
    llama_batch_ext_set_output_logits(batch.get(), count - 1, true);
    if (llama_process(context.get(), LLAMA_PROCESS_TYPE_DECODE, batch.get()) != 0) return 1;
    std::cout.write(reinterpret_cast<const char*>(llama_get_logits_ith(context.get(), -1)),
                    vocabulary * static_cast<std::streamsize>(sizeof(float)));
  }
  return std::cout.flush() ? 0 : 1;
}
