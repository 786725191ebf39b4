#include "table/footprint.h"

#include <cstring>

#include "base/error.h"

namespace tarn::table {
namespace {

template <class T>
void put(std::string& bytes, const T* values, std::size_t count = 1) {
  bytes.append(reinterpret_cast<const char*>(values), count * sizeof(T));
}

std::string_view cut(std::string_view& bytes, std::size_t size) {
  if (size > bytes.size()) fail(ErrorKind::Corrupt, "a task's keys are cut short");
  return std::exchange(bytes, bytes.substr(size)).substr(0, size);
}

template <class T>
T get(std::string_view& bytes) {
  T value;
  cut(bytes, sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
  return value;
}

}  // namespace

std::string Footprint::pack_keys() const {
  std::string bytes;
  const std::size_t count = keys.size();
  put(bytes, &count);
  put(bytes, keys.data(), count);
  for (std::size_t i = 0; i < shared.size(); ++i) {
    const slice::Rank rank = shared.version(i).rank;
    const auto tail_bytes = static_cast<std::uint32_t>(rank.tail.size());
    put(bytes, &shared.hashes()[i]);
    put(bytes, &shared_in[i]);
    put(bytes, &rank.head);
    put(bytes, &tail_bytes);
    bytes += rank.tail;
  }
  return bytes;
}

void Footprint::unpack_keys(std::string_view bytes) {
  for (auto count = get<std::size_t>(bytes); count > 0; --count) keys.push_back(get<slice::KeyHash>(bytes));
  while (!bytes.empty()) {
    const auto hash = get<slice::KeyHash>(bytes);
    shared_in.push_back(get<std::uint32_t>(bytes));
    const auto head = get<std::uint64_t>(bytes);
    const auto tail_bytes = get<std::uint32_t>(bytes);
    shared.append(hash, {{head, cut(bytes, tail_bytes)}});
  }
}

}  // namespace tarn::table
