// ALTER TABLE, ALTER VIEW and COMMENT ON.
#include <arrow/type.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "catalog/definitions.h"
#include "format/avro_schema.h"
#include "metastore/publish.h"
#include "slice/key_reader.h"
#include "sql/access/row_rules.h"
#include "sql/statements/drop.h"
#include "sql/statements/publishing.h"
#include "sql/statements/statements.h"
#include "sql/statements/table_write.h"
#include "sql/statements/type_syntax.h"
#include "table/review.h"
#include "table/write_rules.h"

namespace tarn::sql {
namespace {

using table::ColumnChange;
using table::TableName;
using Changes = std::vector<ColumnChange>;
using Kind = ColumnChange::Kind;

std::vector<catalog::Check> checks_on(const Request& request, const TableName& name) {
  return catalog::Definitions<catalog::Check>(request.names().catalog().store()).list({name.database, name.name});
}

// A check may name another table's column, as a foreign key does.
bool may_name_column(const catalog::Check& check, const catalog::Object& table, const std::string& column) {
  const std::vector<Token> tokens = tokenize(check.rule);
  const auto has = [&](const std::string& name) {
    return std::ranges::any_of(
        tokens, [&](const Token& token) { return token.is_name() && equals_ignoring_case(token.value(), name); });
  };
  const bool names_table = has(table.name) && (equals_ignoring_case(check.home, table.database) || has(table.database));
  return has(column) && (check.object == table || names_table);
}

// Rules and checks know a column by its name.
void refuse_orphaning_rules(const Request& request, const TableName& name, const Changes& changes) {
  const auto rules = request.names().catalog().access().rules();
  const catalog::Object table(name.database, name.name);
  for (const ColumnChange& change : changes) {
    if (change.kind != Kind::Rename && change.kind != Kind::Drop) continue;
    const auto reads_it = [&](const catalog::Rule& rule) {
      return rule.table == table && mentions_column(rule.expression, change.path[0]);
    };
    if (rules->names_column(table, change.path[0]) || std::ranges::any_of(rules->rules, reads_it))
      fail(ErrorKind::Invalid, "a grant, policy, mask or tag names the column {}; remove that first", change.path[0]);
    for (const catalog::Check& check : catalog::Definitions<catalog::Check>(request.names().catalog().store()).list()) {
      if (may_name_column(check, table, change.path[0]))
        fail(ErrorKind::Invalid, "the check {} names the column {}; drop that first", check.name, change.path[0]);
    }
  }
}

Reply change_columns(const Request& request, const TableName& name, const Changes& changes) {
  request.refuse_in_transaction();
  if (changes.empty()) return done();
  const auto table = request.open(name, Privilege::Alter);
  const auto snapshot = table->snapshot();
  table::check_writable(*snapshot);
  refuse_orphaning_rules(request, name, changes);
  std::vector<std::string> notices;
  if (table::SchemaChange(*snapshot, changes).starts_history()) {
    table->set_properties({{timeline::key::kSchemaOnRead, "true"}});
    notices.push_back(
        snapshot->config->has_orc_base()
            ? "Spark cannot follow this change in ORC files, and may misread the changed columns."
            : fmt::format("Spark now needs {}=true in its session, or it may misread the changed columns.",
                          timeline::key::kSchemaOnRead));
  }
  // Another column may come to have a name that it lists.
  const auto moves_name = [](const ColumnChange& change) {
    return change.kind == Kind::Rename || change.kind == Kind::Drop;
  };
  if (std::ranges::any_of(changes, moves_name))
    request.names().catalog().assets().forget_profile({name.database, name.name});
  write_table(request, name, [&](const WriteTarget& target) {
    return Filled{
        std::make_unique<table::Transaction>(target.table, table::TransactionOptions{.column_changes = changes})};
  });
  return done(std::move(notices));
}

std::optional<std::string> parse_position(Parser& parser) {
  if (parser.accept("FIRST")) return "";
  return parser.accept("AFTER") ? std::optional(parser.name("a column")) : std::nullopt;
}

// A list of columns, in parentheses or not.
template <class ParseOne>
Changes parse_columns(Parser& parser, const timeline::Snapshot& snapshot, bool adds, const ParseOne& parse_one) {
  if (!parser.accept("COLUMNS")) parser.accept("COLUMN");
  const bool is_lenient = parser.accept(adds ? "IF NOT EXISTS" : "IF EXISTS");
  const bool is_enclosed = parser.accept("(");
  Changes changes;
  do {
    ColumnChange change = parse_one(parser.dotted_name("a column"));
    if (!is_lenient || table::has_column(*snapshot.schema, change.path) != adds) changes.push_back(std::move(change));
  } while (parser.accept(","));
  if (is_enclosed) parser.expect(")");
  return changes;
}

ColumnChange parse_addition(Parser& parser, std::vector<std::string> path) {
  const auto field = parse_attributes(parser, arrow::field("", parse_type(parser)));
  if (!field->nullable() || parser.sees("DEFAULT")) {
    fail(ErrorKind::Unsupported, "{} is null in the rows that are stored, so it cannot be NOT NULL or have a DEFAULT",
         join(path, "."));
  }
  return {Kind::Add, std::move(path), field->type(), format::avro::comment_of(*field), parse_position(parser)};
}

Changes parse_alteration(Parser& parser, bool may_rename) {
  parser.accept("COLUMN");
  const std::vector<std::string> path = parser.dotted_name("a column");
  Changes changes;
  std::optional<std::string> new_name;
  const auto clauses = {"TYPE", "COMMENT", "DROP NOT", "FIRST", "AFTER", "SET"};
  // Hive's form repeats the name, which may itself be one of those words.
  const bool repeats_name = !parser.at_end() && equals_ignoring_case(parser.peek()->value(), path.back());
  if (may_rename &&
      (repeats_name || std::ranges::none_of(clauses, [&](const char* words) { return parser.sees(words); }))) {
    new_name = parser.name("the column's new name");
    changes.push_back({Kind::Widen, path, parse_type(parser)});
  }
  while (changes.empty() || !parser.at_end()) {
    if (parser.accept("TYPE") || parser.accept("SET DATA TYPE")) {
      changes.push_back({Kind::Widen, path, parse_type(parser)});
    } else if (parser.accept("COMMENT")) {
      changes.push_back({Kind::Comment, path, nullptr, parser.text("a comment in quotes")});
    } else if (parser.accept("DROP NOT NULL")) {
      changes.push_back({Kind::AllowNulls, path});
    } else if (const auto after = parse_position(parser)) {
      changes.push_back({.kind = Kind::Move, .path = path, .after = after});
    } else {
      parser.unexpected("TYPE, COMMENT, DROP NOT NULL, FIRST or AFTER");
    }
  }
  if (new_name && !equals_ignoring_case(*new_name, path.back()))
    changes.push_back({Kind::Rename, path, nullptr, *new_name});
  return changes;
}

Changes parse_changes(Parser& parser, const timeline::Snapshot& snapshot) {
  if (parser.accept("ADD"))
    return parse_columns(parser, snapshot, true, [&](auto path) { return parse_addition(parser, std::move(path)); });
  if (parser.accept("DROP"))
    return parse_columns(parser, snapshot, false, [](auto path) { return ColumnChange{Kind::Drop, std::move(path)}; });
  if (parser.accept("ALTER")) return parse_alteration(parser, false);
  if (parser.accept("CHANGE")) return parse_alteration(parser, true);
  if (!parser.accept("RENAME")) parser.unexpected("ADD, DROP, RENAME, ALTER, CHANGE or SET TBLPROPERTIES");
  parser.accept("COLUMN");
  const std::vector<std::string> path = parser.dotted_name("a column");
  parser.expect("TO");
  return {{Kind::Rename, path, nullptr, parser.name("the column's new name")}};
}

Reply rename(const Request& request, Parser& parser, const TableName& from) {
  TableReference typed = parser.table();
  parser.expect_end();
  request.refuse_in_transaction();
  const TableName to =
      request.names().directory().resolve_in(typed.database.empty() ? from.database : typed.database, typed.name);
  // In another database, other grants would apply.
  for (const Privilege privilege : {Privilege::Alter, Privilege::Drop, Privilege::Select})
    request.authorize(from, privilege);
  request.guard().require(Privilege::Create, {to.database});
  request.names().require_free(to);
  std::vector<std::string> notices;
  withdraw(request, from, notices);
  request.names().rename(from, to);
  if (const auto table = request.names().directory().find(to)) metastore::publish_or_tell(*table, notices);
  return done(std::move(notices));
}

Reply drop_partitions(const Request& request, Parser& parser, const TableName& name) {
  std::vector<PartitionSpec> specs = {parser.partition_spec()};
  while (parser.accept(", PARTITION")) specs.push_back(parser.partition_spec());
  parser.accept("PURGE");
  parser.expect_end();
  return empty_partitions(request, name, specs);
}

Reply unset_properties(const Request& request, Parser& parser, const TableName& name) {
  const bool may_be_missing = parser.accept("IF EXISTS");
  const auto table = request.open(name, Privilege::Alter);
  std::vector<std::string> names;
  parser.expect("(");
  do {
    names.push_back(parser.text("a property's name in quotes"));
    if (!may_be_missing && !table->snapshot()->config->properties.contains(names.back()))
      fail(ErrorKind::Invalid, "{} is not set", names.back());
  } while (parser.accept(","));
  parser.expect(")");
  parser.expect_end();
  request.refuse_in_transaction();
  if (std::ranges::count(names, table::kChecksSetting) > 0 &&
      std::ranges::any_of(checks_on(request, name), &catalog::Check::is_blocking))
    fail(ErrorKind::Invalid, "{} goes with the last blocking check; use DROP CHECK", table::kChecksSetting);
  table->unset_properties(names);
  if (std::ranges::count(names, timeline::key::kWriters) == 0) return done();
  return done({"The table is handed back: tarn only reads it, and Hudi's writers run by their own settings."});
}

std::string parse_comment(Parser& parser) {
  parser.expect("IS");
  std::string comment = parser.accept("NULL") ? "" : parser.text("a comment in quotes, or NULL");
  parser.expect_end();
  return comment;
}

// Of `a.b.c`, the table is `a.b` if there is one, and else `a`.
Reply comment_on_column(const Request& request, Parser& parser) {
  const std::vector<std::string> parts = parser.dotted_name("a table's column");
  if (parts.size() < 2) parser.unexpected("a dot and the table's column");
  auto name = parts.size() > 2 ? request.resolve({"", parts[0], parts[1]}) : std::nullopt;
  const bool has_database = name && request.names().has_table(*name);
  if (parts.size() > 2 && !name) return nullptr;
  if (!has_database) name = request.resolve({.name = parts[0]});
  if (!name) return nullptr;
  return change_columns(
      request, *name,
      {{Kind::Comment, {parts.begin() + (has_database ? 2 : 1), parts.end()}, nullptr, parse_comment(parser)}});
}

}  // namespace

Reply run_alter(const Request& request, Parser& parser) {
  if (!parser.accept("TABLE") && !parser.accept("VIEW")) return nullptr;
  const bool may_be_missing = parser.accept("IF EXISTS");
  const TableReference typed = parser.table();
  const auto name = request.resolve(typed);
  if (!name) return nullptr;
  if (may_be_missing && !request.names().is_taken(*name)) return done();
  if (parser.accept("RENAME TO")) {
    if (typed.name.find('/') != std::string::npos) fail(ErrorKind::Invalid, "RENAME TO takes a name, not a path");
    return rename(request, parser, *name);
  }
  if (parser.accept("DROP PARTITION") || parser.accept("DROP IF EXISTS PARTITION"))
    return drop_partitions(request, parser, *name);
  if (parser.sees("ADD PARTITION (") || parser.sees("ADD IF NOT EXISTS PARTITION (")) {
    request.open(*name, Privilege::Alter);
    return done({"A partition appears with its first rows, so tarn ignores this statement."});
  }
  if (parser.accept("UNSET TBLPROPERTIES")) return unset_properties(request, parser, *name);
  if (parser.accept("SET TBLPROPERTIES") || parser.accept("SET SERDEPROPERTIES")) {
    const Properties properties = parser.properties();
    parser.expect_end();
    request.refuse_in_transaction();
    authorize_publishing(request, properties);
    const auto table = request.open(*name, Privilege::Alter);
    std::vector<std::string> notices = table->set_properties(properties);
    metastore::publish_or_tell(*table, notices);
    return done(std::move(notices));
  }
  const Changes changes = parse_changes(parser, *request.open(*name, Privilege::Alter)->snapshot());
  parser.expect_end();
  return change_columns(request, *name, changes);
}

Reply run_comment(const Request& request, Parser& parser) {
  catalog::Names& names = request.names();
  if (parser.accept("ON COLUMN")) return comment_on_column(request, parser);
  if (parser.accept("ON DATABASE") || parser.accept("ON SCHEMA")) {
    const std::string database = names.database(parser.name("a database"));
    request.refuse_in_transaction();
    request.guard().require(Privilege::Alter, {database});
    names.catalog().set_database_comment(database, parse_comment(parser));
    return done();
  }
  if (!parser.accept("ON TABLE") && !parser.accept("ON VIEW")) return nullptr;
  const auto name = request.resolve(parser.table());
  if (!name) return nullptr;
  const std::string comment = parse_comment(parser);
  request.refuse_in_transaction();
  if (auto view = names.has_table(*name) ? std::nullopt : names.catalog().find_view(name->database, name->name)) {
    request.authorize(*name, Privilege::Alter);
    view->comment = comment;
    names.catalog().add_view(*view, true);
  } else {
    request.open(*name, Privilege::Alter)->set_properties({{timeline::key::kComment, comment}});
  }
  return done();
}

}  // namespace tarn::sql
