#include "sql/storage_files.h"

#include <arrow/io/file.h>

#include "base/error.h"
#include "sql/errors.h"
#include "storage/glob.h"
#include "table/directory.h"

namespace tarn::sql {
namespace {

using duckdb::FileHandle;
using duckdb::idx_t;
using Opener = duckdb::optional_ptr<duckdb::FileOpener>;
using table::absolute_path;

struct Handle : FileHandle {
  using FileHandle::FileHandle;

  // Not when it is merely destroyed, so that a failed COPY leaves no object.
  void Close() override {
    if (output) called_by_duckdb([&] { std::exchange(output, nullptr)->close(); });
  }

  format::InputFile input;
  std::unique_ptr<storage::OutputFile> output;
  std::int64_t position = 0;
};

class RemoteFileSystem : public ArrowFileSystem {
 public:
  explicit RemoteFileSystem(std::shared_ptr<storage::Storage> storage) : storage_(std::move(storage)) {}

  std::string GetName() const override { return "tarn-remote"; }
  bool CanHandleFile(const std::string& name) override {
    return storage::is_remote_path(name) || name.starts_with("s3a://");
  }

  duckdb::unique_ptr<FileHandle> OpenFile(const std::string& name, duckdb::FileOpenFlags flags,
                                          Opener /*opener*/) override {
    return called_by_duckdb([&] {
      if (!flags.OpenForWriting()) return handle_for(name, flags, storage_->open(absolute_path(name)));
      auto handle = handle_for(name, flags, nullptr);
      handle->Cast<Handle>().output = storage_->create(absolute_path(name));
      return handle;
    });
  }

  using ArrowFileSystem::Write;
  std::int64_t Write(FileHandle& handle, void* buffer, std::int64_t size_bytes) override {
    auto& own = handle.Cast<Handle>();
    called_by_duckdb(
        [&] { own.output->append({static_cast<const char*>(buffer), static_cast<std::size_t>(size_bytes)}); });
    own.position += size_bytes;
    return size_bytes;
  }
  void FileSync(FileHandle& /*handle*/) override {}

  duckdb::vector<duckdb::OpenFileInfo> Glob(const std::string& pattern, duckdb::FileOpener* /*opener*/) override {
    duckdb::vector<duckdb::OpenFileInfo> files;
    for (const storage::Match& match :
         called_by_duckdb([&] { return storage::glob(*storage_, absolute_path(pattern)); })) {
      if (!match.is_directory) files.emplace_back(match.path);
    }
    return files;
  }

  bool FileExists(const std::string& name, Opener /*opener*/) override {
    return called_by_duckdb([&] { return storage_->has_file(absolute_path(name)); });
  }
  bool DirectoryExists(const std::string& name, Opener /*opener*/) override { return !entries(name).empty(); }
  void CreateDirectory(const std::string& name, Opener /*opener*/) override {
    called_by_duckdb([&] { storage_->make_directories(absolute_path(name)); });
  }
  void RemoveFile(const std::string& name, Opener /*opener*/) override {
    called_by_duckdb([&] { storage_->remove_file(absolute_path(name)); });
  }
  bool ListFiles(const std::string& name, const std::function<void(const std::string&, bool)>& visit,
                 duckdb::FileOpener* /*opener*/) override {
    const std::vector<storage::Entry> found = entries(name);
    for (const storage::Entry& entry : found) visit(entry.name, entry.is_directory);
    return !found.empty();
  }

 private:
  std::vector<storage::Entry> entries(const std::string& name) {
    return called_by_duckdb([&] { return storage_->list(absolute_path(name)); });
  }

  const std::shared_ptr<storage::Storage> storage_;
};

}  // namespace

duckdb::unique_ptr<FileHandle> ArrowFileSystem::handle_for(const std::string& name, duckdb::FileOpenFlags flags,
                                                           format::InputFile file) {
  auto handle = duckdb::make_uniq<Handle>(*this, name, flags);
  handle->input = std::move(file);
  return handle;
}

void ArrowFileSystem::Read(FileHandle& handle, void* buffer, std::int64_t size_bytes, idx_t offset) {
  const auto read = handle.Cast<Handle>().input->ReadAt(static_cast<std::int64_t>(offset), size_bytes, buffer);
  if (unwrap(read, ErrorKind::Unavailable) != size_bytes) fail(ErrorKind::Corrupt, "it ends too soon");
}

std::int64_t ArrowFileSystem::Read(FileHandle& handle, void* buffer, std::int64_t size_bytes) {
  auto& own = handle.Cast<Handle>();
  const std::int64_t count = unwrap(own.input->ReadAt(own.position, size_bytes, buffer), ErrorKind::Unavailable);
  own.position += count;
  return count;
}

std::int64_t ArrowFileSystem::GetFileSize(FileHandle& handle) {
  const auto& own = handle.Cast<Handle>();
  return own.input ? unwrap(own.input->GetSize(), ErrorKind::Unavailable) : own.position;
}

void ArrowFileSystem::Seek(FileHandle& handle, idx_t offset) {
  handle.Cast<Handle>().position = static_cast<std::int64_t>(offset);
}

idx_t ArrowFileSystem::SeekPosition(FileHandle& handle) { return handle.Cast<Handle>().position; }

bool ArrowFileSystem::OnDiskFile(FileHandle& handle) {
  return dynamic_cast<arrow::io::ReadableFile*>(handle.Cast<Handle>().input.get()) != nullptr;
}

duckdb::unique_ptr<duckdb::FileSystem> remote_file_system(std::shared_ptr<storage::Storage> storage) {
  return duckdb::make_uniq<RemoteFileSystem>(std::move(storage));
}

}  // namespace tarn::sql
