// Which file group of a partition holds a key, and in which versions.
// The index is a sorted copy of the key and ordering columns of immutable files. So it needs no invalidation: entries
// of files that are not live are ignored, and live files that no segment names are read when a writer needs them.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "index/segment_set.h"
#include "slice/resolution.h"

namespace tarn::index {

struct Hit {
  std::uint32_t key = 0;    // Its place among the hashes asked for.
  std::uint32_t slice = 0;  // Its place in the partition.
  std::uint32_t file = 0;   // 0 for the base file, then the logs in order.
  std::uint32_t row = 0;
  slice::Version version;  // Points into the index, until that is next changed.
};

// The snapshot must outlive this. The const members are thread safe, and write nothing.
class KeyIndex {
 public:
  KeyIndex(Env& env, const timeline::Snapshot& snapshot, const std::string& partition);
  KeyIndex(const KeyIndex&) = delete;
  KeyIndex& operator=(const KeyIndex&) = delete;

  // For a writer: brings the index up to date, and gives every version of these keys, by key, slice, file and row.
  Pooled<Hit> look_up(std::span<const slice::KeyHash> hashes);
  // The same for a snapshot that has only some of the live files, and so cannot tell which segments are of no use.
  Pooled<Hit> look_up_untidily(std::span<const slice::KeyHash> hashes);
  // Merges segments, and removes those of no use.
  void tidy();
  const timeline::DataFile& file(const Hit& hit) const { return data_file({hit.slice, hit.file}); }

  // For a reader: the same from the segments as they are, complete only for the slices that it covers.
  // No answer means that a segment is damaged.
  std::optional<Pooled<Hit>> try_look_up(std::span<const slice::KeyHash> hashes) const;
  bool covers(std::size_t slice) const;
  bool covers_base(std::size_t slice) const;
  std::optional<slice::BaseMatches> find_in_base(std::size_t slice, std::span<const slice::KeyHash> hashes) const;

  // For the files that a commit is about to add.
  NewSegment encode(const SourceKeys& files) const { return segments_.encode(files); }

 private:
  struct File {
    std::uint32_t slice = 0;
    std::uint32_t file = 0;
  };

  std::unordered_map<std::string, std::int64_t> number_files();
  std::int64_t classify(const std::string& name) const;
  const timeline::DataFile& data_file(File file) const;
  Pooled<Hit> find(std::span<const slice::KeyHash> hashes) const;
  std::string source_name(const timeline::DataFile& file) const;
  template <class Attempt>
  Pooled<Hit> despite_damage(const Attempt& attempt);
  void catch_up();
  SourceKeys read_uncovered(std::size_t slice) const;

  Env* env_;
  const timeline::Snapshot* snapshot_;
  std::span<const timeline::FileSlice> slices_;
  slice::KeyReader reader_;
  std::vector<File> files_;
  std::vector<std::int64_t> first_files_;  // By slice, and one past the last.
  std::unordered_map<std::string, std::int64_t> file_numbers_;
  SegmentSet segments_;
};

// Whether an instant may yet commit, or has done so since the snapshot was taken.
bool is_undecided(const timeline::Snapshot& snapshot, const std::string& instant);

}  // namespace tarn::index
