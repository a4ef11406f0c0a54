// heat_mpi [ROWS COLUMNS STEPS]: a stencil over MPI processes. Each owns a band of the plate's
// rows, and before every step swaps its outer rows with its neighbours. MPI and the kernel work on
// the same vectors, which Tilewright only borrows.
#include <mpi.h>

#include <charconv>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <string_view>
#include <utility>
#include <vector>

#include "kernel_files/heat.hpp"

namespace {

struct Problem {
  int rows = 2048;
  int columns = 2048;
  int steps = 200;
};

/// One process's rows, with a halo row on each side where it has a neighbour.
class Band {
 public:
  Band(const Problem& problem, MPI_Comm team) : columns_(problem.columns), team_(team) {
    int rank = 0;
    int size = 0;
    MPI_Comm_rank(team, &rank);
    MPI_Comm_size(team, &size);
    const auto start_of = [&](std::int64_t r) { return static_cast<int>(r * problem.rows / size); };
    own_rows_ = start_of(rank + 1) - start_of(rank);
    above_ = rank > 0 ? rank - 1 : MPI_PROC_NULL;
    below_ = rank + 1 < size ? rank + 1 : MPI_PROC_NULL;
    halo_above_ = rank > 0 ? 1 : 0;
    rows_ = halo_above_ + own_rows_ + (rank + 1 < size ? 1 : 0);
    now_.resize(std::size_t{1} * rows_ * columns_);
    next_ = now_;
    for (int i = 0; i < own_rows_; ++i) {
      for (int j = 0; j < columns_; ++j) row(i)[j] = first_heat(start_of(rank) + i, j);
    }
  }

  /// Returns the seconds that the slowest process took, compiling apart.
  double run(int steps) {
    heat.compile(borrowed(now_), borrowed(next_));
    MPI_Barrier(team_);
    const double start = MPI_Wtime();
    for (int step = 0; step < steps; ++step) {
      pass_row(0, above_, own_rows_, below_);
      pass_row(own_rows_ - 1, below_, -1, above_);
      // What this writes in the halo rows is wrong, and the next exchange replaces it.
      heat(borrowed(now_), borrowed(next_));
      std::swap(now_, next_);
    }
    MPI_Barrier(team_);
    return MPI_Wtime() - start;
  }

  /// The whole plate on the first process, and nothing on the others.
  std::vector<float> gather() {
    int size = 0;
    MPI_Comm_size(team_, &size);
    const int count = own_rows_ * columns_;
    std::vector<int> counts(size);
    MPI_Gather(&count, 1, MPI_INT, counts.data(), 1, MPI_INT, 0, team_);
    std::vector<int> starts = {0};
    for (const int one : counts) starts.push_back(starts.back() + one);
    std::vector<float> plate(starts.back());
    MPI_Gatherv(row(0), count, MPI_FLOAT, plate.data(), counts.data(), starts.data(), MPI_FLOAT, 0,
                team_);
    return plate;
  }

 private:
  static float first_heat(std::int64_t i, std::int64_t j) {
    return static_cast<float>(((i * i) + (7 * j)) % 101);
  }

  float* row(int i) { return now_.data() + (std::ptrdiff_t{halo_above_ + i} * columns_); }
  tw::Tensor borrowed(std::vector<float>& values) const {
    return tw::borrow(values, {rows_, columns_});
  }
  void pass_row(int sent, int to, int received, int from) {
    MPI_Sendrecv(row(sent), columns_, MPI_FLOAT, to, 0,
                 from == MPI_PROC_NULL ? next_.data() : row(received), columns_, MPI_FLOAT, from, 0,
                 team_, MPI_STATUS_IGNORE);
  }

  int columns_;
  MPI_Comm team_;
  int own_rows_;
  int rows_;
  int halo_above_;
  int above_;
  int below_;
  std::vector<float> now_;
  std::vector<float> next_;
};

bool parse(std::string_view text, int& number) {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() && number > 0;
}

int run(int argc, char** argv) {
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  Problem problem;
  const bool is_read =
      argc == 1 || (argc == 4 && parse(argv[1], problem.rows) && parse(argv[2], problem.columns) &&
                    parse(argv[3], problem.steps));
  // MPI counts elements in an int.
  if (!is_read || problem.rows < size || problem.rows > (1 << 30) / problem.columns) {
    if (rank == 0) {
      std::fputs(
          "usage: heat_mpi [ROWS COLUMNS STEPS], with a row for each process and at most "
          "2^30 cells\n",
          stderr);
    }
    return 2;
  }

  Band band(problem, MPI_COMM_WORLD);
  const double together = band.run(problem.steps);
  const std::vector<float> plate = band.gather();
  if (rank != 0) return 0;

  Band whole(problem, MPI_COMM_SELF);
  const double alone = whole.run(problem.steps);
  if (plate != whole.gather()) {
    std::printf("WRONG: %d processes differ from one\n", size);
    return 1;
  }
  std::printf("%d steps on a %d x %d plate: %d processes agree exactly with one\n", problem.steps,
              problem.rows, problem.columns, size);
  std::printf("  1 process    %8.1f ms\n", 1e3 * alone);
  std::printf("  %d processes  %8.1f ms   %.2f times as fast\n", size, 1e3 * together,
              alone / together);
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  // A kernel may use several threads, but only this one calls MPI.
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  int status = 1;
  try {
    status = run(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "heat_mpi: %s\n", error.what());
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  MPI_Finalize();
  return status;
}
