#include "dsl/trace/pattern.hpp"

namespace tilewright::detail::lang {
namespace {

bool varies(const Indices& indices, IndexId id) {
  return indices.mentions(id, AtomKind::axis) || indices.mentions(id, AtomKind::address);
}

/// Adds `factor` times `id` to the pattern. `factor` is the same for every element.
void accumulate(Indices& indices, AccessPattern& pattern, IndexId id, IndexId factor) {
  const Affine expression = indices[id];
  pattern.offset = indices.add(pattern.offset, indices.scale(factor, expression.constant));
  for (const Term& term : expression.terms) {
    const Atom atom = indices.atom(term.atom);
    const IndexId scaled = indices.scale(factor, term.scale);
    if (atom.kind == AtomKind::axis) {
      pattern.steps[atom.a] = indices.add(pattern.steps[atom.a], scaled);
    } else if (atom.kind == AtomKind::address) {
      pattern.address_step = indices.add(pattern.address_step, scaled);
    } else if (atom.kind == AtomKind::mul && varies(indices, atom.a) != varies(indices, atom.b)) {
      const auto [varying, fixed] =
          varies(indices, atom.a) ? std::pair(atom.a, atom.b) : std::pair(atom.b, atom.a);
      accumulate(indices, pattern, varying, indices.binary(AtomKind::mul, scaled, fixed));
    } else {
      const IndexId rest = indices.binary(AtomKind::mul, scaled, indices.of_atom(term.atom));
      pattern.offset = indices.add(pattern.offset, rest);
    }
  }
}

}  // namespace

AccessPattern split_offset(Indices& indices, IndexId offset, int rank) {
  const IndexId zero = indices.constant(0);
  AccessPattern pattern{PatternKind::plain, zero, std::vector<IndexId>(rank, zero), zero};
  accumulate(indices, pattern, offset, indices.constant(1));
  return pattern;
}

AccessPattern emit_pattern(Indices& indices, IndexId offset, const Dims& dims, PatternKind kind) {
  const IndexId without_units = indices.substitute(offset, [&](Atom leaf) {
    const bool is_unit = leaf.kind == AtomKind::axis && dims[leaf.a].capacity == 1;
    return is_unit ? std::optional(indices.constant(0)) : std::nullopt;
  });
  AccessPattern pattern = split_offset(indices, without_units, static_cast<int>(dims.size()));
  pattern.kind = kind;
  return pattern;
}

}  // namespace tilewright::detail::lang
