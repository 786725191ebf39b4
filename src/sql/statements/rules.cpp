// Row policies, masks and tags.
#include <duckdb/planner/expression.hpp>

#include "base/error.h"
#include "sql/lake_context.h"
#include "sql/statements/administration.h"

namespace tarn::sql {
namespace {

using catalog::Rule;

std::vector<std::string> parse_names(Parser& parser) {
  std::vector<std::string> names;
  do {
    names.push_back(lower(parser.name("a user or role")));
  } while (parser.accept(","));
  return names;
}

std::string parse_expression(Parser& parser) {
  parser.expect("USING (");
  const std::vector<Token> tokens = parser.until_closed();
  if (tokens.empty()) parser.unexpected("an expression");
  parser.expect(")");
  return {tokens.front().text.begin(), tokens.back().text.end()};
}

Governed parse_table(const Request& request, Parser& parser) {
  parser.accept("TABLE");
  const Governed table = find_governed(request, request.session.lake().realm, parser.table());
  if (table.is_view) table.column("");
  return table;
}

bool accept_tag(Parser& parser, Rule::Kind kind) {
  const Token* next = parser.peek(1);
  return kind == Rule::Kind::Mask && next != nullptr && next->kind != TokenKind::Symbol && parser.accept("TAG");
}

// A mask on a tag meets columns of any type, and gives null for those that it does not fit.
void check_expression(const Request& request, const Rule& rule, const Columns& columns) {
  const auto neutral = Guard::connect_beside(request.context());
  if (rule.table.database.empty()) {
    using Type = duckdb::LogicalType;
    for (const Type& type : {Type(Type::BIGINT), Type(Type::TIMESTAMP)}) {
      try {
        bind_rule(*neutral->context, rule.expression, {{"value"}, {type}});
        return;
      } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the last try reports.
      }
    }
    bind_rule(*neutral->context, rule.expression, {{"value"}, {Type::VARCHAR}});
    return;
  }
  const duckdb::LogicalType type = bind_rule(*neutral->context, rule.expression, columns)->return_type;
  if (rule.kind == Rule::Kind::Policy && type != duckdb::LogicalType::BOOLEAN)
    fail(ErrorKind::Invalid, "a policy must be true or false for a row, and this gives {}", type.ToString());
}

Reply create_rule(const Request& request, Parser& parser, Rule::Kind kind, bool replaces) {
  begin_administration(request);
  const bool may_exist = parser.accept("IF NOT EXISTS");
  Rule rule{.kind = kind, .name = lower(parser.name("a name"))};
  parser.expect("ON");
  Governed table;
  if (accept_tag(parser, kind)) {
    rule.field = lower(parser.atom("a tag"));
  } else {
    table = parse_table(request, parser);
    rule.table = table.object;
    if (kind == Rule::Kind::Mask) {
      parser.expect("(");
      rule.field = table.column(parser.name("a column"));
      parser.expect(")");
    }
  }
  if (!parser.accept("FOR ALL")) parser.accept("FOR SELECT");
  rule.subjects = parser.accept("TO") ? parse_names(parser) : std::vector<std::string>{catalog::kPublic};
  if (parser.accept("EXCEPT")) rule.exempt = parse_names(parser);
  rule.expression = parse_expression(parser);
  parser.expect_end();
  check_expression(request, rule, table.columns);
  if (!request.names().catalog().access().add_rule(rule, replaces) && !may_exist)
    fail(ErrorKind::Invalid, "{} exists already; use CREATE OR REPLACE", rule.name);
  return done();
}

Reply drop_rule(const Request& request, Parser& parser, Rule::Kind kind) {
  begin_administration(request);
  const bool may_be_missing = parser.accept("IF EXISTS");
  const std::string name = lower(parser.name("a name"));
  catalog::AccessStore& access = request.names().catalog().access();
  std::optional<catalog::Object> table;
  if (parser.accept("ON")) {
    const bool is_by_tag = accept_tag(parser, kind);
    if (is_by_tag) parser.atom("a tag");
    table = is_by_tag ? catalog::Object() : parse_table(request, parser).object;
    if (parser.sees("(")) parser.names_in_parentheses();
  }
  parser.expect_end();
  std::vector<Rule> found = access.rules()->rules;
  std::erase_if(found, [&](const Rule& rule) {
    return rule.kind != kind || rule.name != name || rule.table != table.value_or(rule.table);
  });
  if (found.size() > 1) fail(ErrorKind::Invalid, "several tables have a {}; add ON and the table", name);
  if (found.empty() && !may_be_missing)
    fail(ErrorKind::NotFound, "there is no {} {}", kind == Rule::Kind::Mask ? "mask" : "policy", name);
  if (!found.empty()) access.drop_rule(kind, found[0].table, name);
  return done();
}

Reply set_tag(const Request& request, Parser& parser, bool is_set) {
  begin_administration(request);
  const std::string tag = lower(parser.atom("a tag"));
  parser.expect("ON");
  const Governed table = parse_table(request, parser);
  std::vector<std::string> columns = parser.names_in_parentheses();
  parser.expect_end();
  // One that has gone from the table can still lose its tag.
  for (std::string& column : columns) column = is_set ? table.column(column) : lower(column);
  for (const std::string& column : columns)
    request.names().catalog().access().set_tag({table.object, column, tag}, is_set);
  return done();
}

}  // namespace

Reply run_rule_statement(const Request& request, Parser& parser) {
  for (const auto& [word, kind] : {std::pair("POLICY", Rule::Kind::Policy), {"MASK", Rule::Kind::Mask}}) {
    if (parser.accept(fmt::format("CREATE {}", word))) return create_rule(request, parser, kind, false);
    if (parser.accept(fmt::format("CREATE OR REPLACE {}", word))) return create_rule(request, parser, kind, true);
    if (parser.accept(fmt::format("DROP {}", word))) return drop_rule(request, parser, kind);
  }
  if (parser.sees("SET TAG") && parser.peek(3) != nullptr && parser.peek(3)->is("ON") && parser.accept("SET TAG"))
    return set_tag(request, parser, true);
  return parser.accept("UNSET TAG") ? set_tag(request, parser, false) : nullptr;
}

}  // namespace tarn::sql
