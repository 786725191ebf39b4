// The lake's SQLite catalog.
#include "catalog/catalog.h"

#include <filesystem>
#include <fstream>

#include "scratch.h"

namespace tarn::test {
namespace {

using testing::ElementsAre;

std::string catalog_path(const Scratch& scratch) { return scratch.path() + "/.tarn/catalog.db"; }

TEST(Catalog, ReadingCreatesNothing) {
  const Scratch scratch;
  catalog::Catalog catalog(scratch.path());
  EXPECT_FALSE(catalog.find_view("default", "v"));
  catalog.remove("default", "v");
  EXPECT_FALSE(std::filesystem::exists(scratch.path() + "/.tarn"));
}

// Written out here, so that a change to the product's own script cannot pass for the same format.
TEST(Catalog, Format1Opens) {
  const Scratch scratch;
  catalog::Store(catalog::Home::of(scratch.path()), "catalog", {R"(
    CREATE TABLE objects (database TEXT COLLATE NOCASE, name TEXT COLLATE NOCASE, kind TEXT, definition TEXT, home TEXT,
                          columns TEXT, comment TEXT, outputs TEXT, PRIMARY KEY (database, name));
    CREATE TABLE databases (name TEXT COLLATE NOCASE PRIMARY KEY, comment TEXT);
    CREATE TABLE consumers (path TEXT, name TEXT, position TEXT, PRIMARY KEY (path, name));
    INSERT INTO objects VALUES ('shop', 'trips', 'table', '/data/trips', '', '[]', '', '[]'),
                               ('shop', 'daily', 'view', 'SELECT 1', 'default', '["n"]', 'By day', '[]');
    INSERT INTO consumers VALUES ('shop/orders', 'warehouse', '20260301020000123');)"})
      .write("INSERT INTO databases VALUES ('shop', 'Sales')", {});
  catalog::Catalog catalog(scratch.path());
  EXPECT_EQ(catalog.find_attached("SHOP", "Trips").value_or(table::TableName()).path, "/data/trips");
  const catalog::View view = catalog.find_view("shop", "daily").value_or(catalog::View());
  EXPECT_THAT((Lines{view.query, view.home, view.comment}), ElementsAre("SELECT 1", "default", "By day"));
  EXPECT_THAT(view.columns, ElementsAre("n"));
  EXPECT_EQ(catalog.database_comment("shop"), "Sales");
  EXPECT_EQ(catalog.position(scratch.path() + "/shop/orders", "warehouse"), "20260301020000123");
}

TEST(Catalog, AMigrationKeepsTheRowsOrFailsWhole) {
  const Scratch scratch;
  const char* first = "CREATE TABLE a (x TEXT)";
  catalog::Store(catalog::Home::of(scratch.path()), "catalog", {first}).write("INSERT INTO a VALUES (?)", {"kept"});
  expect_error(ErrorKind::Corrupt, "catalog.db", [&] {
    catalog::Store(catalog::Home::of(scratch.path()), "catalog", {first, "DROP TABLE a; nonsense"})
        .read("SELECT 1", {});
  });
  catalog::Store second(catalog::Home::of(scratch.path()), "catalog",
                        {first, "ALTER TABLE a ADD y TEXT DEFAULT 'new'"});
  EXPECT_THAT(second.read("SELECT * FROM a", {}), ElementsAre(ElementsAre("kept", "new")));
  expect_error(ErrorKind::Unsupported, "newer tarn",
               [&] { catalog::Store(catalog::Home::of(scratch.path()), "catalog", {first}).read("SELECT 1", {}); });
}

TEST(Catalog, ADamagedFileIsNamed) {
  const Scratch scratch;
  catalog::Catalog(scratch.path()).set_database_comment("shop", "Sales");
  garble(catalog_path(scratch), 0);
  expect_error(ErrorKind::Corrupt, "catalog.db is damaged",
               [&] { catalog::Catalog(scratch.path()).view_names("shop"); });
}

}  // namespace
}  // namespace tarn::test
