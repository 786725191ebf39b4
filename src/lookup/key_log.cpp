#include "lookup/key_log.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"

namespace tarn::lookup {
namespace {

constexpr std::size_t kMaxKeys = 100'000;
constexpr std::size_t kMaxRefreshes = 50;

}  // namespace

void KeyLog::Keys::add(std::string_view key) {
  is_whole_ = is_whole_ && keys_.size() < kMaxKeys;
  if (is_whole_) keys_.emplace_back(key);
}

std::string KeyLog::version() const { return fmt::format("{}.{}", name_, number_); }

void KeyLog::append(Keys keys) {
  if (keys.is_whole_ && keys.keys_.empty()) return;  // A new version would wake those who wait, for nothing.
  ++number_;
  key_count_ += keys.keys_.size();
  recent_.push_back(std::make_shared<const std::vector<std::string>>(std::move(keys.keys_)));
  while (!recent_.empty() && (!keys.is_whole_ || key_count_ > kMaxKeys || recent_.size() > kMaxRefreshes)) {
    key_count_ -= recent_.front()->size();
    recent_.pop_front();
  }
}

std::optional<std::vector<std::string_view>> KeyLog::since(const std::string& version) const {
  if (!version.starts_with(name_ + ".")) return std::nullopt;
  const std::int64_t seen = parse_integer(version.substr(name_.size() + 1)).value_or(-1);
  if (seen > number_ || seen < number_ - std::ssize(recent_)) return std::nullopt;
  std::vector<std::string_view> keys;
  for (auto refresh = recent_.end() - (number_ - seen); refresh != recent_.end(); ++refresh)
    keys.insert(keys.end(), (*refresh)->begin(), (*refresh)->end());
  std::ranges::sort(keys);
  keys.erase(std::ranges::unique(keys).begin(), keys.end());
  return keys;
}

}  // namespace tarn::lookup
