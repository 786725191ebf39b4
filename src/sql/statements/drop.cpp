// DROP and TRUNCATE.
#include "sql/statements/drop.h"

#include <arrow/record_batch.h>

#include "base/error.h"
#include "sql/statements/file_table.h"
#include "sql/statements/partitions.h"
#include "sql/statements/publishing.h"
#include "sql/statements/statements.h"
#include "sql/statements/table_write.h"

namespace tarn::sql {
namespace {

Reply drop_database(const Request& request, Parser& parser) {
  const bool may_be_missing = parser.accept("IF EXISTS");
  const std::string name = parser.name("a database");
  if (parser.sees(".")) return nullptr;
  const bool with_contents = !parser.accept("RESTRICT") && parser.accept("CASCADE");
  parser.expect_end();
  request.refuse_in_transaction();
  if (request.names().find_database(name)) request.guard().require(Privilege::Drop, {name});
  if (!may_be_missing || request.names().find_database(name)) request.names().drop_database(name, with_contents);
  return done();
}

Reply drop_object(const Request& request, Parser& parser, bool is_view) {
  const bool may_be_missing = parser.accept("IF EXISTS");
  const TableReference typed = parser.table();
  const auto name = request.resolve(typed);
  if (!name) return nullptr;
  const bool purges = parser.accept("PURGE");
  parser.expect_end();
  request.refuse_in_transaction();
  if (typed.name.find('/') != std::string::npos) fail(ErrorKind::Invalid, "DROP takes a name, not a path");

  catalog::Names& names = request.names();
  if (!names.is_taken(*name)) {
    if (may_be_missing) return done();
    fail(ErrorKind::NotFound, "there is no {} {}.{}", is_view ? "view" : "table", name->database, name->name);
  }
  request.guard().require(Privilege::Drop, {name->database, name->name});
  if (const auto view = names.catalog().find_view(name->database, name->name); view && is_file_table(*view))
    is_view = true;
  if (names.has_table(*name) == is_view)
    fail(ErrorKind::Invalid, "{} is a {}: use DROP {}", name->name, is_view ? "table" : "view",
         is_view ? "TABLE" : "VIEW");
  if (is_view) {
    names.catalog().remove(name->database, name->name);
    return done();
  }
  std::vector<std::string> notices;
  withdraw(request, *name, notices);
  names.drop_table(*name);
  if (name->is_attached)
    notices.push_back(
        fmt::format("{}Its files stay in {}.", purges ? "PURGE is ignored for an attached table. " : "", name->path));
  return done(std::move(notices));
}

}  // namespace

Reply empty_partitions(const Request& request, const table::TableName& name, const std::vector<PartitionSpec>& specs) {
  request.authorize(name, Privilege::Delete);
  return report(write_table(request, name, [&](const WriteTarget& target) {
    table::TransactionOptions options{.read = target.snapshot, .turn = target.turn, .skips_empty = true};
    for (const PartitionSpec& spec : specs) {
      std::ranges::move(matching_partitions(*target.snapshot, partition_values(*target.snapshot, spec, true)),
                        std::back_inserter(options.replaced_partitions));
    }
    Filled filled{std::make_unique<table::Transaction>(target.table, std::move(options))};
    filled.transaction->add({specs.empty() ? Operation::OverwriteTable : Operation::Overwrite,
                             unwrap(arrow::RecordBatch::MakeEmpty(filled.transaction->schema()))});
    return filled;
  }));
}

Reply run_truncate(const Request& request, Parser& parser) {
  parser.accept("TABLE");
  const auto name = request.resolve(parser.table());
  if (!name) return nullptr;
  std::vector<PartitionSpec> specs;
  if (parser.accept("PARTITION")) specs.push_back(parser.partition_spec());
  parser.expect_end();
  return empty_partitions(request, *name, specs);
}

Reply run_drop(const Request& request, Parser& parser) {
  if (parser.accept("DATABASE") || parser.accept("SCHEMA")) return drop_database(request, parser);
  if (parser.accept("TABLE")) return drop_object(request, parser, false);
  return parser.accept("VIEW") ? drop_object(request, parser, true) : nullptr;
}

}  // namespace tarn::sql
