// Q7Ptr's translation, inlined: a search of the worker's windows, with a call only for a miss.
#include "jit/llvm/emit/frame.hpp"

namespace tilewright::detail::loops {

Value* emit_translation(Frame& frame, const Map& map) {
  llvm::IRBuilderBase& b = frame.b;
  Value* first = frame.index(map.first);
  Value* last = frame.index(map.last);
  llvm::BasicBlock* before = b.GetInsertBlock();
  llvm::BasicBlock* test = frame.block("window.test");
  llvm::BasicBlock* next = frame.block("window.next");
  llvm::BasicBlock* hit = frame.block("window.hit");
  llvm::BasicBlock* inside = frame.block("window.inside");
  llvm::BasicBlock* miss = frame.block("window.miss");
  llvm::BasicBlock* done = frame.block("window.done");
  b.CreateBr(test);

  frame.start(test);
  llvm::PHINode* record = b.CreatePHI(b.getPtrTy(), 2, "record");
  record->addIncoming(frame.worker(), before);
  Value* tag = b.CreateLoad(b.getInt64Ty(), frame.offset(record, window_tag_offset), "tag");
  Value* mask = b.CreateLoad(b.getInt64Ty(), frame.offset(record, window_mask_offset), "mask");
  b.CreateCondBr(b.CreateICmpEQ(b.CreateAnd(first, mask), tag), hit, next);

  frame.start(next);
  Value* following = frame.offset(record, window_bytes);
  record->addIncoming(following, next);
  Value* end = frame.offset(frame.worker(), std::int64_t{window_count} * window_bytes);
  b.CreateCondBr(b.CreateICmpEQ(following, end), miss, test);

  frame.start(hit);
  Value* window = b.CreateLoad(b.getPtrTy(), frame.offset(record, window_host_offset), "window");
  Value* covers = b.CreateICmpEQ(b.CreateAnd(last, mask), tag);
  b.CreateCondBr(b.CreateAnd(covers, b.CreateIsNotNull(window)), inside, miss);

  frame.start(inside);
  Value* shown = b.CreateGEP(b.getInt8Ty(), window, b.CreateSub(first, tag));
  if (frame.program.options.count_windows) {
    Value* hits = frame.offset(frame.worker(), offsetof(Worker, hits));
    b.CreateStore(b.CreateAdd(b.CreateLoad(b.getInt64Ty(), hits), frame.i64(1)), hits);
  }
  b.CreateBr(done);

  Value* mapped = nullptr;
  frame.scoped(
      [&] {
        frame.start(miss);
        mapped = frame.call("tw_rt_map", b.getPtrTy(), {frame.worker(), first, last});
        b.CreateBr(done);
      },
      false, true);

  frame.start(done);
  llvm::PHINode* host = b.CreatePHI(b.getPtrTy(), 2);
  host->addIncoming(shown, inside);
  host->addIncoming(mapped, miss);
  return host;
}

}  // namespace tilewright::detail::loops
