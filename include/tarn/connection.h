// A SQL session on a lake. For one thread at a time, apart from cancel().
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tarn/options.h"
#include "tarn/progress.h"

struct ArrowArrayStream;

namespace tarn {

namespace sql {
class Rows;
class Session;
}  // namespace sql

enum class ColumnKind : std::uint8_t { Text, Number, Boolean, Nested };

struct ResultColumn {
  std::string name;
  std::string type;  // As SQL spells it.
  ColumnKind kind = ColumnKind::Text;
};

enum class TextStyle : std::uint8_t {
  Plain,  // As CAST(value AS VARCHAR) gives it.
  Json,   // Each cell is a JSON value.
};

// Cells by row; a null is empty.
using TextRows = std::vector<std::vector<std::optional<std::string>>>;

// Values by name. `?` and `$1` are named "1", "2" and so on. Text takes the type that its place needs.
using Parameters = std::map<std::string, std::optional<Literal>>;

// The answer of one statement. Rows stream, so read them, in one of the two ways, before the next statement.
class Result {
 public:
  // Empty for a statement that gives no rows.
  const std::vector<ResultColumn>& columns() const;

  // What the statement has to say beside its rows.
  const std::vector<std::string>& notices() const;
  // The counts of a statement that changes a table's rows. Within a transaction it has no instant.
  const std::optional<WriteResult>& written() const;

  // The next rows as text; none at the end.
  TextRows next_text(TextStyle style = TextStyle::Plain);

  // The remaining rows as an Arrow stream, which the caller releases.
  void to_arrow(ArrowArrayStream* out);

 private:
  friend class Connection;
  explicit Result(std::shared_ptr<sql::Rows> rows);

  std::shared_ptr<sql::Rows> rows_;
};

class Connection {
 public:
  // Runs one statement.
  Result query(std::string_view statement, const ProgressCallback& progress = {});
  // The same, with values for its parameters. Those that it does not use are ignored.
  Result execute(std::string_view statement, const Parameters& parameters, const ProgressCallback& progress = {});
  // Reads `rows` into memory and releases it. The statement sees them as tarn_input().
  Result query_over(ArrowArrayStream* rows, std::string_view statement);
  // Whether closing the connection now would roll back a write.
  bool has_uncommitted_writes() const;

  // Makes the running statement throw Cancelled. Safe from any thread.
  void cancel();

 private:
  friend class Lake;
  explicit Connection(std::shared_ptr<sql::Session> session);

  std::shared_ptr<sql::Session> session_;
};

struct Statement {
  std::string text;         // Without its semicolon.
  std::size_t line = 1;     // Where it starts in the script.
  bool terminated = false;  // False for a last statement that no semicolon ends.
};

// Cuts a script at its semicolons, leaving alone those in quotes and comments. Empty statements are dropped.
std::vector<Statement> split_statements(std::string_view script);

struct Placeholder {
  std::string name;        // Its key in Parameters.
  std::size_t offset = 0;  // In bytes, as is the size.
  std::size_t size = 0;
};

// Each `?`, `$1` and `$name` outside quotes and comments, in order.
std::vector<Placeholder> find_placeholders(std::string_view statement);

}  // namespace tarn
