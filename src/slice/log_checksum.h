// Hudi's logs have no checksum, so tarn records one for each of its own in the commit's metadata.
#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace tarn::slice {

class LogChecksum {
 public:
  LogChecksum();
  ~LogChecksum();
  LogChecksum(const LogChecksum&) = delete;
  LogChecksum& operator=(const LogChecksum&) = delete;

  void add(std::string_view bytes);
  std::string text() const;

  static constexpr std::string_view kKeyPrefix = "tarn.log.xxh3:";
  static std::string metadata_key(std::string_view partition, std::string_view file_id);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tarn::slice
