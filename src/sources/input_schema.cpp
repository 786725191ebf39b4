#include "sources/input_schema.h"

#include <arrow/api.h>

#include <algorithm>
#include <unordered_map>

#include "base/error.h"
#include "base/text.h"
#include "sources/names.h"
#include "sources/utf8.h"

namespace tarn::sources {
namespace {

using Id = arrow::Type;

TypePtr common_type(const std::string& name, const TypePtr& a, const TypePtr& b) {
  if (b->id() == Id::NA || a->Equals(*b)) return a;
  if (a->id() == Id::NA) return b;
  const TypePtr left = table_type(a);
  const TypePtr right = table_type(b);
  const auto merged =
      arrow::field(name, left)->MergeWith(arrow::field(name, right), arrow::Field::MergeOptions::Permissive());
  if (merged.ok()) return (*merged)->type();
  if (left->id() == Id::TIMESTAMP && right->id() == Id::TIMESTAMP)
    return arrow::timestamp(arrow::TimeUnit::MICRO, "UTC");
  if (!arrow::is_nested(left->id()) && !arrow::is_nested(right->id())) return arrow::utf8();
  fail(ErrorKind::Invalid, "column {} is {} in one file and {} in another", name, type_name(*left), type_name(*right));
}

class ColumnUnion {
 public:
  void add_typed(const arrow::Schema& schema) {
    for (const auto& field : schema.fields()) {
      InputColumn& column = columns_[position(field->name())];
      column.type = common_type(column.name, column.type, field->type());
      column.inferred = false;
    }
  }

  void add_text(const Survey& survey) {
    for (const auto& [name, evidence] : survey.columns) {
      const std::size_t index = position(name);
      evidence_[index].merge(evidence);
    }
  }

  std::vector<InputColumn> finish(bool local_dates) && {
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      columns_[i].type = common_type(columns_[i].name, columns_[i].type, evidence_[i].type(local_dates));
      columns_[i].odd_value = evidence_[i].odd_value();
      columns_[i].is_whole = evidence_[i].is_whole();
      columns_[i].has_decimal_commas = evidence_[i].has_decimal_commas();
    }
    return std::move(columns_);
  }

 private:
  std::size_t position(const std::string& name) {
    const auto [entry, added] = positions_.try_emplace(match_key(name), columns_.size());
    if (added) {
      columns_.push_back({name, arrow::null(), true});
      evidence_.emplace_back();
    }
    return entry->second;
  }

  std::vector<InputColumn> columns_;
  std::vector<Evidence> evidence_;
  std::unordered_map<std::string, std::size_t> positions_;
};

TypePtr column_type(const InputColumn& column, const TableOptions& options) {
  if (match_key(column.name) == kDeletedColumn) return arrow::boolean();
  const auto id = column.type->id();
  if (id == Id::NA) return arrow::utf8();
  const bool is_key = find_name(options.key, column.name).has_value();
  const bool is_partition = find_name(options.partition_by, column.name).has_value();
  // pandas writes integers as 1.0 once their column has had a null.
  if (column.inferred && (is_key || is_partition) && id == Id::DOUBLE && column.is_whole) return arrow::int64();
  if (column.inferred && (is_key || is_partition) && id != Id::INT64 && id != Id::DATE32 &&
      (is_key || id != Id::BOOL)) {
    return arrow::utf8();
  }
  if (id == Id::UINT64 && (is_key || is_partition)) return arrow::int64();
  try {
    return table_type(column.type);
  } catch (const Error& error) {
    fail(error.kind(), "column {}: {}", column.name, error.what());
  }
}

void respell(std::vector<std::string>& wanted, std::string_view flag, const std::vector<std::string>& names) {
  for (auto& name : wanted) {
    const auto found = find_name(names, name);
    if (!found) {
      fail(ErrorKind::Invalid, "{} names {}, but the input's columns are {}", flag, shown(name), join(names, ", "));
    }
    name = names[*found];
  }
}

}  // namespace

std::vector<InputColumn> input_columns(const Sources& sources, Executor& cpu, ProgressMeter& meter, bool local_dates) {
  ColumnUnion columns;
  for (const auto& source : sources) {
    if (source->is_typed()) {
      columns.add_typed(*source->open(cpu)->schema());
    } else {
      columns.add_text(source->survey(cpu, &meter));
    }
  }
  return std::move(columns).finish(local_dates);
}

std::shared_ptr<arrow::Schema> new_table_schema(const std::vector<InputColumn>& columns, TableOptions& options,
                                                std::vector<std::string>& notices) {
  arrow::FieldVector fields;
  for (const auto& column : columns) {
    if (is_meta_column(column.name)) continue;
    const std::string name = match_key(column.name) == kDeletedColumn ? match_key(column.name) : avro_name(column.name);
    if (name.empty()) {
      fail(ErrorKind::Invalid, "column {} needs a letter or digit in its name; rename it with --columns or --transform",
           shown(column.name));
    }
    fields.push_back(arrow::field(name, column_type(column, options)));
    if (name != column.name)
      notices.push_back(fmt::format("column {} is named {} in the table", shown(column.name), name));
    if (column.has_decimal_commas && fields.back()->type()->id() == Id::STRING) {
      notices.push_back(
          fmt::format("column {} is STRING, since its commas could part lists; if they are decimal marks, create the "
                      "table first or use --transform",
                      name));
    }
    if (!column.odd_value.empty() && fields.back()->type()->id() == Id::STRING) {
      notices.push_back(fmt::format("column {} is STRING because of {}; if that means no value, give --null", name,
                                    column.odd_value));
    }
  }
  if (fields.empty()) fail(ErrorKind::Invalid, "the input has no columns to create a table from");
  auto schema = arrow::schema(std::move(fields));
  respell(options.key, "--key", schema->field_names());
  respell(options.order_by, "--order-by", schema->field_names());
  respell(options.partition_by, "--partition-by", schema->field_names());
  for (const auto& field : schema->fields()) {
    if (field->type()->id() != Id::STRING || !find_name(options.order_by, field->name())) continue;
    notices.push_back(
        fmt::format("the ordering column {} is STRING, so '9' wins over '10'; if it holds numbers or times, drop the "
                    "table and cast it with --transform",
                    field->name()));
  }
  return schema;
}

}  // namespace tarn::sources
