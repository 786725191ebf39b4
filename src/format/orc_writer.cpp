#include "format/orc_writer.h"

#include <arrow/adapters/orc/adapter.h>
#include <arrow/array.h>
#include <arrow/array/concatenate.h>
#include <arrow/io/interfaces.h>
#include <arrow/table.h>
#include <arrow/util/key_value_metadata.h>

#include <optional>
#include <utility>

#include "base/error.h"

namespace tarn::format {
namespace {

// As in AvroOrcUtils, an instant is ORC's plain timestamp, and a local one is an integer.
std::shared_ptr<arrow::Field> stored_field(const std::shared_ptr<arrow::Field>& field) {
  const arrow::DataType& type = *field->type();
  arrow::FieldVector children;
  for (const auto& child : type.fields()) children.push_back(stored_field(child));
  switch (type.id()) {
    case arrow::Type::TIMESTAMP: {
      const auto& time = static_cast<const arrow::TimestampType&>(type);
      return field->WithType(time.timezone().empty() ? arrow::int64() : arrow::timestamp(time.unit()));
    }
    case arrow::Type::STRUCT:
      return field->WithType(arrow::struct_(children));
    case arrow::Type::LIST:
      return field->WithType(arrow::list(children[0]));
    case arrow::Type::MAP:
      return field->WithType(std::make_shared<arrow::MapType>(children[0]));
    default:
      return field;
  }
}

std::shared_ptr<arrow::ArrayData> relabel(const arrow::ArrayData& column,
                                          const std::shared_ptr<arrow::DataType>& type) {
  for (std::int64_t row = 0; row < column.length && type->id() == arrow::Type::TIMESTAMP; ++row) {
    if (!orc_can_hold(column, row)) fail(ErrorKind::Unsupported, "{}", kOrcLimit);
  }
  auto data = column.Copy();
  data->type = type;
  for (int i = 0; i < type->num_fields(); ++i)
    data->child_data[i] = relabel(*column.child_data[i], type->field(i)->type());
  return data;
}

}  // namespace

bool orc_can_hold(const arrow::ArrayData& values, std::int64_t row) {
  if (values.type->id() != arrow::Type::TIMESTAMP || values.IsNull(row)) return true;
  const auto& type = static_cast<const arrow::TimestampType&>(*values.type);
  const std::int64_t time = values.GetValues<std::int64_t>(1)[row];
  return type.timezone().empty() || time >= 0 || time % (type.unit() == arrow::TimeUnit::MILLI ? 1000 : 1'000'000) == 0;
}

// ORC's library keeps only the text of a failure, so the error itself is kept here.
class OrcWriter::Sink : public arrow::io::OutputStream {
 public:
  explicit Sink(std::unique_ptr<storage::OutputFile> file) : file_(std::move(file)) {}

  arrow::Status Write(const void* bytes, std::int64_t count) override {
    try {
      file_->append({static_cast<const char*>(bytes), static_cast<std::size_t>(count)});
    } catch (const Error& error) {
      if (!failure_) failure_ = error;
    }
    size_bytes_ += count;
    return arrow::Status::OK();
  }
  arrow::Result<std::int64_t> Tell() const override { return size_bytes_; }
  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }

  void check_written() const {
    if (failure_) throw Error(*failure_);
  }
  void finish() {
    check_written();
    file_->close();
  }

 private:
  std::unique_ptr<storage::OutputFile> file_;
  std::optional<Error> failure_;
  std::int64_t size_bytes_ = 0;
};

OrcWriter::OrcWriter(std::unique_ptr<storage::OutputFile> file, const arrow::Schema& schema,
                     const std::map<std::string, std::string>& key_values, std::int64_t stripe_bytes)
    : sink_(std::make_unique<Sink>(std::move(file))) {
  arrow::FieldVector fields;
  for (const auto& field : schema.fields()) fields.push_back(stored_field(field));
  const auto metadata = std::make_shared<arrow::KeyValueMetadata>();
  for (const auto& [key, value] : key_values) metadata->Append(key, value);
  schema_ = arrow::schema(std::move(fields), metadata);
  // zlib is the one codec that every ORC reader has.
  writer_ = unwrap(arrow::adapters::orc::ORCFileWriter::Open(
      sink_.get(),
      {.stripe_size = stripe_bytes, .compression = arrow::Compression::GZIP, .dictionary_key_size_threshold = 0.8}));
  check(writer_->Write(*unwrap(arrow::Table::MakeEmpty(schema_))), ErrorKind::Unsupported);
}

OrcWriter::~OrcWriter() = default;

void OrcWriter::add(const arrow::ArrayVector& columns) {
  arrow::ArrayVector stored;
  for (int i = 0; i < schema_->num_fields(); ++i) {
    // Arrow's writer loses the offset of a struct that is a slice, and a copy has none.
    const auto copy = unwrap(arrow::Concatenate({columns[i]}));
    stored.push_back(arrow::MakeArray(relabel(*copy->data(), schema_->field(i)->type())));
  }
  check(writer_->Write(*arrow::Table::Make(schema_, stored)));
  sink_->check_written();
}

void OrcWriter::close() {
  check(writer_->Close());
  sink_->finish();
}

std::int64_t OrcWriter::size_bytes() const { return *sink_->Tell(); }

}  // namespace tarn::format
