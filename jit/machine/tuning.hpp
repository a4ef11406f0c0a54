// Every constant that the compiler's choices depend on, with its reason. None affects whether a
// result is right.
#pragma once

#include <algorithm>
#include <cstdint>

#include "jit/machine/machine.hpp"
#include "runtime/launch/abi.hpp"

namespace tilewright::detail::tuning {

// Costs, in vector instructions.

constexpr int division_cost = 8;
constexpr int transcendental_cost = 16;
constexpr int pow_cost = 48;
/// A function of `double` has polynomials about this many times as long.
constexpr int double_factor = 2;
/// Counting bits, or the upper half of a product of words, where no one instruction does it.
constexpr int bit_trick_cost = 6;
/// A conversion to or from an 8-bit float, and one to a 16-bit float, which must round.
constexpr int fp8_cast_cost = 8;
constexpr int narrowing_cost = 4;
/// An access whose lanes do not adjoin, before it is known how they will be moved.
constexpr int scattered_cost = 8;
/// Starting and leaving a loop.
constexpr double loop_cost = 3;
/// Starting any step of a schedule, in cycles.
constexpr double step_cycles = 20;
/// A masked vector, over a whole one.
constexpr double masked_factor = 1.25;
/// A step of a scalar sum or scan of floats, which waits for the step before.
constexpr double chain_cost = 6;
/// The model is rough, so the plainer of two choices stands unless the other costs this share of
/// it.
constexpr double clearly_cheaper = 0.8;
/// The same for a version with known strides. It takes time to compile, but also frees registers.
constexpr double worth_a_version = 0.9;

// What is kept, and what is fused.

/// A value that costs no more than this is quicker to work out again than to keep.
constexpr int cheap_value = 2;
/// Expressions are cut at this many nodes, which bounds the work and recursion of later passes.
constexpr int largest_expression = 48;
/// Row groups end at this many outputs, so that scheduling an unrolled kernel takes linear time.
constexpr std::size_t most_outputs_in_group = 48;
/// Work on a reduction's results stays in its registers if it costs no more than this. More would
/// be repeated for each register of a block, or done for one row where it could be done for many.
constexpr int cheap_epilogue = 3;
/// Rows shorter than this are better vectorised across than passed through a line buffer.
constexpr std::int64_t shortest_buffered_line = 32;
/// A line buffer holds no more rows than this.
constexpr std::int64_t most_buffered_lines = 16;

/// A run of bounds checks is tested by its extremes if it has this many for each size and base, and
/// no more of those than the second number.
constexpr std::int64_t least_checks_in_family = 4;
constexpr std::size_t most_check_families = 8;
/// A loop's checks are made before it starts if a trip runs no more statements than this.
constexpr std::int64_t short_trip = 256;
/// A CPU overlaps the trips of a loop with this many long functions in a chain, but no more.
constexpr int most_chained_functions = 2;

// Vectors.

/// Elements up to this far apart move to and from memory as whole vectors, and are shuffled.
constexpr int most_shuffled_step = 4;
/// Code is made for the stride between rows that the first call has, if that is no more than this.
constexpr std::int64_t longest_pixel = 16;
/// A reduction of no more terms than this is spelled out, and fuses as any arithmetic does.
constexpr std::int64_t few_terms = 4;
/// Loops inside a vector loop are written out if they have no more trips than this together, so
/// that neighbouring elements move as whole vectors.
constexpr std::int64_t most_unrolled = 16;
/// Where that gains only the counting of trips, the copies may cost no more than this together.
constexpr int most_unrolled_cost = 96;
/// Vectors that it may take for the pattern of two joined axes to come round again.
constexpr int longest_period = 3;
/// Registers that a loop takes at once to hide latency. A long body needs that most, since the CPU
/// cannot see past it to the next trip, so it is compile time that sets the limit.
constexpr int registers_at_once(int cost) { return cost > 320 ? 1 : cost > 160 ? 2 : 4; }
/// Each lane of a gather or a checked access is a separate operation, with an address in a general
/// register. More gain nothing, and in short rows more are dead.
constexpr int most_gathered_lanes = 8;
/// A loop with more operations than this has enough to do while the divider works.
constexpr std::size_t most_beside_division = 4;
/// AVX2's divider does two registers in the time that two others are multiplied and corrected.
constexpr bool shares_divisions(const Machine& machine, int lanes) {
  return machine.x86 && machine.vector_bytes == 32 && lanes == 16;
}
/// A sum starts afresh after this many additions in a chain, and the parts are then added up. The
/// error grows with this number and not with the length, for one more addition in so many.
constexpr std::int64_t longest_chain = 128;

// Tiles that loops carry.

/// A larger one would leave no registers for the work.
constexpr std::int64_t largest_in_registers(const Machine& machine) {
  return std::int64_t{machine.vector_bytes} * machine.vector_registers / 2;
}
/// To give each vector of one a register, loops over it are written out, if they have no more trips
/// than this. In a loop of more statements, the loads and stores that this saves hardly count.
constexpr std::int64_t most_written_out = 8;
constexpr std::size_t longest_promoting_loop = 300;
/// The vectors that each of so many carried tiles is cut to: enough to hide latency, and about as
/// many in all as there are registers.
constexpr int carried_vectors(std::size_t tiles) { return tiles == 1 ? 8 : tiles <= 3 ? 4 : 2; }
/// A serial loop is written out if it has no more trips, and they no more operations, than these.
/// What it carries then never leaves the registers.
constexpr std::int64_t most_serial_copies = 32;
constexpr std::int64_t most_copied_operations = 128;

// Parallel loops over tiny tiles.

/// With no more elements in any tile, an iteration cannot fill the lanes or repay its checks.
constexpr std::int64_t tiny_tile = 32;
/// Fewer iterations would not fill the lanes either.
constexpr std::int64_t least_batch = 16;
/// A matmul of more multiplications than this does better in a register block of its own.
constexpr std::int64_t tiny_product = 8;

// Register blocks.

/// With `block_vectors`, accumulators fill three quarters of the registers.
constexpr int block_rows = 6;
constexpr int block_vectors(const Machine& machine) { return machine.vector_registers / 8; }
/// A last block of a row or two waits for its own sums. Among few blocks that counts, so they have
/// a row fewer if that leaves a better one.
constexpr int rows_in_block(std::int64_t rows) {
  const auto ends_badly = [rows](int block) { return rows % block == 1 || rows % block == 2; };
  const bool is_few = rows > block_rows && rows < 100;
  return is_few && ends_badly(block_rows) && !ends_badly(block_rows - 1) ? block_rows - 1
                                                                         : block_rows;
}
/// Independent sums that keep two FMA units busy for the four cycles that each step takes.
constexpr int sums_in_flight = 8;
/// Only a reduction whose steps cost no more than this is held up by its loads.
constexpr int cheap_step = 4;
/// With no more rows than this, B is used too little to repay packing it.
constexpr int few_rows = 4;
/// With this many, it repays even panels that are twice its size.
constexpr int many_rows = 32;
/// Nor does a B of no more elements than this, which the first-level cache holds however it lies.
constexpr std::int64_t small_operand = 1024;
/// Steps along K in one trip, so that counting them costs little.
constexpr int steps_in_trip(int accumulators) { return accumulators > 12 ? 2 : 4; }
/// A second, shorter block for the last rows must save one part in this many of the work.
constexpr std::int64_t worthwhile_last_block = 50;
/// Rows that are read side by side while sums stay in memory: few enough for the hardware to fetch
/// ahead in each, and for their factors to have a register for each of `results` rows.
constexpr int rows_side_by_side(std::int64_t results) {
  return results == 1 ? 6 : results == 2 ? 4 : 2;
}

/// A loop with this many loads is held up by them, so neighbouring rows go through it together if
/// they can share a good part. So many fill the registers with sums, and leave some for the loads.
constexpr int least_stencil = 5;
constexpr int stencil_rows(const Machine& machine) { return machine.vector_bytes == 64 ? 8 : 4; }
/// With several streams for each row, memory does better two lines at a time, if the sums fit.
constexpr int stencil_vectors(const Machine& machine, std::int64_t rows, int loads_of_each) {
  const bool fits = machine.vector_bytes == cache_line && 4 * rows <= machine.vector_registers;
  return fits && loads_of_each >= 3 ? 2 : 1;
}
/// Where masks cost nothing, all the rows go together if their sums and loads fit the registers.
constexpr bool writes_out_stencil(const Machine& machine, std::int64_t rows, int loads_of_each) {
  return machine.masked_bytes && rows < machine.vector_registers / 2 &&
         2 * rows * loads_of_each <= 3L * machine.vector_registers;
}
/// The addresses that such a loop can keep in general registers.
constexpr std::size_t most_pointers = 10;
/// A decoder is written out for each element of its period, so compile time limits both its size
/// and that.
constexpr std::size_t largest_decoder = 256;
constexpr std::int64_t longest_written_period = 256;

// Rows.

/// Where a row is divided into shorter runs than this, a loop for each costs more than a gather.
constexpr std::int64_t shortest_run = 6;
/// In a row of no more elements than this, starting and finishing take much of the time.
constexpr std::int64_t short_row = 128;
/// In a longer row than this, an interior keeps its vectors where the whole loop's would be.
constexpr std::int64_t long_row = 512;
/// Short rows go through a group this many at a time, so that others fill the wait for a reduction.
/// From beyond the caches, fewer make for shorter bursts of loads and stores.
constexpr std::int64_t rows_at_once(bool from_memory) { return from_memory ? 4 : 8; }
/// A row of no more bytes than this is summed down a whole tile with its sums in registers. Longer
/// ones are read a few at a time, in the order that they lie.
constexpr std::int64_t longest_row_in_registers(const Machine& machine) {
  return std::int64_t{std::max(machine.vector_bytes, 32)} * sums_in_flight;
}
/// Stages that together cost more than this keep the core busy with no software pipelining.
constexpr int dearest_stages = 16;
constexpr int most_stages = 4;
/// With fewer rows for each stage, most would go through while some stage has none.
constexpr std::int64_t least_rows_per_stage = 4;

// Memory.

/// Rows that lie a multiple of this apart compete for a few sets of the first-level cache.
constexpr std::int64_t aliasing_bytes = 512;
/// And those a multiple of this apart, for just one.
constexpr std::int64_t colliding_bytes = 4096;
/// Rows of this many bytes or more start on a cache line.
constexpr std::int64_t shortest_padded_row = 32;
/// Arguments of this many bytes in all will not be found in any cache. A last-level cache that is
/// larger than the upper limit is shared with many other cores.
constexpr std::int64_t beyond_caches(const Machine& machine) {
  return std::clamp(machine.l3_bytes, 8 << 20, 32 << 20);
}
/// Among such arguments, a tensor of this size leaves the caches before it is next read.
constexpr std::int64_t large_tensor(const Machine& machine) { return beyond_caches(machine) / 4; }
/// Such loops outrun the hardware's own prefetch, even from the last-level cache. So they fetch
/// for smaller arguments, twice as far ahead, and for their stores too.
constexpr bool loads_whole_lines(const Machine& machine) {
  return machine.vector_bytes == cache_line;
}
/// Loops prefetch if their arguments have more bytes than this.
constexpr std::int64_t least_fetched(const Machine& machine) {
  return beyond_caches(machine) / (loads_whole_lines(machine) ? 3 : 1);
}
/// Shorter runs of streaming stores leave too many cache lines half written.
constexpr std::int64_t shortest_streamed_run = 1024;
/// A cheaper loop runs far enough ahead of itself to need no prefetch.
constexpr int cheapest_to_fetch_for = 4;
/// A reduction that costs no more does little but load, so the hardware keeps up with it.
constexpr int dearest_unfetched_reduction = 16;
/// What must be on its way from memory to cover the time that it takes.
constexpr std::int64_t bytes_in_flight = 2048;
/// The same in rows of B, which are too short and far apart for the hardware to see them coming.
constexpr std::int64_t packed_rows_ahead = 8;
/// And in cache lines of each row that is being transposed.
constexpr std::int64_t transposed_lines_ahead = 2;
/// With more blocks of rows than this, the first one's wait for a packed B hardly counts.
constexpr std::int64_t most_blocks_fetching_panels = 16;
/// Nor does it if much of B is still in the second-level cache from the last call.
constexpr std::int64_t least_fetched_panels(const Machine& machine) {
  return 2L * machine.l2_bytes;
}
/// What a worker may keep of values that later iterations will want, and in how many slots each.
constexpr std::int64_t cache_budget = std::int64_t{16} << 20;
constexpr std::int64_t most_slots = 1024;

/// Compaction goes through a buffer that holds a whole loop's elements, if those are no more.
constexpr std::int64_t longest_compaction = 1 << 16;

/// A table gets a private copy if a tile updates each entry this often, on average.
constexpr std::int64_t least_updates_of_entry = 2;
/// Updating a row of no more elements than this takes less time than a lock does.
constexpr std::int64_t longest_unlocked_row = 32;

// Tiles that are too large.

/// The pieces that they are first cut into: those that authors choose for a Neuron target.
constexpr std::int64_t cut_rows = 128;
constexpr std::int64_t cut_columns = 512;
/// Pieces of long rows have fewer of them, so that what is kept of a piece stays near this size.
constexpr std::int64_t cut_elements = std::int64_t{1} << 18;
/// A shorter axis has too few pieces to share out.
constexpr std::int64_t shortest_cut_axis = 8;
/// Fewer elements than this, over all operations, stay in the cache and take microseconds.
constexpr double least_cut_work(const Machine& machine) { return machine.l2_bytes / 8.0; }
/// Work that is less than one part in this many of the rest does not decide where a tile is cut.
constexpr double small_share = 8;
/// How many values are looked at for that, so that an unrolled kernel takes linear time.
constexpr std::size_t largest_survey = 512;
/// A sum down the columns takes this many rows in single precision, and adds those in double.
constexpr std::int64_t summed_rows = 512;
/// So many rows, evenly spread, show that nearly any column which is not constant is not.
constexpr std::int64_t sampled_rows = 4;

// Tile sizes.

/// A block's rows of A should stay in the first-level cache while panels stream past them.
constexpr std::int64_t depth_bytes = 4096;
/// Each trip along a deeper K reads A again, which a block of B this wide makes rare enough.
constexpr std::int64_t wide_block = 128;
/// A wider block of B saves no more, and leaves fewer tasks.
constexpr std::int64_t widest_block = 512;
/// Enough rows that packing B is a small part of the work.
constexpr std::int64_t most_rows = 2052;
/// Growing a tile stops here, so that a kernel's scratch stays small whatever else it holds.
constexpr std::int64_t most_elements = std::int64_t{1} << 23;
/// The most columns of B that a matmul with few rows streams at a time.
constexpr std::int64_t longest_streamed_row = 4096;
/// Tiles that stream, and their rows, are grown to this, which lets the hardware fetch ahead.
constexpr std::int64_t least_tile = 16384;
constexpr std::int64_t least_row = 4096;
/// Tasks for each worker, so that a slow one can be helped.
constexpr std::int64_t tasks_per_worker = 4;
/// With this many each, it matters little if one worker has a task more.
constexpr std::int64_t uneven_tasks = 16;
/// The trips assumed of a loop whose bounds come at run time.
constexpr std::int64_t usual_trips = 8;

}  // namespace tilewright::detail::tuning
