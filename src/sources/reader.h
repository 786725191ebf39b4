// What every input format gives: pieces, cut in order and cheaply, that any thread can then decode.
#pragma once

#include <arrow/type_fwd.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/executor.h"
#include "sources/convert.h"
#include "sources/input_file.h"

namespace tarn::sources {

inline constexpr std::int64_t kBatchRows = 128 << 10;
inline constexpr std::int64_t kBatchBytes = 24 << 20;

// Fewer than kBatchRows where rows are wide. `stored_bytes` is their size before compression, but after encoding.
inline std::int64_t rows_per_batch(std::int64_t rows, std::int64_t columns, std::int64_t stored_bytes) {
  const std::int64_t bytes_per_row = (columns * 8) + (stored_bytes / std::max<std::int64_t>(1, rows)) + 1;
  return std::clamp<std::int64_t>(kBatchBytes / bytes_per_row, 1, kBatchRows);
}

struct ReadOptions {
  std::string encoding;   // Empty: detected.
  std::string delimiter;  // Empty: detected.
  bool header = true;
  std::vector<std::string> columns;
  std::optional<std::string> null_text;
  std::vector<std::string> known_names;       // Likely to be in the header, which they help to find.
  std::vector<std::string> positional_names;  // For CSV and sheets that have neither a header nor `columns`.
  std::size_t block_bytes = 4 << 20;
  bool records_only = false;  // JSON gives just its records' lines and originals, unchecked.
};

// A bad row.
struct Reject {
  std::int64_t line = 0;
  std::string column;  // Empty if the whole row is at fault.
  std::string reason;
  std::string original;
  std::string key;  // Empty if unknown.
};

struct Rows {
  std::shared_ptr<arrow::RecordBatch> batch;
  Cells cells = Cells::Typed;
  std::vector<Reject> malformed;  // Left out of the batch; in line order.
  std::int64_t stored_bytes = 0;  // Its share of the file.

  // Columnar rows are numbered on from `first_line`. The others each have a line, and text has its original.
  std::int64_t first_line = 1;
  std::vector<std::int64_t> lines;
  std::vector<std::string_view> originals;
  std::shared_ptr<const std::string> text;  // What `originals` point into.

  std::int64_t line(std::int64_t row) const { return lines.empty() ? first_line + row : lines[row]; }
  std::string original(std::int64_t row) const;               // As a JSON object, where the input is not text.
  std::string cell_text(int column, std::int64_t row) const;  // Empty for a null.
};

// Each call gives the piece's next rows, and then nothing. It may outlive its reader.
using Piece = std::function<std::optional<Rows>()>;

Piece single_piece(std::function<Rows()> decode);

// For one thread at a time.
class Reader {
 public:
  virtual ~Reader() = default;

  // Empty at the end. A file with columns but no rows gives one piece without rows.
  virtual Piece next() = 0;

  // Null where the types must be inferred.
  virtual std::shared_ptr<arrow::Schema> schema() const { return nullptr; }

  // What was guessed or left out. Complete at the end.
  virtual std::vector<std::string> notices() const { return {}; }
};

std::unique_ptr<Reader> open_csv(const InputFile& file, const ReadOptions& options);
std::unique_ptr<Reader> open_json(const InputFile& file, const ReadOptions& options);
std::unique_ptr<Reader> open_xlsx(const InputFile& file, const ReadOptions& options);
std::unique_ptr<Reader> open_parquet(const InputFile& file, Executor& cpu);
std::unique_ptr<Reader> open_orc(const InputFile& file);

// Throws Invalid for a fault that spoils the whole file.
[[noreturn]] void refuse(const std::string& file, std::int64_t line, std::string_view reason);

std::string encoding_notice(const std::string& encoding);

}  // namespace tarn::sources
