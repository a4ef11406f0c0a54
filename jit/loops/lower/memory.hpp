// From accesses to addresses: translation, bounds checks, and the staging of paged tensors.
//
// A tensor that is one piece of host memory is translated once, when the kernel starts. Code for
// paged tensors translates each tile instead. A tile whose pages adjoin is used in place, and any
// other is copied to or from the arena. Either way the loops see a plain pointer.
#pragma once

#include "jit/loops/lower/context.hpp"

namespace tilewright::detail::loops {

constexpr Atom address_leaf{AtomKind::address};

/// Translates the arguments that the kernel reaches.
void map_arguments(Context& context);
/// Gives a buffer that the kernel declares its memory.
void allocate_buffer(Context& context, BufferId id, const Storage& storage);
void allocate_value(Context& context, NodeId id, const Storage& storage);

/// Of a materialised value's element.
Address value_address(Context& context, const Use& use);
/// Of the element that a load or a store reaches. Its address atom must be bound, if it has one.
Address buffer_address(Context& context, const Use& use);
/// The same, but borders are of no account.
Address prefetch_address(Context& context, const Use& use);
/// The first if the node is materialised, and otherwise the second.
Address read_address(Context& context, const Use& use);

/// Checks the elements of an access along the `spanned` axes, at the nest's coordinates along the
/// others, and where `mask` holds. Returns that mask, less the elements that the access skips.
VarId check_bounds(Context& context, NodeId id, std::uint32_t spanned, VarId mask = none);

/// Whether an access must be translated where it is made.
bool is_paged(const Context& context, const Node& node);
/// Translates the elements of such an access along the `spanned` axes, which must have some.
void open_box(Context& context, NodeId id, std::uint32_t spanned);
/// Writes them back if they were stored to a copy.
void close_box(Context& context, NodeId id);
/// Translates all that a masked or gathered access could reach. Returns whether that worked.
Integer map_guarded(Context& context, NodeId id);
/// Whether this is the code for when it did not.
bool walks_windows(const Context& context, const Node& node);
/// Moves one of its elements through the windows, to or from `cell`.
void copy_element(Context& context, const Use& use, VarId cell, bool to_hbm);

}  // namespace tilewright::detail::loops
