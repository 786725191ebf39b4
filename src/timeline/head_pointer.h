// The one thing that a table's writers compare and swap: the name of its last step's record.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/env.h"

namespace tarn::timeline {

struct HeadValue {
  std::vector<std::string> steps;  // Newest first. A file system keeps only that one.
  std::string version;             // On an object store.
};

class HeadPointer {
 public:
  // `folder` is the table's own folder.
  static std::unique_ptr<HeadPointer> open(Env& env, const std::string& folder);
  virtual ~HeadPointer() = default;

  // Empty if there is none yet.
  virtual std::optional<HeadValue> read() = 0;
  // Returns false only if it has not happened and never will. `from` is empty to create it.
  virtual bool swap(const std::optional<HeadValue>& from, const std::string& to) = 0;
  // Makes the last swap durable, whoever did it.
  virtual void sync() = 0;
};

}  // namespace tarn::timeline
