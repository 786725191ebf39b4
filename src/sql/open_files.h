// Lets DuckDB read files that tarn has opened, by names that cannot be guessed. Scans never give it a real path, so
// they go through tarn's storage, and a session that may not touch files can still run them. Thread safe.
#pragma once

#include <duckdb/common/file_system.hpp>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "base/clock.h"
#include "format/columnar_file.h"

namespace tarn::sql {

inline constexpr std::string_view kOpenFileScheme = "tarn-open://";

class OpenFiles {
 public:
  // The name works for as long as this lives.
  class Lease {
   public:
    Lease(OpenFiles& owner, format::InputFile file);
    ~Lease();
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;

    const std::string& name() const { return name_; }

   private:
    OpenFiles* owner_;
    std::string name_;
  };

  // Null for an unknown name.
  format::InputFile find(const std::string& name);

  // To register with DuckDB. It must not outlive this.
  duckdb::unique_ptr<duckdb::FileSystem> file_system();

 private:
  Random random_;
  std::mutex mutex_;
  std::map<std::string, format::InputFile> files_;
};

}  // namespace tarn::sql
