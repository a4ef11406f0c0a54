// The whole runtime: tensors, files and device memory. Eigen and DLPack have headers of their own.
#pragma once

#include <tilewright/accessor.hpp>
#include <tilewright/element.hpp>
#include <tilewright/error.hpp>
#include <tilewright/files.hpp>
#include <tilewright/host_data.hpp>
#include <tilewright/q7_ptr.hpp>
#include <tilewright/spmd.hpp>
#include <tilewright/streams.hpp>
#include <tilewright/tcm.hpp>
#include <tilewright/tensor.hpp>
#include <tilewright/translation.hpp>
