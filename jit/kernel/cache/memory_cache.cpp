#include "jit/kernel/cache/memory_cache.hpp"

#include <map>
#include <mutex>

#include "runtime/core/immortal.hpp"

namespace tilewright::detail {
namespace {

struct Table {
  std::mutex mutex;
  std::map<Key, std::weak_ptr<const Code>> entries;
};

Table& table() { return immortal<Table>(); }

void forget(const Key& key) {
  const std::scoped_lock lock(table().mutex);
  // Another thread may have put live code under the key by now.
  const auto found = table().entries.find(key);
  if (found != table().entries.end() && found->second.expired()) table().entries.erase(found);
}

}  // namespace

std::shared_ptr<const Code> find_in_memory(const Key& key) {
  const std::scoped_lock lock(table().mutex);
  const auto found = table().entries.find(key);
  return found == table().entries.end() ? nullptr : found->second.lock();
}

std::shared_ptr<const Code> share_in_memory(const Key& key, const Object& object) {
  std::shared_ptr<const Code> code(new Code(object), [key](const Code* unused) {
    forget(key);
    delete unused;
  });
  const std::scoped_lock lock(table().mutex);
  table().entries[key] = code;
  return code;
}

}  // namespace tilewright::detail
