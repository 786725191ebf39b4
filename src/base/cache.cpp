#include "base/cache.h"

namespace tarn {

std::shared_ptr<const void> Cache::find_any(const std::string& key) {
  const std::scoped_lock lock(mutex_);
  const auto found = by_key_.find(key);
  if (found == by_key_.end()) return nullptr;
  entries_.splice(entries_.begin(), entries_, found->second);
  return found->second->value;
}

void Cache::put(const std::string& key, std::shared_ptr<const void> value, std::size_t size_bytes) {
  size_bytes += key.size() + sizeof(Entry);
  const std::scoped_lock lock(mutex_);
  if (size_bytes > capacity_bytes_ || by_key_.contains(key)) return;
  entries_.push_front({key, std::move(value), size_bytes});
  by_key_.emplace(entries_.front().key, entries_.begin());
  used_bytes_ += size_bytes;
  while (used_bytes_ > capacity_bytes_) {
    used_bytes_ -= entries_.back().size_bytes;
    by_key_.erase(entries_.back().key);
    entries_.pop_back();
  }
}

void Cache::erase(const std::string& key) {
  const std::scoped_lock lock(mutex_);
  const auto found = by_key_.find(key);
  if (found == by_key_.end()) return;
  const auto entry = found->second;
  used_bytes_ -= entry->size_bytes;
  by_key_.erase(found);
  entries_.erase(entry);
}

}  // namespace tarn
