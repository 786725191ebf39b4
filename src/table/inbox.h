// A folder for rows that are on their way to a write. It outlasts the write's attempts, and goes with this
// object. If its process dies, the next inbox or maintenance after ten minutes removes it.
#pragma once

#include <memory>
#include <string>

#include "base/env.h"

namespace tarn::table {

std::string inboxes_of(const std::string& table_path);

class Inbox {
 public:
  // It lies in `parent`.
  Inbox(std::shared_ptr<Env> env, const std::string& parent);
  ~Inbox();
  Inbox(const Inbox&) = delete;
  Inbox& operator=(const Inbox&) = delete;

  const std::string& folder() const { return folder_; }
  static bool is_open(Env& env, const std::string& folder);
  static void remove_dead(Env& env, const std::string& parent);

 private:
  const std::shared_ptr<Env> env_;
  const std::string folder_;
  std::shared_ptr<void> renewal_;
};

}  // namespace tarn::table
