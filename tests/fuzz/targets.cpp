#include "targets.h"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <map>

namespace tarn::fuzz {

Target find_target(std::string_view name) {
  const std::map<std::string_view, Target> targets = {{"log_blocks", log_blocks},
                                                      {"avro", avro},
                                                      {"hfile", hfile},
                                                      {"properties", properties},
                                                      {"statements", statements},
                                                      {"postgres_wire", postgres_wire},
                                                      {"replication", replication}};
  require(targets.contains(name), "the target exists");
  return targets.at(name);
}

void require(bool holds, const char* what) {
  if (holds) return;
  std::cerr << "it is not so that " << what << '\n';
  std::abort();
}

std::string_view take_part(std::string_view& bytes, std::string_view separator) {
  const std::string_view part = bytes.substr(0, bytes.find(separator));
  bytes.remove_prefix(std::min(bytes.size(), part.size() + separator.size()));
  return part;
}

}  // namespace tarn::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const char* const name = std::getenv("TARN_FUZZ_TARGET");
  static const tarn::fuzz::Target target = tarn::fuzz::find_target(name == nullptr ? "" : name);
  tarn::fuzz::attempt([&] { target({reinterpret_cast<const char*>(data), size}); });
  return 0;
}
