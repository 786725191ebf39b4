// Where a write's files go: to its own instant, or to a task's share of one. Thread safe.
#pragma once

#include <memory>
#include <string>

#include "index/segment_set.h"
#include "storage/storage.h"

namespace tarn::table {

class Output {
 public:
  virtual ~Output() = default;

  virtual const std::string& instant() const = 0;
  // For the names of its base files.
  virtual const std::string& token() const = 0;

  virtual std::unique_ptr<storage::OutputFile> create(const std::string& partition, const std::string& name,
                                                      bool is_rewrite) = 0;
  // It goes if the write is rolled back.
  virtual void add_segment(const index::NewSegment& segment) = 0;
  // Goes into the commit's metadata.
  virtual void note(const std::string& key, std::string value) = 0;
};

// What a task has left in its write's staging folder.
struct StagedFiles {
  struct Data {
    std::string staged;
    std::string partition;
    std::string name;
    bool is_rewrite = false;
  };
  struct Segment {
    std::string staged;
    std::string folder;
    bool is_durable = false;
  };

  std::vector<Data> data;
  std::vector<Segment> segments;
  Properties notes;
};

}  // namespace tarn::table
