#include "sql/open_files.h"

#include <arrow/io/interfaces.h>

#include "base/error.h"
#include "sql/storage_files.h"

namespace tarn::sql {
namespace {

using duckdb::FileHandle;

class LeasedFileSystem : public ArrowFileSystem {
 public:
  explicit LeasedFileSystem(OpenFiles& files) : files_(&files) {}

  std::string GetName() const override { return "tarn"; }
  bool CanHandleFile(const std::string& name) override { return name.starts_with(kOpenFileScheme); }

  duckdb::unique_ptr<FileHandle> OpenFile(const std::string& name, duckdb::FileOpenFlags flags,
                                          duckdb::optional_ptr<duckdb::FileOpener> /*opener*/) override {
    auto file = flags.OpenForWriting() ? nullptr : files_->find(name);
    if (!file) throw duckdb::IOException("there is no such file");
    return handle_for(name, flags, std::move(file));
  }

 private:
  OpenFiles* files_;
};

}  // namespace

OpenFiles::Lease::Lease(OpenFiles& owner, format::InputFile file)
    : owner_(&owner), name_(std::string(kOpenFileScheme) + owner.random_.nonce()) {
  const std::scoped_lock lock(owner.mutex_);
  owner.files_.emplace(name_, std::move(file));
}

OpenFiles::Lease::~Lease() {
  const std::scoped_lock lock(owner_->mutex_);
  owner_->files_.erase(name_);
}

format::InputFile OpenFiles::find(const std::string& name) {
  const std::scoped_lock lock(mutex_);
  const auto found = files_.find(name);
  return found == files_.end() ? nullptr : found->second;
}

duckdb::unique_ptr<duckdb::FileSystem> OpenFiles::file_system() { return duckdb::make_uniq<LeasedFileSystem>(*this); }

}  // namespace tarn::sql
