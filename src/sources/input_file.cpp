#include "sources/input_file.h"

#include <arrow/buffer.h>
#include <arrow/io/compressed.h>
#include <arrow/io/file.h>
#include <arrow/util/compression.h>
#include <sys/stat.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <system_error>

#include "base/error.h"
#include "base/text.h"

namespace tarn::sources {
namespace {

constexpr std::int64_t kChunkBytes = 1 << 20;

std::optional<Format> format_called(const std::string& name) {
  static const std::map<std::string, Format> kFormats = {
      {"csv", Format::Csv},         {"tsv", Format::Tsv},          {"tab", Format::Tsv},         {"json", Format::Json},
      {"jsonl", Format::JsonLines}, {"ndjson", Format::JsonLines}, {"parquet", Format::Parquet}, {"orc", Format::Orc},
      {"xlsx", Format::Xlsx},       {"xlsm", Format::Xlsx}};
  const auto found = kFormats.find(lower(name));
  return found == kFormats.end() ? std::nullopt : std::optional(found->second);
}

std::optional<Format> binary_format(std::string_view head) {
  // Text can start with these letters too, as in a column named ORCID.
  if (std::ranges::none_of(head, [](unsigned char c) { return c < '\t'; })) return std::nullopt;
  if (head.starts_with("PAR1") || head.starts_with("PARE")) return Format::Parquet;
  if (head.starts_with("ORC")) return Format::Orc;
  if (head.starts_with("PK\3\4")) return Format::Xlsx;
  if (head.starts_with("\xD0\xCF\x11\xE0")) {
    fail(ErrorKind::Unsupported, "this is an old .xls workbook, or one with a password; save it as .xlsx without one");
  }
  for (const std::string_view magic : {"Obj\1", "ARROW1", "BZh", "\3757zXZ", "%PDF", "SQLite format"}) {
    if (head.starts_with(magic)) {
      fail(ErrorKind::Unsupported, "this is not CSV, JSON, Parquet, ORC or xlsx, plain or packed as .gz or .zst");
    }
  }
  return std::nullopt;
}

Format text_format(std::string_view head) {
  using namespace std::string_view_literals;
  const auto skip_blanks = [&] {
    head.remove_prefix(std::min(head.size(), head.find_first_not_of(" \t\r\n\0\xEF\xBB\xBF\xFE\xFF"sv)));
  };
  skip_blanks();
  if (head.starts_with('[')) {  // Or a header such as [Order ID].
    head.remove_prefix(1);
    skip_blanks();
    if (head.starts_with(']')) return Format::Json;
  }
  return head.starts_with('{') ? Format::Json : Format::Csv;
}

std::shared_ptr<arrow::util::Codec> codec_of(std::string_view head) {
  if (head.starts_with("\x1F\x8B")) return unwrap(arrow::util::Codec::Create(arrow::Compression::GZIP));
  const bool zstd = head.starts_with("\x28\xB5\x2F\xFD") || head.starts_with("\x50\x2A\x4D\x18");
  return zstd ? unwrap(arrow::util::Codec::Create(arrow::Compression::ZSTD)) : nullptr;
}

template <class Read>
std::shared_ptr<arrow::io::RandomAccessFile> temporary_copy(Read read_chunk) {
  std::string path = std::filesystem::temp_directory_path() / "tarn-input-XXXXXX";
  const int descriptor = mkstemp(path.data());
  if (descriptor < 0) {
    fail(ErrorKind::Unavailable, "cannot create {}: {}; set TMPDIR", path, std::generic_category().message(errno));
  }
  unlink(path.c_str());
  const auto out = unwrap(arrow::io::FileOutputStream::Open(descriptor), ErrorKind::Unavailable);
  std::string chunk(kChunkBytes, '\0');
  while (const std::int64_t size = read_chunk(chunk)) check(out->Write(chunk.data(), size), ErrorKind::Unavailable);
  // Only now, since Arrow notes the size on opening.
  return unwrap(arrow::io::ReadableFile::Open(dup(descriptor)), ErrorKind::Unavailable);
}

std::shared_ptr<arrow::io::RandomAccessFile> copy_of_pipe(const std::string& path) {
  const auto close = [](FILE* file) { static_cast<void>(file == stdin ? 0 : fclose(file)); };
  const std::unique_ptr<FILE, decltype(close)> pipe(path == "-" ? stdin : fopen(path.c_str(), "rbe"), close);
  return temporary_copy([&](std::string& chunk) {
    const ssize_t size = pipe ? read(fileno(pipe.get()), chunk.data(), chunk.size()) : -1;
    if (size < 0 && errno == EINTR) fail(ErrorKind::Cancelled, "cancelled; nothing was written");
    if (size < 0) fail(ErrorKind::Unavailable, "cannot read: {}", std::generic_category().message(errno));
    return size;
  });
}

}  // namespace

std::optional<Format> parse_format(const std::string& name) {
  const auto format = format_called(name);
  if (!format && !name.empty()) {
    fail(ErrorKind::Invalid, "unknown input format '{}'; use csv, tsv, json, jsonl, parquet, orc or xlsx", name);
  }
  return format;
}

std::optional<Format> format_of_name(const std::string& path) {
  std::filesystem::path name = lower(path);
  if (name.extension() == ".gz" || name.extension() == ".zst") name = name.stem();
  return name.has_extension() ? format_called(name.extension().string().substr(1)) : std::nullopt;
}

InputFile::InputFile(FoundFile found, std::optional<Format> format)
    : found_(std::move(found)), name_(found_.path == "-" ? "standard input" : found_.path) {
  reading(name_, [&] { inspect(format); }, ErrorKind::Invalid);
}

void InputFile::inspect(std::optional<Format> format) {
  struct stat status{};
  if (!found_.remote && (found_.path == "-" ? fstat(STDIN_FILENO, &status) : stat(found_.path.c_str(), &status)) != 0) {
    fail(ErrorKind::Unavailable, "cannot read: {}", std::generic_category().message(errno));
  }
  identity_ = {status.st_dev, status.st_ino};
  if (!found_.remote && (found_.path == "-" || !S_ISREG(status.st_mode))) copy_ = copy_of_pipe(found_.path);

  constexpr std::int64_t kHeadBytes = 4096;
  const auto stored = open();
  size_bytes_ = unwrap(stored->GetSize());
  std::string head = unwrap(stored->ReadAt(0, kHeadBytes))->ToString();
  codec_ = codec_of(head);
  if (codec_) head = unwrap(unpack(stream())->Read(kHeadBytes))->ToString();
  if (!format) format = binary_format(head);
  if (!format) format = format_of_name(found_.path);
  format_ = format.value_or(text_format(head));

  if (codec_ && (format_ == Format::Parquet || format_ == Format::Orc || format_ == Format::Xlsx)) {
    const auto content = unpack(stream());
    copy_ = temporary_copy([&](std::string& chunk) { return unwrap(content->Read(kChunkBytes, chunk.data())); });
    size_bytes_ = unwrap(copy_->GetSize());
    codec_ = nullptr;
  }
}

bool InputFile::is(const std::string& path) const {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && std::pair(status.st_dev, status.st_ino) == identity_;
}

std::shared_ptr<arrow::io::RandomAccessFile> InputFile::open() const {
  if (copy_) return copy_;
  if (found_.remote) return found_.remote->open(found_.path);
  return unwrap(arrow::io::ReadableFile::Open(found_.path), ErrorKind::Unavailable);
}

std::shared_ptr<arrow::io::InputStream> InputFile::stream() const {
  return unwrap(arrow::io::RandomAccessFile::GetStream(open(), 0, size_bytes_));
}

std::shared_ptr<arrow::io::InputStream> InputFile::unpack(std::shared_ptr<arrow::io::InputStream> stored) const {
  if (!codec_) return stored;
  return unwrap(arrow::io::CompressedInputStream::Make(codec_.get(), stored));
}

std::string InputFile::fingerprint(Executor& cpu) const {
  const auto stored = open();
  std::vector<XXH128_hash_t> hashes((size_bytes_ + kChunkBytes - 1) / kChunkBytes);
  cpu.for_each(hashes.size(), [&](std::size_t i) {
    const std::int64_t start = static_cast<std::int64_t>(i) * kChunkBytes;
    const auto chunk =
        unwrap(stored->ReadAt(start, std::min(kChunkBytes, size_bytes_ - start)), ErrorKind::Unavailable);
    hashes[i] = XXH3_128bits(chunk->data(), chunk->size());
  });
  for (const auto& [column, value] : found_.folder_values) {
    const std::string text = value ? column + "=" + *value : column;
    hashes.push_back(XXH3_128bits(text.data(), text.size()));
  }
  const XXH128_hash_t hash = XXH3_128bits(hashes.data(), hashes.size() * sizeof(XXH128_hash_t));
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

}  // namespace tarn::sources
