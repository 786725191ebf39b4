#include <arrow/array.h>
#include <arrow/array/concatenate.h>
#include <arrow/buffer.h>
#include <arrow/util/bitmap_generate.h>

#include <algorithm>
#include <limits>

#include "base/error.h"
#include "format/avro_datum.h"
#include "format/avro_rows.h"

namespace tarn::format::avro {
namespace {

using Data = std::shared_ptr<arrow::ArrayData>;
using Buffer = std::shared_ptr<arrow::Buffer>;
using Rows = std::span<ByteReader>;

// One byte a row: 0 where the value, or a struct around it, is null and so takes no bytes.
using Present = std::vector<std::uint8_t>;

// Few enough that the rows stay in the processor's cache from one column to the next.
constexpr std::size_t kRowsAtOnce = 1024;

Buffer allocate(std::size_t size_bytes) { return unwrap(arrow::AllocateBuffer(static_cast<std::int64_t>(size_bytes))); }

Buffer to_bitmap(const Present& flags) {
  Buffer bitmap = unwrap(arrow::AllocateEmptyBitmap(std::ssize(flags)));
  const std::uint8_t* next = flags.data();
  arrow::internal::GenerateBitsUnrolled(bitmap->mutable_data(), 0, std::ssize(flags), [&] { return *next++ != 0; });
  return bitmap;
}

std::int32_t to_offset(std::size_t size) {
  if (size > std::numeric_limits<std::int32_t>::max()) fail(ErrorKind::Unsupported, "values over 2 GB");
  return static_cast<std::int32_t>(size);
}

[[noreturn]] void fail_branch() { fail(ErrorKind::Corrupt, "a row does not match its block's schema"); }

bool read_branch(const Optional& optional, ByteReader& row) {
  if (optional.value_branch < 0) return true;
  const int byte = row.byte();
  if (byte != 2 * optional.value_branch && byte != 2 * optional.null_branch) fail_branch();
  return byte == 2 * optional.value_branch;
}

template <class T, class Read>
Buffer read_values(Rows rows, const Present& present, const Read& read) {
  Buffer buffer = allocate(rows.size() * sizeof(T));
  auto* values = buffer->mutable_data_as<T>();
  for (std::size_t i = 0; i < rows.size(); ++i) values[i] = present[i] != 0 ? static_cast<T>(read(rows[i])) : T{};
  return buffer;
}

template <class Read>
arrow::BufferVector read_strings(Rows rows, const Present& present, const Read& read) {
  std::vector<std::string_view> values(rows.size());
  Buffer offsets = allocate((rows.size() + 1) * sizeof(std::int32_t));
  auto* offset = offsets->mutable_data_as<std::int32_t>();
  std::size_t size_bytes = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    offset[i] = static_cast<std::int32_t>(size_bytes);
    if (present[i] != 0) values[i] = read(rows[i]);
    size_bytes += values[i].size();
  }
  offset[rows.size()] = to_offset(size_bytes);
  Buffer bytes = allocate(size_bytes);
  auto* out = bytes->mutable_data_as<char>();
  for (const auto value : values) out = std::ranges::copy(value, out).out;
  return {nullptr, offsets, bytes};
}

Buffer read_fixed(Rows rows, const Present& present, std::size_t width) {
  Buffer buffer = allocate(rows.size() * width);
  auto* out = buffer->mutable_data_as<char>();
  for (std::size_t i = 0; i < rows.size(); ++i) {
    out = present[i] != 0 ? std::ranges::copy(rows[i].take(width), out).out : std::fill_n(out, width, '\0');
  }
  return buffer;
}

arrow::BufferVector read_leaf(const Type& type, Rows rows, const Present& present) {
  const auto number = [](ByteReader& row) { return row.zigzag(); };
  if (type.is_decimal()) {
    return {nullptr, read_values<Int128>(rows, present, [&](ByteReader& row) {
              return read_big_integer(type.kind == Kind::Fixed ? row.take(type.size_bytes) : row.avro_bytes());
            })};
  }
  switch (type.kind) {
    case Kind::Boolean: {
      Present flags(rows.size());
      for (std::size_t i = 0; i < rows.size(); ++i) flags[i] = present[i] != 0 ? rows[i].byte() : 0;
      return {nullptr, to_bitmap(flags)};
    }
    case Kind::Int:
      return {nullptr, read_values<std::int32_t>(rows, present, number)};
    case Kind::Long:
      return {nullptr, read_values<std::int64_t>(rows, present, number)};
    case Kind::Float:
      return {nullptr, read_values<float>(rows, present, [](ByteReader& row) { return row.little<float>(); })};
    case Kind::Double:
      return {nullptr, read_values<double>(rows, present, [](ByteReader& row) { return row.little<double>(); })};
    case Kind::Fixed:
      return {nullptr, read_fixed(rows, present, type.size_bytes)};
    case Kind::Enum:
      return read_strings(rows, present, [&](ByteReader& row) -> std::string_view {
        const auto index = static_cast<std::uint64_t>(row.zigzag());
        if (index >= type.symbols.size()) fail_branch();
        return type.symbols[index];
      });
    case Kind::Null:
      return {nullptr};
    default:
      return read_strings(rows, present, [](ByteReader& row) { return row.avro_bytes(); });
  }
}

Data read_column(const Type& type, const std::shared_ptr<arrow::DataType>& target, Rows rows, Present present);

// Gives each item a cursor of its own, so that the items are read as a column too.
void read_items(const Type& type, Rows rows, const Present& present, arrow::ArrayData& out) {
  const Type& item = *type.children[0];
  std::vector<ByteReader> items;
  Buffer offsets = allocate((rows.size() + 1) * sizeof(std::int32_t));
  auto* offset = offsets->mutable_data_as<std::int32_t>();
  offset[0] = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    while (std::uint64_t count = present[i] != 0 ? rows[i].avro_block() : 0) {
      for (; count > 0; --count) {
        items.push_back(rows[i]);
        if (type.kind == Kind::Map) rows[i].avro_bytes();
        skip_datum(item, rows[i]);
      }
    }
    offset[i + 1] = to_offset(items.size());
  }
  out.buffers = {nullptr, offsets};
  const auto& child = out.type->field(0)->type();
  const Present all(items.size(), 1);
  if (type.kind == Kind::Array) {
    out.child_data = {read_column(item, child, items, all)};
    return;
  }
  Data keys = read_column(Type{.kind = Kind::String}, arrow::utf8(), items, all);
  Data values = read_column(item, child->field(1)->type(), items, all);
  out.child_data = {arrow::ArrayData::Make(child, std::ssize(items), {nullptr}, {keys, values}, 0)};
}

