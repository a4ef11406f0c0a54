// The tile language: everything that a kernel's body is written in.
#pragma once

#include <tilewright/language/combine.hpp>
#include <tilewright/language/control.hpp>
#include <tilewright/language/edge.hpp>
#include <tilewright/language/elementwise.hpp>
#include <tilewright/language/index.hpp>
#include <tilewright/language/kernel_tensor.hpp>
#include <tilewright/language/make.hpp>
#include <tilewright/language/move.hpp>
#include <tilewright/language/parallel_reduce.hpp>
#include <tilewright/language/reduce.hpp>
#include <tilewright/language/shape.hpp>
#include <tilewright/language/sort.hpp>
#include <tilewright/language/subscript.hpp>
#include <tilewright/language/tile.hpp>
#include <tilewright/language/view.hpp>
