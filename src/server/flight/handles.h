// What Flight's clients hold between calls, under names that cannot be guessed. Thread safe.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "catalog/crypto.h"
#include "server/admission.h"

namespace tarn::server::flight {

// Clients do not always say goodbye, so a value goes when it has been idle, or its owner has too many newer ones.
template <class Value>
class Handles {
 public:
  Handles(std::chrono::seconds idle_time, std::size_t most_per_owner) : idle_time_(idle_time), most_(most_per_owner) {}

  std::string add(const std::string& owner, std::shared_ptr<Value> value) {
    std::string name = catalog::random_text(16);
    Entry dropped;
    const std::scoped_lock lock(mutex_);
    auto oldest = entries_.end();
    std::size_t count = 0;
    for (auto entry = entries_.begin(); entry != entries_.end(); ++entry) {
      if (entry->second.owner != owner) continue;
      if (count++ == 0 || entry->second.used < oldest->second.used) oldest = entry;
    }
    if (count >= most_) dropped = std::move(entries_.extract(oldest).mapped());
    entries_[name] = {owner, std::move(value), steady_now()};
    return name;
  }

  // Null if there is none. With no `owner`, the name alone is proof.
  std::shared_ptr<Value> find(const std::string& name, const std::optional<std::string>& owner, bool removes = false) {
    const std::scoped_lock lock(mutex_);
    const auto found = entries_.find(name);
    if (found == entries_.end() || found->second.owner != owner.value_or(found->second.owner)) return nullptr;
    found->second.used = steady_now();
    return removes ? std::move(entries_.extract(found).mapped().value) : found->second.value;
  }

  void drop_idle() {
    std::vector<Entry> dropped;  // After the lock is released.
    const std::scoped_lock lock(mutex_);
    std::erase_if(entries_, [&](const auto& entry) {
      if (steady_now() - entry.second.used < idle_time_) return false;
      dropped.push_back(entry.second);
      return true;
    });
  }

 private:
  struct Entry {
    std::string owner;
    std::shared_ptr<Value> value;
    SteadyTime used;
  };

  const std::chrono::seconds idle_time_;
  const std::size_t most_;
  std::mutex mutex_;
  std::map<std::string, Entry> entries_;
};

}  // namespace tarn::server::flight
