#include "sql/access/guarded_files.h"

#include <duckdb/common/file_opener.hpp>
#include <duckdb/common/multi_file/multi_file_list.hpp>
#include <duckdb/common/virtual_file_system.hpp>

#include "base/error.h"
#include "sql/access/guard.h"
#include "sql/errors.h"
#include "sql/open_files.h"

namespace tarn::sql {
namespace {

using duckdb::OpenFileInfo;
using Opener = duckdb::optional_ptr<duckdb::FileOpener>;

class GuardedFiles : public duckdb::VirtualFileSystem {
 public:
  explicit GuardedFiles(std::string spill_folder) : spill_folder_(std::move(spill_folder)) {}

  bool DirectoryExists(const std::string& path, Opener opener) override {
    return may_see(path, opener) && VirtualFileSystem::DirectoryExists(path, opener);
  }
  bool FileExists(const std::string& path, Opener opener) override {
    return may_see(path, opener) && VirtualFileSystem::FileExists(path, opener);
  }
  bool IsPipe(const std::string& path, Opener opener) override {
    return may_see(path, opener) && VirtualFileSystem::IsPipe(path, opener);
  }
  void CreateDirectory(const std::string& path, Opener opener) override {
    require(Privilege::Write, path, opener);
    VirtualFileSystem::CreateDirectory(path, opener);
  }
  void RemoveDirectory(const std::string& path, Opener opener) override {
    require(Privilege::Write, path, opener);
    VirtualFileSystem::RemoveDirectory(path, opener);
  }
  void MoveFile(const std::string& source, const std::string& target, Opener opener) override {
    for (const std::string& path : {source, target}) require(Privilege::Write, path, opener);
    VirtualFileSystem::MoveFile(source, target, opener);
  }
  void RemoveFile(const std::string& path, Opener opener) override {
    require(Privilege::Write, path, opener);
    VirtualFileSystem::RemoveFile(path, opener);
  }
  bool TryRemoveFile(const std::string& path, Opener opener) override {
    return may(Privilege::Write, path, opener) && VirtualFileSystem::TryRemoveFile(path, opener);
  }
  void RemoveFiles(const duckdb::vector<std::string>& paths, Opener opener) override {
    for (const std::string& path : paths) require(Privilege::Write, path, opener);
    VirtualFileSystem::RemoveFiles(paths, opener);
  }

 protected:
  duckdb::unique_ptr<duckdb::FileHandle> OpenFileExtended(const OpenFileInfo& file, duckdb::FileOpenFlags flags,
                                                          Opener opener) override {
    require(flags.OpenForWriting() ? Privilege::Write : Privilege::Read, file.path, opener);
    return VirtualFileSystem::OpenFileExtended(file, flags, opener);
  }

  bool ListFilesExtended(const std::string& path, const std::function<void(OpenFileInfo&)>& visit,
                         Opener opener) override {
    return may_see(path, opener) && VirtualFileSystem::ListFilesExtended(path, visit, opener);
  }

  duckdb::unique_ptr<duckdb::MultiFileList> GlobFilesExtended(const std::string& pattern,
                                                              const duckdb::FileGlobInput& input,
                                                              Opener opener) override {
    require(Privilege::Read, pattern, opener);
    auto files = VirtualFileSystem::GlobFilesExtended(pattern, input, opener)->GetAllFiles();
    // A link may lead elsewhere.
    files.erase(std::remove_if(files.begin(), files.end(),
                               [&](const OpenFileInfo& file) { return !may(Privilege::Read, file.path, opener); }),
                files.end());
    return duckdb::make_uniq<duckdb::SimpleMultiFileList>(std::move(files));
  }

 private:
  bool may(Privilege privilege, const std::string& path, Opener opener) const {
    if (path.starts_with(kOpenFileScheme)) return true;
    auto context = duckdb::FileOpener::TryGetClientContext(opener);
    if (catalog::is_within(path, spill_folder_)) return !context;
    return context && called_by_duckdb([&] { return Guard::of(*context).may_use_path(privilege, path); });
  }

  bool may_see(const std::string& path, Opener opener) const {
    return may(Privilege::Read, path, opener) || may(Privilege::Write, path, opener);
  }

  void require(Privilege privilege, const std::string& path, Opener opener) const {
    if (may(privilege, path, opener)) return;
    called_by_duckdb([&] {
      if (auto context = duckdb::FileOpener::TryGetClientContext(opener))
        Guard::of(*context).require_path(privilege, path);
      fail(ErrorKind::Denied, "permission denied for the location {}", path);
    });
  }

  const std::string spill_folder_;
};

}  // namespace

duckdb::unique_ptr<duckdb::FileSystem> guarded_file_system(std::string spill_folder) {
  return duckdb::make_uniq<GuardedFiles>(std::move(spill_folder));
}

bool is_guarded(duckdb::DatabaseInstance& database) {
  return dynamic_cast<GuardedFiles*>(database.config.file_system.get()) != nullptr;
}

}  // namespace tarn::sql
