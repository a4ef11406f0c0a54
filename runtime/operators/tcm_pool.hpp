// Which pool of TCM a thread draws on.
#pragma once

#include <memory>

namespace tilewright::detail {

class TcmPool;

/// Gives this thread `pool`, or if that is null a new one when it is first needed. Returns the one
/// that it had.
std::shared_ptr<TcmPool> exchange_thread_tcm(std::shared_ptr<TcmPool> pool) noexcept;

}  // namespace tilewright::detail
