// CREATE and DROP ENDPOINT.
#include <arrow/type.h>

#include <algorithm>

#include "base/error.h"
#include "catalog/activity.h"
#include "catalog/crypto.h"
#include "sql/arrow_import.h"
#include "sql/catalog.h"
#include "sql/offerings/endpoint_query.h"
#include "sql/statements/administration.h"
#include "sql/statements/offerings.h"
#include "sql/statements/type_syntax.h"
#include "sql/views/meaning.h"

namespace tarn::sql {
namespace {

using catalog::Endpoint;
using catalog::EndpointVersion;
using catalog::Field;

constexpr std::int64_t kCacheSeconds = 300;
constexpr std::int64_t kMaxCacheSeconds = 86'400;
constexpr std::size_t kMaxVersions = 100;

catalog::Definitions<Endpoint> endpoints_of(const Request& request) {
  return catalog::Definitions<Endpoint>(request.names().catalog().store());
}

// It is to be part of a URL as it is.
std::string parse_plain_name(Parser& parser, const char* what) {
  std::string name = lower(parser.name(what));
  if (name.empty() || name.size() > 64 ||
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_-") != std::string::npos)
    fail(ErrorKind::Invalid, "{} has 1 to 64 Latin letters, digits, hyphens and underscores", what);
  return name;
}

Field parse_parameter(const Request& request, Parser& parser) {
  Field parameter{parse_plain_name(parser, "a parameter's name")};
  if (std::ranges::count(kPagingParameters, parameter.name) > 0)
    fail(ErrorKind::Invalid, "every endpoint has the parameter {} already; choose another name", parameter.name);
  parameter.type = ArrowTypes(request.context(), {arrow::field("x", parse_type(parser))}).types()[0].ToString();
  parameter.is_required = !parser.accept("DEFAULT");
  parameter.is_null = !parameter.is_required && parser.accept("NULL");
  if (!parameter.is_required && !parameter.is_null) {
    parameter.fallback = parser.atom("a constant");
    check_argument(request.session, parameter, parameter.fallback);
  }
  return parameter;
}

std::int64_t number_in(const std::string& name, std::string_view text, std::int64_t least, std::int64_t most) {
  const std::int64_t number = parse_integer(trim(text)).value_or(-1);
  if (number < least || number > most) fail(ErrorKind::Invalid, "{} takes a number from {} to {}", name, least, most);
  return number;
}

void set_option(const std::string& name, const std::string& value, EndpointVersion& made) {
  static const std::map<std::string, std::int64_t> kSpans = {{"second", 1}, {"minute", 60}, {"hour", 3600}};
  if (name == "cache_seconds") {
    made.cache_seconds = number_in(name, value, 0, kMaxCacheSeconds);
  } else if (name == "page_rows") {
    made.page_rows = number_in(name, value, 1, kMaxPageRows);
  } else if (name == "rate") {
    const std::vector<std::string> parts = split(lower(value) + "/second", '/');
    const auto span = kSpans.find(std::string(trim(parts[1])));
    if (span == kSpans.end()) fail(ErrorKind::Invalid, "write a rate as '10/second', '10/minute' or '10/hour'");
    made.rate = number_in(name, parts[0], 1, 1'000'000'000);
    made.rate_seconds = span->second;
  } else {
    fail(ErrorKind::Invalid, "an endpoint has the options cache_seconds, page_rows and rate, and no {}", name);
  }
}

// Callers borrow the right to read, so no value of theirs may choose what is read.
void refuse_chosen_tables(const std::string& query) {
  const std::vector<Token> tokens = tokenize(query);
  for (std::size_t i = 0; i + 3 < tokens.size(); ++i) {
    const std::string name = tokens[i].is_name() ? lower(tokens[i].value()) : "";
    const bool names_table =
        name == "query" || name == "query_table" || name.starts_with("hudi_") || name.starts_with("tarn_");
    const bool is_fixed = tokens[i + 2].is(")") ||
                          (tokens[i + 2].kind == TokenKind::String && (tokens[i + 3].is(",") || tokens[i + 3].is(")")));
    if (names_table && tokens[i + 1].is("(") && !is_fixed)
      fail(ErrorKind::Invalid, "in an endpoint, the first argument of {}() must be a string in quotes", name);
  }
}

// Returns why a commit would not tell that its answers have changed.
std::string bind(const Request& request, EndpointVersion& made) {
  refuse_chosen_tables(made.query);
  const std::string query = query_without_arguments(made);
  const auto parsed = request.parse(query);
  if (parsed.size() != 1 || parsed[0]->type != duckdb::StatementType::SELECT_STATEMENT)
    fail(ErrorKind::Invalid, "an endpoint is one SELECT");
  const SideSession side(request.session.lake().connect(request.author()), made.home, made.zone, request.progress);
  const views::Meaning meaning(side, {.query = query, .home = made.home, .zone = made.zone});
  std::ranges::copy_if(meaning.trace.sources, std::back_inserter(made.sources), catalog::is_in_lake);
  const Reply shape = side.request().run(fmt::format("FROM ({}\n) LIMIT 0", query));
  for (const ResultColumn& column : shape->columns()) made.columns.push_back({column.name, column.type});
  return meaning.doubt;
}

Reply create_endpoint(const Request& request, Parser& parser, bool replaces) {
  begin_administration(request);
  const bool may_exist = parser.accept("IF NOT EXISTS");
  const std::string name = parse_plain_name(parser, "an endpoint's name");
  EndpointVersion made{.id = catalog::random_text(8),
                       .home = current_database(request.context()),
                       .zone = request.session.time_zone(),
                       .cache_seconds = -1,
                       .created_ms = request.now_ms()};
  for (const bool has_list = parser.accept("("); has_list && !parser.accept(")");) {
    if (!made.parameters.empty()) parser.expect(",");
    const Field parameter = parse_parameter(request, parser);
    if (std::ranges::count(made.parameters, parameter.name, &Field::name) > 0)
      fail(ErrorKind::Invalid, "the parameter {} is given twice", parameter.name);
    made.parameters.push_back(parameter);
  }
  while (!parser.accept("AS")) {
    if (parser.accept("COMMENT")) {
      made.comment = parser.text("a comment in quotes");
      continue;
    }
    if (!parser.accept("WITH")) parser.unexpected("COMMENT, WITH or AS");
    for (const auto& [option, value] : parser.properties()) set_option(lower(option), value, made);
  }
  made.query = parser.rest("a query");
  std::vector<std::string> notices;
  const std::string doubt = bind(request, made);
  if (made.cache_seconds < 0) {
    made.cache_seconds = doubt.empty() ? kCacheSeconds : 0;
    if (!doubt.empty())
      notices.push_back(fmt::format("It is not cached, since {}. To cache it by time, set cache_seconds.", doubt));
  }
  request.names().catalog().store().atomically([&] {
    Endpoint endpoint = endpoints_of(request).find({}, name).value_or(Endpoint{name});
    if (!endpoint.versions.empty() && may_exist) return notices.clear();
    if (!endpoint.versions.empty() && !replaces)
      fail(ErrorKind::Invalid, "there is an endpoint {} already; CREATE OR REPLACE adds a version", name);
    if (endpoint.versions.size() >= kMaxVersions)
      fail(ErrorKind::Invalid, "{} has {} versions; drop one with DROP ENDPOINT ... VERSION", name, kMaxVersions);
    made.number = ++endpoint.last_number;
    endpoint.versions.push_back(made);
    endpoints_of(request).put(endpoint);
    notices.push_back(
        fmt::format("It is served at /v1/endpoints/{0}, and for good at /v1/endpoints/{0}/v{1}.", name, made.number));
  });
  return done(std::move(notices));
}

Reply drop_endpoint(const Request& request, Parser& parser) {
  begin_administration(request);
  const bool may_be_missing = parser.accept("IF EXISTS");
  const std::string name = lower(parser.name("an endpoint"));
  const auto number = parser.accept("VERSION") ? std::optional(parser.number("a version")) : std::nullopt;
  parser.expect_end();
  catalog::Catalog& catalog = request.names().catalog();
  catalog.store().atomically([&] {
    Endpoint endpoint = endpoints_of(request).find({}, name).value_or(Endpoint());
    const auto is_dropped = [&](const EndpointVersion& version) { return !number || version.number == *number; };
    if (std::erase_if(endpoint.versions, is_dropped) == 0 && !may_be_missing)
      fail(ErrorKind::NotFound, "there is no endpoint {}{}", name, number ? " of that version" : "");
    if (!endpoint.versions.empty()) return endpoints_of(request).put(endpoint);
    endpoints_of(request).remove({}, name);
    catalog::forget_uses(catalog.store(), name);
    catalog.access().revoke_from_all(Privilege::Execute, name);
  });
  return done();
}

}  // namespace

Reply run_endpoint_statement(const Request& request, Parser& parser) {
  if (parser.accept("CREATE ENDPOINT")) return create_endpoint(request, parser, false);
  if (parser.accept("CREATE OR REPLACE ENDPOINT")) return create_endpoint(request, parser, true);
  return parser.accept("DROP ENDPOINT") ? drop_endpoint(request, parser) : nullptr;
}

}  // namespace tarn::sql
