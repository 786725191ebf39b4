#include "sql/hive/hive_scan.h"

#include <arrow/array.h>
#include <arrow/io/interfaces.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <atomic>
#include <duckdb/common/serializer/serializer.hpp>
#include <duckdb/storage/statistics/node_statistics.hpp>

#include "base/error.h"
#include "base/text.h"
#include "format/columnar_file.h"
#include "metastore/entries.h"
#include "slice/record_key.h"
#include "sql/access/guard.h"
#include "sql/arrow_import.h"
#include "sql/errors.h"
#include "sql/filters.h"
#include "sql/hive/hive_types.h"
#include "sql/remote/remote_scan.h"
#include "table/directory.h"

namespace tarn::sql {
namespace {

using duckdb::ClientContext;
using duckdb::column_t;
using duckdb::DataChunk;
using duckdb::idx_t;
using duckdb::Value;

bool is_orc(const metastore::Table& table, const metastore::Layout& layout) {
  if (layout.input_format.ends_with(".OrcInputFormat")) return true;
  if (layout.input_format.ends_with(".MapredParquetInputFormat")) return false;
  fail(ErrorKind::Unsupported, "{} is stored as {}; tarn reads a metastore's Hudi, Parquet and ORC tables",
       table.text(), layout.input_format);
}

// Their files alone would give wrong rows.
void refuse_unreadable(const metastore::Table& table) {
  const auto refuse_if = [&](bool holds, const char* what) {
    if (holds) fail(ErrorKind::Unsupported, "{} is {}, which tarn does not read", table.text(), what);
  };
  const std::string provider = lower(table.parameter(metastore::kProviderKey));
  refuse_if(table.kind == "VIRTUAL_VIEW", "a Hive view");
  refuse_if(lower(table.parameter("transactional")) == "true", "a transactional Hive table");
  refuse_if(lower(table.parameter("table_type")) == "iceberg" || provider == "delta", "an Iceberg or Delta table");
  refuse_if(
      !provider.empty() && !table.partition_keys.empty() && table.parameter("spark.sql.partitionProvider") != "catalog",
      "a Spark table whose partitions are not in the metastore until MSCK REPAIR TABLE is run");
  is_orc(table, table.layout);
}

struct DataFile {
  std::string path;
  bool is_orc = false;
  std::vector<Value> keys;
};

void add_files(storage::Storage& storage, const DataFile& folder, std::vector<DataFile>& files) {
  for (const storage::Entry& entry : storage.list(folder.path)) {
    if (entry.name.starts_with('.') || entry.name.starts_with('_') || entry.name.ends_with("$folder$")) continue;
    DataFile inner{storage::join_path(folder.path, entry.name), folder.is_orc, folder.keys};
    if (entry.is_directory) {
      add_files(storage, inner, files);
    } else {
      files.push_back(std::move(inner));
    }
  }
}

void require_apart(ClientContext& context, const std::vector<DataFile>& files) {
  std::vector<std::string> paths(files.size());
  std::ranges::transform(files, paths.begin(), &DataFile::path);
  Guard::of(context).require_apart(paths);
}

// As in Hive, a value that does not fit its key's type is null.
std::vector<Value> key_values(const HiveBinding& binding, const std::vector<std::string>& texts) {
  std::vector<Value> values;
  for (idx_t column = binding.table.layout.columns.size(); column < binding.columns.types.size(); ++column) {
    const std::string& text = texts.at(values.size());
    Value value = text == slice::kDefaultPartition ? Value() : Value(text);
    values.push_back(value.DefaultTryCastAs(binding.columns.types[column]) ? value
                                                                           : Value(binding.columns.types[column]));
  }
  return values;
}

class Shared : public duckdb::GlobalTableFunctionState {
 public:
  Shared(ClientContext& context, const HiveBinding& binding, const duckdb::TableFunctionInitInput& input)
      : wanted(input.column_ids) {
    std::vector<DataFile> folders;
    const auto add = [&](const metastore::Layout& layout, const std::vector<std::string>& values) {
      folders.push_back(
          {table::absolute_path(layout.location), is_orc(binding.table, layout), key_values(binding, values)});
    };
    if (binding.table.partition_keys.empty()) {
      add(binding.table.layout, {});
    } else {
      metastore::Client client(binding.address);
      const auto names = pruned(context, binding, input.filters.get(), client.partition_names(binding.table));
      for (const metastore::Partition& partition : client.partitions(binding.table, names))
        add(partition.layout, partition.values);
    }
    require_apart(context, folders);
    std::vector<std::vector<DataFile>> found(folders.size());
    binding.env->io.for_each(folders.size(),
                             [&](std::size_t i) { add_files(*binding.env->storage, folders[i], found[i]); });
    for (auto& some : found) std::ranges::move(some, std::back_inserter(files));
    // A link may lead anywhere.
    require_apart(context, files);
  }

  idx_t MaxThreads() const override { return std::max<idx_t>(1, files.size()); }

