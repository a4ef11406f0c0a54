// A compiled kernel as text.
#pragma once

#include <string>

#include "jit/kernel/pipeline.hpp"

namespace tilewright::detail {

/// Later stages are made again from the variant's own plan, wherever its code came from.
std::string bare_dump(const Variant& variant, Stage stage);
/// The same with the source quoted, from the schedule on.
std::string dump(const Variant& variant, Stage stage);
std::string dump_after(const Variant& variant, std::string_view pass, Location where);
/// Writes every stage and the times into TILEWRIGHT_DUMP, if it is set. A failure is one line on
/// standard error: the program was written to work without dumps.
void dump_if_asked(const Variant& variant);

}  // namespace tilewright::detail
