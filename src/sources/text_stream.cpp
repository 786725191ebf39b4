#include "sources/text_stream.h"

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>

#include <algorithm>
#include <cerrno>

#include "base/error.h"
#include "base/text.h"
#include "sources/encoding.h"
#include "sources/reader.h"
#include "sources/utf8.h"

namespace tarn::sources {
namespace {

constexpr std::int64_t kChunkBytes = 256 << 10;

}  // namespace

std::int64_t count_line_ends(std::string_view text) {
  std::int64_t count = 0;
  for (auto i = text.find('\n'); i != text.npos; i = text.find('\n', i + 1)) ++count;
  for (auto i = text.find('\r'); i != text.npos; i = text.find('\r', i + 1)) {
    if (text.substr(i + 1, 1) != "\n") ++count;
  }
  return count;
}

TextStream::TextStream(const InputFile& file, const std::string& encoding)
    : name_(file.name()), stored_(file.stream()), content_(file.unpack(stored_)) {
  read_chunk();
  const std::string marked = marked_encoding(undecoded_);
  const std::string named = lower(encoding);
  const bool needs_byte_order = (named == "utf-16" || named == "utf16") && !marked.empty();
  if (!encoding.empty() || !marked.empty()) use_encoding(encoding.empty() || needs_byte_order ? marked : encoding);
  decode();
  if (text_.starts_with("\uFEFF")) text_.erase(0, 3);
}

TextStream::~TextStream() {
  if (decoder_ != nullptr) iconv_close(decoder_);
}

void TextStream::use_encoding(const std::string& encoding) {
  encoding_known_ = true;
  const std::string name = lower(encoding);
  if (name == "utf-8" || name == "utf8" || name == "utf-8-sig") return;
  iconv_t decoder = iconv_open("UTF-8", name == "latin-1" ? "latin1" : name.c_str());
  if (reinterpret_cast<std::intptr_t>(decoder) == -1) {
    fail(ErrorKind::Invalid, "unknown encoding '{}'; give --encoding a name such as utf-8, gbk or windows-1252",
         encoding);
  }
  decoder_ = decoder;
  if (name.starts_with("utf-16")) unit_bytes_ = 2;
  if (name.starts_with("utf-32")) unit_bytes_ = 4;
}

void TextStream::read_chunk() {
  const auto chunk = unwrap(content_->Read(kChunkBytes), ErrorKind::Invalid);
  ended_ = chunk->size() == 0;
  undecoded_ += std::string_view(*chunk);
}

void TextStream::decode() {
  // All the encodings that are guessed agree on ASCII, so the choice can wait for the first other byte.
  if (!encoding_known_ && !is_ascii(undecoded_)) {
    if (!ended_) read_chunk();
    const std::string guess = guess_encoding(undecoded_);
    use_encoding(guess);
    if (decoder_ != nullptr) guessed_ = guess;
  }
  if (decoder_ == nullptr) {
    text_ += undecoded_;
    undecoded_.clear();
    return;
  }
  char* in = undecoded_.data();
  std::size_t in_left = undecoded_.size();
  std::string decoded(in_left * 4 + 16, '\0');
  while (in_left > 0) {
    char* out = decoded.data();
    std::size_t out_left = decoded.size();
    const int error = iconv(decoder_, &in, &in_left, &out, &out_left) == static_cast<std::size_t>(-1) ? errno : 0;
    text_.append(decoded.data(), out);
    if (error == EINVAL && !ended_) break;  // The next chunk has the rest of the character.
    if (error == 0 || error == E2BIG) continue;
    const std::size_t skipped = std::min(in_left, unit_bytes_);
    text_ += '\xFF';
    in += skipped;
    in_left -= skipped;
  }
  undecoded_.erase(0, undecoded_.size() - in_left);
}

void TextStream::fill(std::size_t size) {
  while (!ended_ && text_.size() < size) {
    read_chunk();
    decode();
  }
}

void TextStream::grow() {
  constexpr std::size_t kMaxRecordBytes = 64 << 20;
  constexpr std::size_t kLineEndBytes = 2;
  if (text_.size() > kMaxRecordBytes + kLineEndBytes) {
    refuse(name_, line_, "the row is longer than 64 MB; is a quote or bracket left open?");
  }
  fill(std::min(text_.size() * 2, kMaxRecordBytes + kLineEndBytes) + 1);
}

TextBlock TextStream::take(std::size_t size) {
  std::string rest = text_.substr(size);
  text_.resize(size);
  const std::int64_t position = unwrap(stored_->Tell());
  TextBlock block{std::make_shared<const std::string>(std::exchange(text_, std::move(rest))), line_,
                  position - std::exchange(reported_bytes_, position)};
  line_ += count_line_ends(*block.text);
  if (!ended_) text_.reserve(size + 2 * kChunkBytes);
  return block;
}

}  // namespace tarn::sources
