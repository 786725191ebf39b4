// The keys that a lookup's last refreshes touched, by which a client keeps a cache of its own true. Cheap to copy.
// A version is NAME.NUMBER. Each refresh that touches keys adds one to the number, and a reload takes a new name.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tarn::lookup {

class KeyLog {
 public:
  // Those of one refresh.
  class Keys {
   public:
    void add(std::string_view key);
    void add_unknown() { is_whole_ = false; }

   private:
    friend class KeyLog;
    std::vector<std::string> keys_;
    bool is_whole_ = true;
  };

  KeyLog() = default;
  explicit KeyLog(std::string name) : name_(std::move(name)) {}

  std::string version() const;
  void append(Keys keys);
  // Nothing if they are not all known. They last as long as this does.
  std::optional<std::vector<std::string_view>> since(const std::string& version) const;

 private:
  std::string name_;
  std::int64_t number_ = 0;
  std::size_t key_count_ = 0;
  std::deque<std::shared_ptr<const std::vector<std::string>>> recent_;
};

}  // namespace tarn::lookup
