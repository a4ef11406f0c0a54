// All of Tilewright, but for the interop headers, which need other libraries.
#pragma once

#include <tilewright/autotune.hpp>
#include <tilewright/benchmark.hpp>
#include <tilewright/error.hpp>
#include <tilewright/kernel.hpp>
#include <tilewright/language.hpp>
#include <tilewright/module.hpp>
#include <tilewright/options.hpp>
#include <tilewright/registry.hpp>
#include <tilewright/report.hpp>
#include <tilewright/runtime.hpp>
#include <tilewright/space.hpp>
#include <tilewright/target.hpp>
