// DuckDB's access to files that tarn's storage reads and writes.
#pragma once

#include <duckdb.hpp>
#include <memory>

#include "format/columnar_file.h"
#include "storage/storage.h"

namespace tarn::sql {

// Reads the handles that handle_for() makes.
class ArrowFileSystem : public duckdb::FileSystem {
 public:
  void Read(duckdb::FileHandle& handle, void* buffer, std::int64_t size_bytes, duckdb::idx_t offset) override;
  std::int64_t Read(duckdb::FileHandle& handle, void* buffer, std::int64_t size_bytes) override;
  std::int64_t GetFileSize(duckdb::FileHandle& handle) override;
  // Nothing is cached by name, so there is nothing for DuckDB to validate.
  duckdb::timestamp_t GetLastModifiedTime(duckdb::FileHandle& /*handle*/) override { return duckdb::timestamp_t(0); }
  void Seek(duckdb::FileHandle& handle, duckdb::idx_t offset) override;
  duckdb::idx_t SeekPosition(duckdb::FileHandle& handle) override;
  bool CanSeek() override { return true; }
  // Elsewhere, DuckDB gathers its reads into few.
  bool OnDiskFile(duckdb::FileHandle& handle) override;

 protected:
  duckdb::unique_ptr<duckdb::FileHandle> handle_for(const std::string& name, duckdb::FileOpenFlags flags,
                                                    format::InputFile file);
};

// s3://, s3a:// and hdfs:// paths, for read_parquet, read_csv and COPY ... TO.
duckdb::unique_ptr<duckdb::FileSystem> remote_file_system(std::shared_ptr<storage::Storage> storage);

}  // namespace tarn::sql
