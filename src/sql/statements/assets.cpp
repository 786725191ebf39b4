// ALTER ASSET and PROFILE.
#include <algorithm>

#include "base/error.h"
#include "sql/assets/hudi_facts.h"
#include "sql/assets/profile.h"
#include "sql/assets/sight.h"
#include "sql/catalog.h"
#include "sql/statements/administration.h"
#include "sql/statements/derived.h"
#include "sql/statements/offerings.h"

namespace tarn::sql {
namespace {

using catalog::Asset;
using catalog::Object;

constexpr std::size_t kMaxTextBytes = 16 << 10;

// A table as queries name it, or in quotes an asset as the lists do.
Object parse_asset(const Request& request, Parser& parser) {
  if (!parser.at_end() && parser.peek()->kind == TokenKind::String) {
    const std::string text = parser.text("an asset");
    return text.find('.') == std::string::npos ? Object(current_database(request.context()), text)
                                               : catalog::object_named(text);
  }
  const TableReference typed = parser.table();
  if (const auto name = request.resolve(typed)) return {name->database, name->name};
  return find_governed(request, request.session.lake().realm, typed).object;
}

// What is in the lake is looked at afresh.
catalog::Facts open_asset(const Request& request, const Object& object) {
  catalog::Names& names = request.names();
  if (table::is_legal_name(object.database) && table::is_legal_name(object.name) && request.guard().sees(object)) {
    const table::TableName name = names.directory().resolve_in(object.database, object.name);
    if (names.is_taken(name)) names.catalog().assets().observe({assets::lake_facts(names, name)});
  }
  const auto list = names.catalog().assets().all();
  const Asset* asset = list->find(object);
  if (asset == nullptr || !assets::Sight(request.guard(), object, asset->facts).sees())
    fail(ErrorKind::NotFound, "there is no asset {}; another source's appear after HARVEST", object.text());
  return asset->facts;
}

void set(Asset& asset, const std::string& name, const std::string& value) {
  if (value.size() > kMaxTextBytes) fail(ErrorKind::Invalid, "{} has at most {} bytes", name, kMaxTextBytes);
  if (name == "owner") {
    asset.owner = trim(value);
  } else if (name == "description") {
    asset.description = value;
  } else if (name == "tags") {
    asset.tags = split_list(value);
  } else if (name == "stale_after") {
    asset.stale_after_ms = value.empty() ? Asset().stale_after_ms : (lower(value) == "never" ? 0 : interval_ms(value));
  } else {
    fail(ErrorKind::Invalid, "an asset has an owner, description, tags and stale_after, and no {}", name);
  }
}

Reply alter_asset(const Request& request, Parser& parser) {
  const Object object = parse_asset(request, parser);
  parser.expect("SET");
  const Properties given = parser.properties();
  parser.expect_end();
  request.refuse_in_transaction();
  assets::is_in_folder(open_asset(request, object)) ? request.guard().require_administrator()
                                                    : request.guard().require(Privilege::Alter, object);
  request.names().catalog().assets().edit(object, "described", request.author().user, [&](Asset& asset) {
    std::vector<std::string> names;
    for (const auto& [name, value] : given) set(asset, names.emplace_back(lower(name)), value);
    return join(names, ", ");
  });
  return done();
}

Reply profile(const Request& request, Parser& parser) {
  const Object object = parse_asset(request, parser);
  parser.expect_end();
  request.refuse_in_transaction();
  assets::profile(request, open_asset(request, object));
  return request.run(fmt::format("FROM tarn_asset_columns({})", quote_string(object.text())));
}

}  // namespace

Reply run_asset_statement(const Request& request, Parser& parser) {
  if (parser.accept("ALTER ASSET")) return alter_asset(request, parser);
  return parser.accept("PROFILE TABLE") || parser.accept("PROFILE") ? profile(request, parser) : nullptr;
}

}  // namespace tarn::sql