  const duckdb::vector<column_t> wanted;
  std::vector<DataFile> files;
  std::atomic<std::size_t> next = 0;

 private:
  std::vector<std::string> pruned(ClientContext& context, const HiveBinding& binding,
                                  const duckdb::TableFilterSet* filters, std::vector<std::string> names) const {
    if (filters == nullptr) return names;
    const idx_t first_key = binding.table.layout.columns.size();
    duckdb::TableFilterSet on_keys;
    for (const auto& [place, filter] : filters->filters) {
      if (wanted[place] >= first_key && !duckdb::IsVirtualColumn(wanted[place]))
        on_keys.filters[wanted[place] - first_key] = filter->Copy();
    }
    ChunkFilter filter(context, &on_keys);
    DataChunk row;
    row.Initialize(
        context, {binding.columns.types.begin() + static_cast<std::ptrdiff_t>(first_key), binding.columns.types.end()});
    std::erase_if(names, [&](const std::string& name) {
      row.Reset();
      row.SetCardinality(1);
      const std::vector<Value> keys = key_values(binding, metastore::values_of_partition(name));
      for (idx_t i = 0; i < keys.size(); ++i) row.SetValue(i, 0, keys[i]);
      filter.apply(row);
      return row.size() == 0;
    });
    return names;
  }
};

// One file's rows, in the table's types.
class FileRows {
 public:
  FileRows(ClientContext& context, const HiveBinding& binding, const Shared& shared, const DataFile& file)
      : binding_(&binding), shared_(&shared), file_(&file), input_(binding.env->storage->open(file.path)) {
    // Hive leaves empty files for empty buckets.
    if (unwrap(input_->GetSize()) == 0) return;
    layout_ = file.is_orc ? format::ColumnarFile::open_orc(input_) : format::ColumnarFile::open_parquet(input_);
    for (const column_t column : shared.wanted) sources_.push_back(stored_position(column));
    std::ranges::copy_if(sources_, std::back_inserter(read_), [](int position) { return position >= 0; });
    std::ranges::sort(read_);
    read_.erase(std::ranges::unique(read_).begin(), read_.end());
    for (const int position : read_) {
      const auto& field = layout_->schema()->field(position);
      const column_t column = shared.wanted[std::ranges::find(sources_, position) - sources_.begin()];
      // Impala and old Hive do not mark their strings.
      const bool is_text = field->type()->id() == arrow::Type::BINARY &&
                           binding.columns.types[column].id() == duckdb::LogicalTypeId::VARCHAR;
      fields_.push_back(is_text ? field->WithType(arrow::utf8()) : field);
    }
    types_.emplace(context, fields_);
    if (!read_.empty()) stored_.Initialize(context, types_->types());
  }

  // False at the end.
  bool next(ClientContext& context, DataChunk& output) {
    while (unread_rows_ == 0) {
      if (!layout_ || next_part_ == layout_->part_count()) return false;
      read_part(context, next_part_++);
    }
    const idx_t count = std::min<idx_t>(unread_rows_, STANDARD_VECTOR_SIZE);
    unread_rows_ -= count;
    if (cursor_) {
      stored_.Reset();
      cursor_->next(stored_);
    }
    output.SetCardinality(count);
    const idx_t first_key = binding_->table.layout.columns.size();
    for (idx_t i = 0; i < sources_.size(); ++i) {
      const column_t column = shared_->wanted[i];
      if (sources_[i] >= 0) {
        duckdb::Vector& source = stored_.data[std::ranges::find(read_, sources_[i]) - read_.begin()];
        duckdb::VectorOperations::DefaultCast(source, output.data[i], count);
      } else {
        const bool is_key = column >= first_key && !duckdb::IsVirtualColumn(column);
        output.data[i].Reference(is_key ? file_->keys[column - first_key] : Value(output.data[i].GetType()));
      }
    }
    return true;
  }

 private:
  // -1 for a partition key, and for a column that was added after the file was written.
  int stored_position(column_t column) const {
    if (column >= binding_->table.layout.columns.size()) return -1;
    const auto names = layout_->schema()->field_names();
    // Hive before 2 numbers an ORC file's columns.
    const bool is_numbered = file_->is_orc && !names.empty() && names[0] == "_col0";
    const std::string wanted = is_numbered ? fmt::format("_col{}", column) : lower(binding_->columns.names[column]);
    const auto found = std::ranges::find(names, wanted, lower);
    return found == names.end() ? -1 : static_cast<int>(found - names.begin());
  }

  void read_part(ClientContext& context, int part) {
    unread_rows_ = layout_->part_rows(part);
    if (read_.empty()) return;
    arrow::ArrayVector columns = layout_->read(input_, part, read_);
    for (std::size_t i = 0; i < columns.size(); ++i) {
      if (!columns[i]->type()->Equals(fields_[i]->type())) columns[i] = unwrap(columns[i]->View(fields_[i]->type()));
      check(columns[i]->ValidateFull(), ErrorKind::Corrupt);
    }
    cursor_.emplace(context, types_.value(),
                    *arrow::RecordBatch::Make(arrow::schema(fields_), layout_->part_rows(part), std::move(columns)));
  }

