// Index expressions as LLVM IR.
#include <llvm/Support/SaveAndRestore.h>

#include <algorithm>
#include <bit>

#include "jit/llvm/elementwise.hpp"
#include "jit/llvm/emit/frame.hpp"

namespace tilewright::detail::loops {
namespace {

bool is_condition(const Program& program, IndexId id) {
  const Interval range = program.facts(id).range;
  return range.low >= 0 && range.high <= 1;
}

}  // namespace

int Frame::depth_of(AtomId id) {
  const Atom atom = program.indices().atom(id);
  if (is_leaf(atom.kind)) return variables_.lookup(atom.a).depth;
  int depth = 0;
  for (const IndexId operand : {atom.a, atom.b}) {
    for (const Atom leaf : program.indices().leaves(operand))
      depth = std::max(depth, variables_.lookup(leaf.a).depth);
  }
  return depth;
}

std::vector<Term> Frame::outermost_first(IndexId id) {
  std::vector<Term> terms = program.indices()[id].terms;
  // Scalars are summed apart, so that they join a vector only once.
  std::ranges::stable_sort(terms, {}, [&](const Term& one) {
    return std::pair(program.facts_of_atom(one.atom).lanes, depth_of(one.atom));
  });
  return terms;
}

Value* Frame::operation(Atom atom) {
  const int lanes = std::max(program.facts(atom.a).lanes, program.facts(atom.b).lanes);
  const auto is_narrow = [&](IndexId id) {
    return program.facts(id).range.low > INT32_MIN && program.facts(id).range.high < INT32_MAX;
  };
  const unsigned bits =
      lanes > 1 && atom.kind != AtomKind::mul && is_narrow(atom.a) && is_narrow(atom.b) ? 32 : 64;
  Value* x = splat(index(atom.a, bits), lanes);
  Value* y = splat(index(atom.b, bits), lanes);
  switch (atom.kind) {
    case AtomKind::mul: return b.CreateMul(x, y);
    case AtomKind::min: return b.CreateSelect(b.CreateICmpSLT(x, y), x, y);
    case AtomKind::max: return b.CreateSelect(b.CreateICmpSGT(x, y), x, y);
    case AtomKind::less: return b.CreateICmpSLT(x, y);
    case AtomKind::equal: return b.CreateICmpEQ(x, y);
    default: break;
  }
  const bool is_mod = atom.kind == AtomKind::mod;
  const Interval divisor = program.facts(atom.b).range;
  if (divisor.low == divisor.high && divisor.low > 0 &&
      std::has_single_bit<std::uint64_t>(divisor.low))
    return is_mod ? b.CreateAnd(x, divisor.low - 1)
                  : b.CreateAShr(x, std::countr_zero<std::uint64_t>(divisor.low));
  if (divisor.low > 0 && program.facts(atom.a).range.low >= 0)
    return is_mod ? b.CreateURem(x, y) : b.CreateUDiv(x, y);
  const DType type = bits == 32 ? DType::i32 : DType::i64;
  return emit_elementwise(b, machine, is_mod ? Fn::mod : Fn::floor_div, type, type, {x, y});
}

/// In its own type, which for a comparison is a bool.
Value* Frame::atom(AtomId id) {
  const Atom one = program.indices().atom(id);
  return is_leaf(one.kind) ? get(one.a) : shared({nullptr, id, 0}, [&] { return operation(one); });
}

Value* Frame::term(Term term, unsigned bits) {
  Value* value = atom(term.atom);
  llvm::Type* type = value->getType()->getWithNewType(b.getIntNTy(bits));
  if (value->getType() != type) {
    const Atom one = program.indices().atom(term.atom);
    const bool is_signed = is_leaf(one.kind) ? is_signed_integer(program[one.a].type)
                                             : !value->getType()->isIntOrIntVectorTy(1);
    value = shared({value, none - 1, bits}, [&] {
      return value->getType()->isPointerTy() ? b.CreatePtrToInt(value, type)
                                             : b.CreateIntCast(value, type, is_signed);
    });
  }
  if (term.scale == 1) return value;
  const llvm::APInt scale = llvm::APInt(64, static_cast<std::uint64_t>(term.scale)).trunc(bits);
  return shared({value, none - 2, term.scale},
                [&] { return b.CreateMul(value, llvm::ConstantInt::get(type, scale)); });
}

Value* Frame::index(IndexId id, unsigned bits) {
  return shared({nullptr, id, bits}, [&] {
    const auto constant = static_cast<std::uint64_t>(program.indices()[id].constant);
    Value* total = constant == 0 ? nullptr : b.getInt(llvm::APInt(64, constant).trunc(bits));
    for (const Term& one : outermost_first(id)) {
      Value* value = term(one, bits);
      total = total == nullptr ? value : b.CreateAdd(value, splat(total, lanes_of(value)));
    }
    return total == nullptr ? b.getIntN(bits, 0) : total;
  });
}

Value* Frame::holds(IndexId id) {
  const auto one = program.indices().as_atom(id);
  if (!one) return b.CreateIsNotNull(index(id));
  if (!is_leaf(one->kind) && is_condition(program, one->a) && is_condition(program, one->b)) {
    if (one->kind == AtomKind::min || one->kind == AtomKind::max) {
      Value* first = holds(one->a);
      return one->kind == AtomKind::min ? b.CreateAnd(first, holds(one->b))
                                        : b.CreateOr(first, holds(one->b));
    }
    if (one->kind == AtomKind::equal) {
      Value* first = holds(one->a);
      return b.CreateICmpEQ(first, holds(one->b));
    }
  }
  Value* value = atom(program.indices()[id].terms[0].atom);
  return value->getType()->isIntegerTy(1) ? value : b.CreateIsNotNull(value);
}

Value* Frame::pointer_to(Address address, bool first_lane) {
  const std::uint64_t size = size_of(program[address.pointer].type);
  llvm::Type* element = b.getIntNTy(8 * size);
  Value* pointer = get(address.pointer);
  const llvm::SaveAndRestore named(name_,
                                   name_.empty() ? "" : program[address.pointer].name + ".at");
  Value* spread = nullptr;
  for (const Term& one : outermost_first(address.offset)) {
    if (program.facts_of_atom(one.atom).lanes == 1) {
      // Tiles of different types may take turns at one address.
      const auto bytes = static_cast<std::int64_t>(size * one.scale);
      pointer = shared({pointer, one.atom, bytes},
                       [&] { return b.CreateGEP(element, pointer, term(one, 64)); });
    } else if (!first_lane) {
      spread = spread == nullptr ? term(one, 64) : b.CreateAdd(spread, term(one, 64));
    }
  }
  if (const std::int64_t constant = program.indices()[address.offset].constant; constant != 0)
    pointer = b.CreateGEP(element, pointer, i64(constant));
  return spread == nullptr ? pointer : b.CreateGEP(element, pointer, spread);
}

}  // namespace tilewright::detail::loops
