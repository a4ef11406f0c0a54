// An unrolled kernel checks many tiles of a few tensors, at constant distances from one another.
// A branch for each would take LLVM quadratic time. So only the extremes are tested, and if one is
// outside, a loop over a table finds the check that fails first.
#include <algorithm>
#include <cstring>
#include <span>

#include "jit/loops/passes/passes.hpp"
#include "jit/loops/walk.hpp"
#include "jit/machine/tuning.hpp"

namespace tilewright::detail::loops {
namespace {

/// Checks of one size, whose indices are one `base` plus constants.
struct Family {
  Integer base;
  Integer size;
  Interval offsets;
};

enum Column : std::uint8_t { family_column, low_column, high_column, kind, node, bound, columns };

Integer is_outside(Integer index, Integer size) {
  return max(less(index, 0), less(size - 1, index));
}

class Run {
 public:
  explicit Run(Builder& builder) : b_(builder), program_(builder.program) {}

  /// Takes the statement in, if it is a check that suits.
  bool add(const Statement& statement) {
    const auto* check = statement.as<Check>();
    if (check == nullptr || check->mask != none) return false;
    const Integer low = program_.integer(check->low);
    const Integer high = program_.integer(check->high);
    const Integer size = program_.integer(check->size);
    const Interval offsets{program_.indices()[low].constant, program_.indices()[high].constant};
    const Integer base = low - offsets.low;
    const auto may_wrap = [](Integer one) { return one.range().low == INT64_MIN; };
    if (low.lanes() > 1 || (high - offsets.high).id != base.id || offsets.low > offsets.high ||
        may_wrap(low) || may_wrap(high) || may_wrap(size))
      return false;
    auto family = std::ranges::find_if(families_, [&](const Family& one) {
      return one.base.id == base.id && one.size.id == size.id;
    });
    if (family == families_.end()) {
      if (families_.size() == tuning::most_check_families) return false;
      family = families_.insert(family, {base, size, offsets});
    }
    family->offsets = {std::min(family->offsets.low, offsets.low),
                       std::max(family->offsets.high, offsets.high)};
    table_.insert(table_.end(),
                  {family - families_.begin(), offsets.low, offsets.high,
                   static_cast<std::int64_t>(check->kind), check->node, check->bound});
    return true;
  }

  [[nodiscard]] std::int64_t count() const { return std::ssize(table_) / columns; }

  [[nodiscard]] bool is_worth_merging() const {
    return count() >= tuning::least_checks_in_family * std::max(std::ssize(families_), 1L);
  }

  void merge() {
    Integer fails = program_.constant(0);
    for (const auto& [base, size, offsets] : families_)
      fails = max(fails, max(less(base + offsets.low, 0), less(size - 1, base + offsets.high)));
    b_.when({fails, true}, [&] {
      const VarId table = program_.add({.name = "checks", .role = Role::pointer});
      std::string bytes(table_.size() * sizeof(std::int64_t), '\0');
      std::memcpy(bytes.data(), table_.data(), bytes.size());
      b_.add(Data{table, std::move(bytes)});
      const For loop =
          b_.loop("check", program_.constant(0), program_.constant(count()), 1, count());
      b_.nest(loop, [&] { check_row(table, program_.value_of(loop.counter)); });
    });
  }

 private:
  void check_row(VarId table, Integer row) {
    const auto entry = [&](Column column) {
      return program_.value_of(
          b_.let("", DType::i64, 1, Load{{table, (row * +columns) + +column}}));
    };
    const Integer number = entry(family_column);
    Integer base = program_.constant(0);
    Integer size = base;
    for (std::size_t i = 0; i < families_.size(); ++i) {
      base = base + (equal(number, i) * families_[i].base);
      size = size + (equal(number, i) * families_[i].size);
    }
    const auto named = [&](const char* name, Integer value) {
      return program_.value_of(b_.from_index(name, DType::i64, value));
    };
    size = named("size", size);
    const Integer low = named("low", base + entry(low_column));
    const Integer high = named("high", base + entry(high_column));
    const Integer worst = named("worst", high + (is_outside(low, size) * (low - high)));
    b_.when({is_outside(worst, size)}, [&] {
      const VarId worker = program_.add({.name = "worker", .role = Role::worker});
      b_.add(Call{"tw_rt_fault",
                  {program_.value_of(worker), entry(kind), entry(node), entry(bound), worst,
                   max(size, 0)}});
      b_.leave();
    });
  }

  Builder& b_;
  Program& program_;
  std::vector<Family> families_;
  std::vector<std::int64_t> table_;
};

}  // namespace

void merge_checks(Program& program) {
  for_each_body(program.body, [&](Body& body) {
    rebuild(program, body, [&](Builder& builder) {
      for (auto first = body.begin(); first != body.end();) {
        Run run(builder);
        auto last =
            std::find_if_not(first, body.end(), [&](const Statement& one) { return run.add(one); });
        builder.where = first->where;
        if (run.is_worth_merging()) {
          run.merge();
        } else {
          last = std::max(last, first + 1);
          std::move(first, last, std::back_inserter(builder.body()));
        }
        first = last;
      }
    });
  });
}

}  // namespace tilewright::detail::loops
