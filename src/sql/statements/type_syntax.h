// Column types as Spark and standard SQL spell them.
#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <string>

#include "sql/statements/parser.h"

namespace tarn::sql {

std::shared_ptr<arrow::DataType> parse_type(Parser& parser);

// Takes any NOT NULL, NULL and COMMENT that follow a column's type.
std::shared_ptr<arrow::Field> parse_attributes(Parser& parser, std::shared_ptr<arrow::Field> field);

// Its name, type and attributes, as parse_type() and Spark read them.
std::string spell_column(const arrow::Field& field);
std::string spell_name(const std::string& name);

}  // namespace tarn::sql