Data read_column(const Type& type, const std::shared_ptr<arrow::DataType>& target, Rows rows, Present present) {
  const Optional optional = unpack_optional(type);
  std::int64_t nulls = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    present[i] = static_cast<std::uint8_t>(present[i] != 0 && read_branch(optional, rows[i]));
    nulls += 1 - present[i];
  }
  const Type& value = *optional.value;
  auto out = std::make_shared<arrow::ArrayData>(target, std::ssize(rows), 0);
  if (value.kind == Kind::Record) {
    out->buffers = {nullptr};
    for (int i = 0; i < target->num_fields(); ++i) {
      out->child_data.push_back(read_column(*value.fields[i].type, target->field(i)->type(), rows, present));
    }
  } else if (value.kind == Kind::Array || value.kind == Kind::Map) {
    read_items(value, rows, present, *out);
  } else {
    out->buffers = read_leaf(value, rows, present);
  }
  if (value.kind == Kind::Null) {
    out->null_count = out->length;
  } else if (nulls > 0 && optional.null_branch >= 0) {
    out->buffers[0] = to_bitmap(present);
    out->null_count = nulls;
  }
  return out;
}

void skip_column(const Type& type, Rows rows) {
  if (type.kind != Kind::Union || type.children.size() != 2 || type.children[0]->kind != Kind::Null) {
    for (auto& row : rows) skip_datum(type, row);
    return;
  }
  const Optional optional{.value = type.children[1].get(), .value_branch = 1, .null_branch = 0};
  const auto each = [&](const auto& skip) {
    for (auto& row : rows) {
      if (read_branch(optional, row)) skip(row);
    }
  };
  if (optional.value->kind == Kind::String) {
    each([](ByteReader& row) { row.avro_bytes(); });
  } else if (optional.value->kind == Kind::Int || optional.value->kind == Kind::Long) {
    each([](ByteReader& row) { row.varint(); });
  } else {
    each([&](ByteReader& row) { skip_datum(*optional.value, row); });
  }
}

// A few rows at a time, so that they stay in the nearest cache. The first pass over rows also fetches them.
void skip_columns(std::span<const Field> fields, Rows rows, bool is_first) {
  constexpr std::size_t kTileRows = 32;
  constexpr std::size_t kFetchedBytes = 256;
  for (std::size_t start = 0; start < rows.size() && !fields.empty(); start += kTileRows) {
    const std::size_t end = std::min(start + kTileRows, rows.size());
    for (std::size_t ahead = end; is_first && ahead < std::min(end + kTileRows, rows.size()); ++ahead) {
      for (std::size_t offset = 0; offset < std::min(rows[ahead].remaining(), kFetchedBytes); offset += 64)
        __builtin_prefetch(rows[ahead].position() + offset);
    }
    for (const Field& field : fields) skip_column(*field.type, rows.subspan(start, end - start));
  }
}

}  // namespace

arrow::ArrayVector decode_rows(const Type& record, const std::vector<int>& fields, std::span<ByteReader> rows) {
  arrow::DataTypeVector types;
  for (const int field : fields)
    types.push_back(to_arrow(record.fields[field].name, *record.fields[field].type)->type());
  std::vector<arrow::ArrayVector> pieces(fields.size());
  std::size_t start = 0;
  do {
    const Rows some = rows.subspan(start, std::min(kRowsAtOnce, rows.size() - start));
    const Present all(some.size(), 1);
    int next = 0;
    for (std::size_t i = 0; i < fields.size(); ++i) {
      skip_columns(std::span(record.fields).subspan(next, fields[i] - next), some, /*is_first=*/i == 0);
      next = fields[i];
      pieces[i].push_back(arrow::MakeArray(read_column(*record.fields[next++].type, types[i], some, all)));
    }
    start += kRowsAtOnce;
  } while (start < rows.size());
  arrow::ArrayVector columns;
  for (const auto& piece : pieces) columns.push_back(piece.size() == 1 ? piece[0] : unwrap(arrow::Concatenate(piece)));
  return columns;
}

}  // namespace tarn::format::avro
