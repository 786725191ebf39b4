#include "server/postgres/portal.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "server/postgres/values.h"
#include "sql/postgres/types.h"
#include "sql/statements/parser.h"
#include "sql/tokens.h"

namespace tarn::server::postgres {

bool is_binary(const std::vector<std::int16_t>& formats, std::size_t position) {
  if (formats.size() > 1 && position >= formats.size()) fail(ErrorKind::Invalid, "there are too few format codes");
  return !formats.empty() && formats[formats.size() == 1 ? 0 : position] == 1;
}

void describe_columns(Wire& wire, const std::vector<ResultColumn>& columns, const std::vector<std::int16_t>& formats) {
  if (columns.empty()) return wire.send('n');
  Writer out;
  out.int16(std::ssize(columns));
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const sql::PostgresColumn column = sql::postgres_column(columns[i].type);
    const auto* type = sql::postgres_type(column.oid);
    out.text(columns[i].name).int32(0).int16(0).int32(column.oid).int16(type == nullptr ? -1 : type->size_bytes);
    out.int32(column.modifier).int16(is_binary(formats, i) ? 1 : 0);
  }
  wire.send('T', out.bytes);
}

std::string verb_of(const std::string& statement) {
  const std::vector<sql::Token> tokens = sql::tokenize(statement);
  if (tokens.empty()) return "";
  auto first = tokens.begin();
  // After its common tables, a statement's verb is the first outside parentheses.
  for (int depth = 0; tokens[0].is("WITH") && first + 1 != tokens.end(); ++first) {
    depth += first->is("(") ? 1 : (first->is(")") ? -1 : 0);
    if (depth == 0 && (first->is("INSERT") || first->is("UPDATE") || first->is("DELETE") || first->is("MERGE") ||
                       first->is("SELECT") || first->is("FROM")))
      break;
  }
  std::string verb(first->text);
  if (tokens.size() > 1 && (first->is("CREATE") || first->is("DROP") || first->is("ALTER")) && !tokens[1].is("OR"))
    verb += " " + std::string(tokens[1].text);
  std::ranges::transform(verb, verb.begin(),
                         [](char c) { return c >= 'a' && c <= 'z' ? static_cast<char>(c - 32) : c; });
  return verb;
}

bool only_reads(const std::string& statement) {
  static const std::set<std::string> kVerbs = {"SELECT", "FROM",    "VALUES",    "TABLE", "(",
                                               "PIVOT",  "UNPIVOT", "SUMMARIZE", "SHOW",  "DESCRIBE",
                                               "DESC",   "EXPLAIN", "USE",       "SET",   "RESET"};
  return kVerbs.contains(verb_of(statement)) && !sql::Parser(statement).sees("SET TAG");
}

void Portal::start(Client& client, const std::string& statement) {
  answer = client.run(statement, bound.parameters);
  const std::vector<ResultColumn>& given = answer->rows().columns();
  if (!columns.empty() && columns.size() != given.size())
    fail(ErrorKind::Unsupported, "cached plan must not change result type: prepare the statement again");
  if (columns.empty()) columns = given;
  if (answer->has_rows()) return;
  tag = verb_of(statement);
  if (tag == "INSERT") tag += " 0";
  if (tag == "INSERT 0" || tag == "UPDATE" || tag == "DELETE" || tag == "MERGE" || tag == "COPY")
    tag += fmt::format(" {}", answer->rows().changed_rows());
}

bool Portal::fetch() {
  TextRows rows = answer ? answer->next_text(TextStyle::Plain, TextStyle::Json) : TextRows();
  if (rows.empty()) answer.reset();
  std::ranges::move(rows, std::back_inserter(held_));
  return !rows.empty();
}

void Portal::set_aside(std::int64_t limit_bytes) {
  try {
    std::int64_t bytes = 0;
    for (std::size_t counted = 0; fetch();) {
      for (; counted < held_.size(); ++counted) {
        for (const auto& cell : held_[counted]) bytes += 32 + (cell ? std::ssize(*cell) : 0);
      }
      if (bytes > limit_bytes)
        throw too_large("the unread part of a result, when another statement starts,", limit_bytes);
    }
  } catch (const Error&) {
    failure_ = std::current_exception();
    answer.reset();
    held_.clear();
  }
}

void Portal::send(Wire& wire, std::int64_t limit) {
  if (failure_) std::rethrow_exception(failure_);
  if (!tag.empty()) return wire.send('C', Writer().text(tag).bytes);
  std::vector<std::uint32_t> oids;
  oids.reserve(columns.size());
  for (const ResultColumn& column : columns) oids.push_back(sql::postgres_column(column.type).oid);
  std::int64_t count = 0;
  for (Writer out; !held_.empty() || fetch(); ++count, held_.pop_front()) {
    if (count == limit && limit > 0) return wire.send('s');
    out.bytes.clear();
    out.int16(std::ssize(oids));
    for (std::size_t i = 0; i < oids.size(); ++i) {
      auto& cell = held_.front()[i];
      if (cell) cell = to_wire(std::move(*cell), oids[i], is_binary(formats, i));
      out.value(cell);
    }
    wire.send('D', out.bytes);
  }
  wire.send('C', Writer().text(fmt::format("SELECT {}", count)).bytes);
}

}  // namespace tarn::server::postgres
