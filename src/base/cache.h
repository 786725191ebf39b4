// Keeps what was worked out from immutable files, dropping the least recently used. Thread safe.
// A key names every input of its value, so entries are never invalidated.
#pragma once

#include <cstddef>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>

namespace tarn {

class Cache {
 public:
  explicit Cache(std::size_t capacity_bytes) : capacity_bytes_(capacity_bytes) {}

  // Start each key with a word of its own per type T.
  template <class T>
  std::shared_ptr<const T> find(const std::string& key) {
    return std::static_pointer_cast<const T>(find_any(key));
  }
  void put(const std::string& key, std::shared_ptr<const void> value, std::size_t size_bytes);
  void erase(const std::string& key);

 private:
  struct Entry {
    std::string key;
    std::shared_ptr<const void> value;
    std::size_t size_bytes;
  };

  std::shared_ptr<const void> find_any(const std::string& key);

  const std::size_t capacity_bytes_;
  std::mutex mutex_;
  std::list<Entry> entries_;  // Most recently used first.
  std::unordered_map<std::string_view, std::list<Entry>::iterator> by_key_;
  std::size_t used_bytes_ = 0;
};

}  // namespace tarn
