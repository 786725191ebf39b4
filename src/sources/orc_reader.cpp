#include <arrow/adapters/orc/adapter.h>
#include <arrow/api.h>

#include "base/error.h"
#include "sources/reader.h"

namespace tarn::sources {
namespace {

using arrow::adapters::orc::ORCFileReader;
using Stored = std::shared_ptr<arrow::io::RandomAccessFile>;

// An ORC reader has a position, so each stripe gets its own.
struct Stripe {
  Stored stored;
  std::int64_t next_row = 0;
  std::int64_t end_row = 0;
  std::int64_t stored_bytes = 0;
  std::int64_t columns = 0;
  std::unique_ptr<ORCFileReader> file;
  std::shared_ptr<arrow::RecordBatchReader> batches;

  std::optional<Rows> next() {
    if (next_row >= end_row) return std::nullopt;
    if (!file) {
      file = unwrap(ORCFileReader::Open(stored, arrow::default_memory_pool()));
      check(file->Seek(next_row));
      const std::int64_t most = rows_per_batch(end_row - next_row, columns, stored_bytes * 2);
      batches = unwrap(file->NextStripeReader(std::min(most, end_row - next_row), std::vector<int>{}));
    }
    Rows rows{.batch = batches ? unwrap(batches->Next()) : nullptr,
              .stored_bytes = std::exchange(stored_bytes, 0),
              .first_line = next_row + 1};
    if (!rows.batch) fail(ErrorKind::Invalid, "it is damaged: a stripe has too few rows");
    next_row += rows.batch->num_rows();
    return rows;
  }
};

class OrcReader : public Reader {
 public:
  explicit OrcReader(const InputFile& input)
      : stored_(input.open()),
        file_(unwrap(ORCFileReader::Open(stored_, arrow::default_memory_pool()))),
        schema_(unwrap(file_->ReadSchema())) {}

  Piece next() override {
    const std::int64_t index = next_stripe_++;
    if (index == 0 && file_->NumberOfStripes() == 0) {
      return single_piece([schema = schema_] { return Rows{unwrap(arrow::RecordBatch::MakeEmpty(schema))}; });
    }
    if (index >= file_->NumberOfStripes()) return {};
    const auto info = file_->GetStripeInformation(index);
    const auto stripe = std::make_shared<Stripe>(stored_, info.first_row_id, info.first_row_id + info.num_rows,
                                                 info.length, schema_->num_fields());
    return [stripe] { return stripe->next(); };
  }

  std::shared_ptr<arrow::Schema> schema() const override { return schema_; }

 private:
  const Stored stored_;
  const std::unique_ptr<ORCFileReader> file_;
  const std::shared_ptr<arrow::Schema> schema_;
  std::int64_t next_stripe_ = 0;
};

}  // namespace

std::unique_ptr<Reader> open_orc(const InputFile& file) { return std::make_unique<OrcReader>(file); }

}  // namespace tarn::sources
