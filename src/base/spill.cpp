#include "base/spill.h"

#include <arrow/array.h>
#include <arrow/array/concatenate.h>
#include <arrow/buffer.h>
#include <arrow/memory_pool.h>
#include <arrow/util/byte_size.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <map>
#include <mutex>
#include <system_error>

#include "base/error.h"
#include "base/mapping.h"
#include "base/memory.h"
#include "base/variables.h"

namespace tarn {
namespace {

// A process may hold only so many mappings, so small blocks share a file of this size.
constexpr std::int64_t kSharedFileBytes = 128 << 20;

std::int64_t aligned(std::int64_t size_bytes) { return (size_bytes + 63) / 64 * 64; }

std::string spill_folder() { return variable("TMPDIR", "/tmp"); }

[[noreturn]] void fail_to_spill(int code = errno) {
  throw Error(ErrorKind::Unavailable,
              fmt::format("cannot spill to {}: {}; set TMPDIR to a folder with room, or raise --memory", spill_folder(),
                          std::generic_category().message(code)),
              {.file = spill_folder()});
}

struct SpillFile {
  SpillFile() {
    std::string path = spill_folder() + "/tarn-spill-XXXXXX";
    descriptor = ::mkostemp(path.data(), O_CLOEXEC);
    if (descriptor < 0) fail_to_spill();
    ::unlink(path.c_str());
  }
  ~SpillFile() { ::close(descriptor); }
  SpillFile(const SpillFile&) = delete;
  SpillFile& operator=(const SpillFile&) = delete;

  int descriptor = -1;
};

struct Block {
  std::shared_ptr<SpillFile> file;
  std::int64_t offset = 0;
  std::shared_ptr<arrow::Buffer> bytes;  // It keeps the file alive once that is closed.
};

Block new_file(std::int64_t size_bytes) {
  Block block{std::make_shared<SpillFile>()};
  block.bytes = map_file(block.file->descriptor, size_bytes, /*is_writable=*/true);
  if (!block.bytes) fail_to_spill();
  return block;
}

// The file that small blocks are taken from, for as long as one of them is in use.
struct SharedFile {
  std::mutex mutex;
  std::weak_ptr<Block> open;
  pid_t owner = 0;  // A forked child must not write where its parent will.
};

Block take_block(std::int64_t size_bytes) {
  release_freed_memory_past_cap();
  if (size_bytes > kSharedFileBytes / 8) return new_file(size_bytes);
  static auto* const shared = new SharedFile();
  const std::scoped_lock lock(shared->mutex);
  std::shared_ptr<Block> open = shared->open.lock();
  if (!open || open->offset + size_bytes > kSharedFileBytes || shared->owner != ::getpid()) {
    if (open) open->file.reset();
    shared->open = open = std::make_shared<Block>(new_file(kSharedFileBytes));
    shared->owner = ::getpid();
  }
  const std::int64_t offset = std::exchange(open->offset, open->offset + aligned(size_bytes));
  const std::shared_ptr<arrow::Buffer> whole(open, open->bytes.get());
  return {open->file, offset, arrow::SliceMutableBuffer(whole, offset, size_bytes)};
}

// Quicker than a page fault for each page of the mapping.
void write_at(const SpillFile& file, std::int64_t offset, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::pwrite(file.descriptor, bytes.data(), bytes.size(), offset);
    if (written < 0 && errno == EINTR) continue;
    if (written < 0) fail_to_spill();
    bytes.remove_prefix(written);
    offset += written;
  }
}

// Copies the description of an array, and notes where each of its buffers is named.
std::shared_ptr<arrow::ArrayData> copy_tree(const arrow::ArrayData& data,
                                            std::vector<std::shared_ptr<arrow::Buffer>*>& places) {
  auto copy = data.Copy();
  for (auto& buffer : copy->buffers) places.push_back(&buffer);
  for (auto& child : copy->child_data) child = copy_tree(*child, places);
  return copy;
}

}  // namespace

void release_freed_memory_past_cap() {
  if (resident_memory().all_bytes > MemoryCap::in_force()) arrow::default_memory_pool()->ReleaseUnused();
}

std::shared_ptr<arrow::Buffer> spill_space(std::int64_t size_bytes) {
  const Block block = take_block(size_bytes);
  // A full disk would otherwise show as a signal, at some later write to memory.
  if (const int code = ::posix_fallocate(block.file->descriptor, block.offset, size_bytes); code != 0)
    fail_to_spill(code);
  return block.bytes;
}

arrow::BufferVector spill_buffers(const arrow::BufferVector& buffers) {
  std::map<std::pair<const std::uint8_t*, std::int64_t>, std::int64_t> offsets;
  std::int64_t size_bytes = 0;
  for (const auto& buffer : buffers) {
    if (buffer && offsets.try_emplace({buffer->data(), buffer->size()}, size_bytes).second)
      size_bytes += aligned(buffer->size());
  }
  const Block block = take_block(size_bytes + 1);
  arrow::BufferVector spilled;
  std::int64_t done = 0;
  for (const auto& buffer : buffers) {
    const std::int64_t offset = buffer ? offsets.at({buffer->data(), buffer->size()}) : 0;
    spilled.push_back(buffer ? arrow::SliceBuffer(block.bytes, offset, buffer->size()) : nullptr);
    if (!buffer || offset < done) continue;
    write_at(*block.file, block.offset + offset, std::string_view(*buffer));
    done = offset + aligned(buffer->size());
  }
  // Arrow may read a buffer's padding, which must lie within the file.
  write_at(*block.file, block.offset + size_bytes, " ");
  return spilled;
}

arrow::ArrayVector spill(const arrow::ArrayVector& columns) {
  std::vector<std::shared_ptr<arrow::Buffer>*> places;
  arrow::ArrayDataVector copies;
  for (auto column : columns) {
    const bool is_slice =
        arrow::util::TotalBufferSize(*column) > 2 * unwrap(arrow::util::ReferencedBufferSize(*column));
    if (is_slice) column = unwrap(arrow::Concatenate({column}));
    copies.push_back(copy_tree(*column->data(), places));
  }
  arrow::BufferVector buffers;
  for (const auto* place : places) buffers.push_back(*place);
  buffers = spill_buffers(buffers);
  for (std::size_t i = 0; i < places.size(); ++i) *places[i] = buffers[i];
  arrow::ArrayVector spilled;
  for (const auto& copy : copies) spilled.push_back(arrow::MakeArray(copy));
  return spilled;
}

}  // namespace tarn
