#include <random>
#include <thread>

#include "tests/runtime/common.hpp"

namespace tilewright::test {
namespace {

TEST_CASE("the allocator aligns in HBM and in the host") {
  const std::size_t alignment = GENERATE(1, 64, 4096, 1 << 20, 1 << 26);
  const UniqueQ7Ptr before = hbm_allocator().allocate(1);
  const UniqueQ7Ptr block = hbm_allocator().allocate(100, alignment);
  CHECK(block.get().hbm_addr % std::max<std::size_t>(alignment, 64) == 0);
  const auto host = reinterpret_cast<std::uintptr_t>(&block.get().at<char>(0));
  CHECK(host % std::clamp<std::size_t>(alignment, 64, 4096) == 0);
  CHECK_ERROR(hbm_allocate(8, 48), "bad-argument", "48");
}

TEST_CASE("the allocator reuses and merges freed space") {
  const std::size_t size = GENERATE(1 << 20, 2 * page);
  const std::uint64_t a = hbm_allocate(size);
  const std::uint64_t b = hbm_allocate(size);
  const std::uint64_t c = hbm_allocate(size);
  const UniqueQ7Ptr fence = hbm_allocator().allocate(size);
  hbm_deallocate(a);
  hbm_deallocate(c);
  hbm_deallocate(b);
  CHECK(hbm_allocator().allocate(3 * size).get().hbm_addr == a);
}

TEST_CASE("address zero can be live") {
  REQUIRE(hbm_allocator().bytes_in_use() == 0);
  const UniqueQ7Ptr block = hbm_allocator().allocate(4);
  REQUIRE(block.get().hbm_addr == 0);
  CHECK(static_cast<bool>(block));
  block.get().at<int>(0) = 9;
  CHECK(Q7Ptr(0).at<int>(0) == 9);
}

TEST_CASE("a double free is reported") {
  const std::uint64_t address = hbm_allocate(256);
  CHECK_ERROR(hbm_deallocate(address + 64), "bad-argument", "no live allocation");
  hbm_deallocate(address);
  CHECK_ERROR(hbm_deallocate(address), "bad-argument", "double free");
}

TEST_CASE("each deleter does what it says") {
  const std::size_t before = hbm_allocator().bytes_in_use();
  UniqueQ7Ptr owner = hbm_allocator().allocate(100);
  CHECK(UniqueQ7Ptr(owner.get()).get_deleter().function == delete_nothing);
  CHECK(hbm_allocator().bytes_in_use() == before + 128);
  UniqueQ7Ptr heir = std::move(owner);
  heir.reset();
  CHECK((heir == nullptr));
  CHECK(hbm_allocator().bytes_in_use() == before);
}

TEST_CASE("a failed allocation leaks nothing") {
  const std::uint64_t next = hbm_allocator().allocate(2 * page).get().hbm_addr;
  const std::size_t before = hbm_allocator().bytes_in_use();
  CHECK_ERROR(hbm_allocate(std::size_t{1} << 46), "out-of-memory", "70368744177664");
  CHECK_ERROR(hbm_allocate(~std::size_t{0}), "out-of-memory");
  CHECK_ERROR(Tensor::zeros<float>({1 << 30, 1 << 20}), "out-of-memory");
  CHECK_ERROR(Tensor::empty<float>({1 << 30, 1 << 30, 1 << 30}), "out-of-memory");
  CHECK(hbm_allocator().bytes_in_use() == before);
  CHECK(hbm_allocator().allocate(2 * page).get().hbm_addr == next);
}

/// Marks both ends of random blocks, and counts the marks that are gone when they are freed.
int count_overwritten(unsigned seed) {
  std::mt19937 random(seed);
  struct Block {
    UniqueQ7Ptr memory;
    std::size_t last = 0;
    unsigned mark = 0;
  };
  std::array<Block, 16> blocks;
  int overwritten = 0;
  for (int step = 0; step < 1000; ++step) {
    Block& block = blocks[random() % blocks.size()];
    if (block.memory) {
      overwritten += block.memory.get().at<unsigned>(0) != block.mark;
      overwritten += block.memory.get().at<unsigned>(block.last) != block.mark;
    }
    block.last = random() % (std::size_t{1} << (random() % 21));
    block.mark = random();
    block.memory = hbm_allocator().allocate(4 * (block.last + 1), 1U << (random() % 14));
    block.memory.get().at<unsigned>(0) = block.mark;
    block.memory.get().at<unsigned>(block.last) = block.mark;
  }
  return overwritten;
}

TEST_CASE("threads that allocate at once never share memory") {
  const std::size_t before = hbm_allocator().bytes_in_use();
  std::vector<int> overwritten(4, -1);
  {
    std::vector<std::jthread> threads;
    threads.reserve(4);
    for (unsigned i = 0; i < 4; ++i) {
      threads.emplace_back([&, i] { overwritten[i] = count_overwritten(i); });
    }
  }
  CHECK(overwritten == std::vector<int>(4, 0));
  CHECK(hbm_allocator().bytes_in_use() == before);
}

}  // namespace
}  // namespace tilewright::test
