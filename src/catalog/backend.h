// One connection to the system that holds a Store. For one thread at a time.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "catalog/store.h"

namespace tarn::catalog {

class Backend {
 public:
  virtual ~Backend() = default;

  virtual std::vector<Store::Row> run(const std::string& sql, const Store::Row& values) = 0;
  virtual int changed_rows() = 0;
  virtual void run_script(const std::string& sql) = 0;
  // Starts a transaction, once every other that began so has ended.
  virtual void begin() = 0;
  virtual std::size_t version() = 0;
  virtual void set_version(std::size_t version) = 0;
  // Whether the connection was lost while it was idle.
  virtual bool is_lost() { return false; }
  virtual const std::string& label() const = 0;
};

std::unique_ptr<Backend> open_sqlite(const std::string& path);
std::unique_ptr<Backend> open_postgres(const std::string& url, const std::string& schema);

// libpq's settings for the URL, but for the password.
std::string without_password(const std::string& url);

}  // namespace tarn::catalog
