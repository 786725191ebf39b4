// The rows of the `files` partition of Hudi's metadata table, and the base files and log blocks that hold them.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace tarn::timeline {

// Sizes by file name, by partition. kAllPartitions has the partitions for its names, and "." stands for the root.
using FileSizes = std::map<std::string, std::map<std::string, std::int64_t>>;

inline constexpr const char* kAllPartitions = "__all_partitions__";
// In place of a size, in a set of changes.
inline constexpr std::int64_t kRemoved = -1;

inline std::string metadata_key(const std::string& partition) { return partition.empty() ? "." : partition; }

// With its partition.
void list_file(FileSizes& changes, const std::string& partition, const std::string& name, std::int64_t size_bytes);

std::string format_metadata_base(const FileSizes& files);
std::string format_metadata_log(const FileSizes& changes, const std::string& instant);
// Takes a base file or a block's content.
void apply_metadata_rows(std::string_view hfile, FileSizes& files);

}  // namespace tarn::timeline
