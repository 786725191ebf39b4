#include "storage/storage.h"

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>

#include "base/error.h"

namespace tarn::storage {

std::optional<Versioned> Storage::read_versioned(const std::string& path) {
  fail(ErrorKind::Internal, "{} is not on an object store", path);
}

Swapped Storage::write_if(const std::string& path, std::string_view /*bytes*/, const std::string& /*version*/) {
  fail(ErrorKind::Internal, "{} is not on an object store", path);
}

bool is_s3_path(std::string_view path) { return path.starts_with("s3://"); }
bool is_hdfs_path(std::string_view path) { return path.starts_with("hdfs://"); }

std::optional<std::string> Storage::read_if_present(const std::string& path) {
  try {
    return read(path);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::NotFound) throw;
    return std::nullopt;
  }
}

std::string Storage::read(const std::string& path) {
  const auto file = open(path);
  const auto size_bytes = unwrap(file->GetSize(), ErrorKind::Unavailable);
  std::string bytes(size_bytes, '\0');
  bytes.resize(
      reading(path, [&] { return unwrap(file->ReadAt(0, size_bytes, bytes.data())); }, ErrorKind::Unavailable));
  return bytes;
}

void Storage::write(const std::string& path, std::string_view bytes) {
  const auto file = create(path);
  file->append(bytes);
  file->close();
}

std::string join_path(std::string_view parent, std::string_view child) {
  if (parent.empty() || child.empty()) return std::string(parent.empty() ? child : parent);
  return fmt::format("{}/{}", parent, child);
}

std::string parent_path(std::string_view path) {
  const std::size_t slash = path.rfind('/');
  if (slash == std::string_view::npos) return "";
  return std::string(path.substr(0, std::max<std::size_t>(slash, 1)));
}

std::string file_name(std::string_view path) { return std::string(path.substr(path.rfind('/') + 1)); }

}  // namespace tarn::storage
