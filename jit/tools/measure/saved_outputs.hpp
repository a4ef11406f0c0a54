// Running a kernel many times without changing the caller's data.
#pragma once

#include <cstddef>
#include <vector>

#include <tilewright/call.hpp>

namespace tilewright::detail {

/// The positions of the tensors that are passed as `Out` or `InOut`.
std::vector<std::size_t> written_positions(const AnyKernel& kernel,
                                           const std::vector<Argument>& arguments);

/// Copies what a call writes, and puts it back at the end of the scope. It compiles the call.
class SavedOutputs {
 public:
  explicit SavedOutputs(const Call& call);
  SavedOutputs(const SavedOutputs&) = delete;
  SavedOutputs& operator=(const SavedOutputs&) = delete;
  ~SavedOutputs();

  /// Whether the kernel reads something that it writes, so that one call changes the next.
  [[nodiscard]] bool feeds_back() const;
  /// Puts back the tensors that the kernel also reads.
  void restore_inputs() const;
  /// Fills each `Out` that the kernel never reads with a value that no right answer is likely to
  /// hold, so that a missing store cannot pass for one.
  void spoil() const;

 private:
  struct Saved {
    Tensor tensor;
    Tensor copy;
    bool is_read = false;
    bool is_out = false;
  };
  std::vector<Saved> saved_;
};

}  // namespace tilewright::detail
