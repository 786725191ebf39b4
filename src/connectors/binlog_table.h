// A table as MySQL's binary log describes it, and the decoding of its rows. For one thread.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "connectors/events.h"
#include "format/bytes.h"

namespace tarn::connectors {

using Charsets = std::map<std::uint64_t, std::string>;  // By the number of a collation.

std::uint64_t read_packed(format::ByteReader& in);

class BinlogTable {
 public:
  // `in` is a table map, from its column count on.
  BinlogTable(TablePath path, std::vector<std::string> key, format::ByteReader in, const Charsets& charsets);

  const ShapePtr& shape() const { return shape_; }

  // Returns where the row's cells start.
  std::int64_t read_row(format::ByteReader& in, EventBatch& batch);

 private:
  struct Column {
    bool is_number() const;
    bool has_characters() const;
    bool has_labels() const;
    std::string declared() const;

    int type = 0;
    int size = 0;  // Its length, precision, decimals of a second, or the bytes of a value or of its length.
    int scale = 0;
    bool is_unsigned = false;
    std::string name;
    std::string charset;
    std::vector<std::string> labels;
  };

  void read_sizes(format::ByteReader in);
  void read_details(int kind, format::ByteReader in, const Charsets& charsets);
  std::vector<Column*> columns_that(bool (Column::*test)() const);
  std::string_view read_value(const Column& column, format::ByteReader& in);
  std::string_view read_label(const Column& column, format::ByteReader& in);
  std::string_view read_characters(const Column& column, format::ByteReader& in);
  std::string_view to_utf8(std::string_view text, const std::string& charset);

  std::vector<Column> columns_;
  ShapePtr shape_;
  std::string scratch_;
  std::map<std::string, std::shared_ptr<void>> converters_;
};

}  // namespace tarn::connectors