  const HiveBinding* binding_;
  const Shared* shared_;
  const DataFile* file_;
  format::InputFile input_;
  std::shared_ptr<const format::ColumnarFile> layout_;
  std::vector<int> sources_;  // For each wanted column.
  std::vector<int> read_;
  arrow::FieldVector fields_;
  std::optional<ArrowTypes> types_;
  std::optional<BatchCursor> cursor_;
  DataChunk stored_;
  int next_part_ = 0;
  idx_t unread_rows_ = 0;
};

struct Thread : duckdb::LocalTableFunctionState {
  Thread(ClientContext& context, const duckdb::TableFilterSet* filters) : filter(context, filters) {}

  ChunkFilter filter;
  const DataFile* file = nullptr;
  std::unique_ptr<FileRows> rows;
};

void read(ClientContext& context, const HiveBinding& binding, Shared& shared, Thread& thread, DataChunk& output) {
  while (output.size() == 0 && !context.interrupted) {
    output.Reset();
    if (!thread.rows) {
      const std::size_t index = shared.next++;
      if (index >= shared.files.size()) return;
      thread.file = &shared.files[index];
    }
    reading(thread.file->path, [&] {
      if (!thread.rows) thread.rows = std::make_unique<FileRows>(context, binding, shared, *thread.file);
      try {
        if (!thread.rows->next(context, output)) thread.rows.reset();
      } catch (const duckdb::Exception& error) {
        fail(ErrorKind::Invalid, "it does not fit {}: {}", binding.table.text(), duckdb::ErrorData(error).RawMessage());
      }
    });
    thread.filter.apply(output);
  }
  if (context.interrupted) throw duckdb::InterruptException();
}

}  // namespace

HiveBinding::HiveBinding(std::shared_ptr<Env> surroundings, std::string metastore, metastore::Table listed)
    : env(std::move(surroundings)), address(std::move(metastore)), table(std::move(listed)) {
  refuse_unreadable(table);
  columns = hive_columns(table);
}

duckdb::TableFunction hive_scan_function() {
  duckdb::TableFunction function(
      "hive_scan", {}, [](ClientContext& context, duckdb::TableFunctionInput& input, DataChunk& output) {
        called_by_duckdb([&] {
          read(context, input.bind_data->Cast<HiveBinding>(), input.global_state->Cast<Shared>(),
               input.local_state->Cast<Thread>(), output);
        });
      });
  function.init_global =
      [](ClientContext& context,
         duckdb::TableFunctionInitInput& input) -> duckdb::unique_ptr<duckdb::GlobalTableFunctionState> {
    return called_by_duckdb(
        [&] { return duckdb::make_uniq<Shared>(context, input.bind_data->Cast<HiveBinding>(), input); });
  };
  function.init_local = [](duckdb::ExecutionContext& context, duckdb::TableFunctionInitInput& input,
                           duckdb::GlobalTableFunctionState*) -> duckdb::unique_ptr<duckdb::LocalTableFunctionState> {
    return duckdb::make_uniq<Thread>(context.client, input.filters.get());
  };
  function.projection_pushdown = function.filter_pushdown = true;
  function.order_preservation_type = duckdb::OrderPreservationType::NO_ORDER;
  function.to_string = [](duckdb::TableFunctionToStringInput& input) {
    duckdb::InsertionOrderPreservingMap<std::string> lines;
    lines["Table"] = input.bind_data->Cast<HiveBinding>().table.text();
    return lines;
  };
  // Without an estimate it would pass for one row, and be the side of each join that is held in memory.
  function.cardinality = [](ClientContext&, const duckdb::FunctionData* data) {
    const std::int64_t rows = parse_integer(data->Cast<HiveBinding>().table.parameter("numRows")).value_or(0);
    return duckdb::make_uniq<duckdb::NodeStatistics>(rows > 0 ? rows : 1'000'000);
  };
  // DuckDB takes two scans that serialize alike for one.
  function.serialize = [](duckdb::Serializer& out, const duckdb::optional_ptr<duckdb::FunctionData> data,
                          const duckdb::TableFunction&) {
    out.WriteProperty(100, "scan", data->Cast<HiveBinding>().address + " " + data->Cast<HiveBinding>().table.text());
  };
  function.deserialize = [](duckdb::Deserializer&, duckdb::TableFunction&) -> duckdb::unique_ptr<duckdb::FunctionData> {
    throw duckdb::NotImplementedException("a scan of a metastore's table cannot be copied");
  };
  function.verify_serialization = false;
  function.get_virtual_columns = [](ClientContext&, duckdb::optional_ptr<duckdb::FunctionData>) { return no_column(); };
  function.get_bind_info = [](duckdb::optional_ptr<duckdb::FunctionData> data) {
    return duckdb::BindInfo(*data->Cast<HiveBinding>().entry);
  };
  return function;
}

}  // namespace tarn::sql
