#include "sql/postgres/definitions.h"

#include <fmt/format.h>

#include "base/text.h"
#include "sql/postgres/types.h"

namespace tarn::sql {
namespace {

// Columns that are the same in every row: each of `names` is `value`.
std::string all(const char* value, const char* names) {
  std::string list;
  for (const std::string& name : split(names, ' ')) list += fmt::format(", {} AS {}", value, name);
  return list;
}

// For what a lake has none of.
std::string empty(const char* numbers, const char* texts, const char* flags = "") {
  return "SELECT 0 AS oid" + all("0", numbers) + all("''", texts) + (*flags == '\0' ? "" : all("false", flags)) +
         " WHERE false";
}

std::string type_view() {
  std::vector<std::string> rows;
  for (const PostgresType& type : postgres_types()) {
    rows.push_back(fmt::format("({}, '{}', {}, '{}', 0, {}, '{}in')", type.oid, type.name, type.size_bytes,
                               type.category, type.array_oid, type.name));
    rows.push_back(fmt::format("({}, '_{}', -1, 'A', {}, 0, 'array_in')", type.array_oid, type.name, type.oid));
  }
  return "SELECT *, 11 AS typnamespace, 10 AS typowner, 'b' AS typtype, ',' AS typdelim, -1 AS typtypmod, "
         "true AS typisdefined, NULL::VARCHAR AS typdefault, typinput AS typreceive, 'p' AS typstorage" +
         all("0", "typrelid typbasetype typndims typcollation") + all("false", "typnotnull typbyval") +
         fmt::format(" FROM (VALUES {}) AS types(oid, typname, typlen, typcategory, typelem, typarray, typinput)",
                     join(rows, ", "));
}

// `gives` makes the result for one type, or for an array of it.
std::string by_type(const char* subject, std::string (*gives)(const PostgresType&, bool is_array)) {
  std::string cases;
  for (const PostgresType& type : postgres_types()) cases += gives(type, false) + gives(type, true);
  return fmt::format("CASE {} {} END", subject, cases);
}

std::string type_name_case(const PostgresType& type, bool is_array) {
  const char* modifier =
      "CASE WHEN arg2 >= 4 THEN '(' || ((arg2 - 4) >> 16) || ',' || ((arg2 - 4) & 65535) || ')' ELSE '' END";
  return fmt::format(" WHEN {} THEN '{}' || {} || '{}'", is_array ? type.array_oid : type.oid, type.sql_name,
                     type.oid == oid::kNumeric ? modifier : "''", is_array ? "[]" : "");
}

std::string type_oid_case(const PostgresType& type, bool is_array) {
  return fmt::format(" WHEN '{0}{2}' THEN {3} WHEN '{1}{2}' THEN {3}", type.name, type.sql_name, is_array ? "[]" : "",
                     is_array ? type.array_oid : type.oid);
}

}  // namespace

// A database is a schema, and a table's key is a primary key with its index. Numbers are hashes of names.
const std::map<std::string, std::string>& postgres_views() {
  static const std::map<std::string, std::string> views = {
      {"pg_namespace",
       "SELECT pg_oid(database) AS oid, database AS nspname, 10 AS nspowner, NULL::VARCHAR[] AS nspacl FROM "
       "tarn_databases() "
       "UNION ALL SELECT 11, 'pg_catalog', 10, NULL"},
      {"pg_tarn_columns", "SELECT pg_oid(database || '.' || table_name) AS c_table, * FROM tarn_columns()"},
      {"pg_tarn_keys",
       "SELECT c_table AS k_table, pg_oid('key ' || c_table) AS k_oid, database AS k_database, table_name AS k_name, "
       "list(position::SMALLINT ORDER BY key_position) AS k_positions, "
       "list(quote_ident(column_name) ORDER BY key_position) AS k_names "
       "FROM pg_tarn_columns WHERE key_position IS NOT NULL GROUP BY c_table, database, table_name"},
      {"pg_class",
       "SELECT *, 10 AS relowner, 'p' AS relpersistence, 'd' AS relreplident, -1::FLOAT AS reltuples, relkind = 'r' AS "
       "relhasindex, "
       "CASE relkind WHEN 'r' THEN 2 WHEN 'i' THEN 403 ELSE 0 END AS relam, NULL::VARCHAR AS relpartbound" +
           all("NULL::VARCHAR[]", "relacl reloptions") +
           all("0", "reltype reloftype reltablespace reltoastrelid relpages relchecks relnatts relfilenode") +
           all("false",
               "relhasrules relhastriggers relhassubclass relrowsecurity relforcerowsecurity relispartition "
               "relisshared") +
           " FROM (SELECT pg_oid(database || '.' || table_name) AS oid, table_name AS relname, pg_oid(database) AS "
           "relnamespace, "
           "CASE kind WHEN 'view' THEN 'v' ELSE 'r' END AS relkind FROM tarn_tables() "
           "UNION ALL SELECT k_oid, k_name || '_pkey', pg_oid(k_database), 'i' FROM pg_tarn_keys)"},
      {"pg_attribute",
       "SELECT c_table AS attrelid, column_name AS attname, postgres_type::INTEGER AS atttypid, position::SMALLINT AS "
       "attnum, "
       "postgres_modifier::INTEGER AS atttypmod, NOT is_nullable AS attnotnull, -1 AS attlen, 'p' AS attstorage, true "
       "AS attislocal" +
           all("''", "attidentity attgenerated attcompression") + all("false", "atthasdef attisdropped") +
           all("0", "attcollation attndims attinhcount") + all("-1", "attstattarget") +
           all("NULL::VARCHAR[]", "attacl attoptions attfdwoptions") + " FROM pg_tarn_columns"},
      {"pg_index", "SELECT k_oid AS indexrelid, k_table AS indrelid, k_positions AS indkey" +
                       all("len(k_positions)", "indnatts indnkeyatts") +
                       all("list_transform(k_positions, lambda part: 0)", "indoption indclass indcollation") +
                       all("true", "indisunique indisprimary indisvalid indisready indislive indimmediate") +
                       all("false", "indisclustered indisreplident indisexclusion indnullsnotdistinct") +
                       all("NULL::VARCHAR", "indpred indexprs") + " FROM pg_tarn_keys"},
      {"pg_constraint",
       "SELECT k_oid AS oid, k_name || '_pkey' AS conname, pg_oid(k_database) AS connamespace, 'p' AS contype, k_table "
       "AS conrelid, "
       "k_oid AS conindid, k_positions AS conkey, NULL::SMALLINT[] AS confkey, NULL::VARCHAR AS conbin" +
           all("0", "contypid confrelid conparentid coninhcount") + all("true", "convalidated conislocal") +
           all("false", "condeferrable condeferred connoinherit conperiod") +
           all("' '", "confupdtype confdeltype confmatchtype") + " FROM pg_tarn_keys"},
      {"pg_description",
       "SELECT c_table AS objoid, 1259 AS classoid, position::INTEGER AS objsubid, comment AS description FROM "
       "pg_tarn_columns WHERE comment IS NOT NULL "
       "UNION SELECT c_table, 1259, 0, table_comment FROM pg_tarn_columns WHERE table_comment IS NOT NULL "
       "UNION SELECT pg_oid(database), 2615, 0, comment FROM tarn_databases() WHERE comment IS NOT NULL"},
      {"pg_type", type_view()},
      {"pg_database",
       "SELECT 1 AS oid, 'tarn' AS datname, 10 AS datdba, 6 AS encoding, true AS datallowconn, false AS datistemplate, "
       "-1 AS datconnlimit, 0 AS dattablespace, 'c' AS datlocprovider, NULL::VARCHAR[] AS datacl" +
           all("'C'", "datcollate datctype") + all("NULL::VARCHAR", "daticulocale daticurules")},
      {"pg_roles",
       "SELECT CASE WHEN name = current_user() THEN 10 ELSE pg_oid(name) END AS oid, name AS rolname, is_admin AS "
       "rolsuper, "
       "kind = 'user' AS rolcanlogin, true AS rolinherit, -1 AS rolconnlimit, NULL::TIMESTAMPTZ AS rolvaliduntil, "
       "false AS rolreplication" +
           all("is_admin", "rolcreaterole rolcreatedb rolbypassrls") + " FROM tarn_users()"},
      {"pg_user", "SELECT rolname AS usename, oid AS usesysid, rolsuper AS usesuper FROM pg_roles WHERE rolcanlogin"},
      {"pg_tables",
       "SELECT database AS schemaname, table_name AS tablename, current_user() AS tableowner FROM tarn_tables() WHERE "
       "kind <> 'view'"},
      {"pg_views",
       "SELECT schema_name AS schemaname, view_name AS viewname, current_user() AS viewowner, sql AS definition, "
       "pg_oid(schema_name || '.' || view_name) AS v_oid FROM duckdb_views() WHERE database_name = 'tarn'"},
      {"pg_am", "FROM (VALUES (2, 'hudi', 't'), (403, 'btree', 'i')) AS methods(oid, amname, amtype)"},
      {"pg_settings",
       "FROM (VALUES ('max_index_keys', '32'), ('default_table_access_method', 'hudi'), "
       "('default_transaction_isolation', 'repeatable read')) AS settings(name, "
       "setting)"},
      {"pg_attrdef", empty("adrelid adnum", "adbin")},
      {"pg_collation", empty("collnamespace", "collname")},
      {"pg_depend", empty("classid objid objsubid refclassid refobjid refobjsubid", "deptype")},
      {"pg_enum", empty("enumtypid enumsortorder", "enumlabel")},
      {"pg_extension", empty("extnamespace", "extname extversion")},
      {"pg_inherits", empty("inhrelid inhparent inhseqno", "inhname", "inhdetachpending")},
      {"pg_opclass", empty("opcmethod opcnamespace", "opcname", "opcdefault")},
      {"pg_proc", empty("pronamespace prorettype proowner prolang", "proname prokind", "proretset")},
      {"pg_range", empty("rngtypid rngsubtype rngmultitypid", "rngcanonical")},
      {"pg_sequence", empty("seqrelid seqtypid seqstart seqincrement seqmin seqmax seqcache", "seqname", "seqcycle")},
      {"pg_tablespace", empty("spcowner", "spcname")},
  };
  return views;
}

const std::vector<PostgresMacro>& postgres_macros() {
  static const std::vector<PostgresMacro> macros = {
      {"pg_oid", 1, 1, "(hash(arg1) % 2147000000 + 20000)::INTEGER"},
      {"format_type", 2, 2, by_type("arg1", type_name_case)},
      {"to_regtype", 1, 1, by_type("replace(lower(arg1), 'pg_catalog.', '')", type_oid_case)},
      {"to_regclass", 1, 1,
       "CASE replace(arg1, 'pg_catalog.', '') WHEN 'pg_class' THEN 1259 WHEN 'pg_namespace' THEN 2615 ELSE "
       "(SELECT pg_oid(database || '.' || table_name) FROM tarn_tables() WHERE lower(replace(arg1, '\"', '')) IN "
       "(lower(database || '.' || table_name), CASE WHEN database = current_schema() THEN lower(table_name) END)) END"},
      {"pg_class_name", 1, 1,
       "(SELECT table_name FROM tarn_tables() WHERE pg_oid(database || '.' || table_name)::VARCHAR = arg1::VARCHAR)"},
      {"pg_type_name", 1, 1, "format_type(arg1, -1)"},
      {"pg_namespace_name", 1, 1, "(SELECT database FROM tarn_databases() WHERE pg_oid(database) = arg1)"},
      {"pg_table_is_visible", 1, 1, "arg1 IN (SELECT oid FROM pg_class WHERE relnamespace = pg_oid(current_schema()))"},
      {"pg_get_userbyid", 1, 1, "current_user()"},
      {"pg_encoding_to_char", 1, 1, "'UTF8'"},
      {"pg_get_expr", 2, 3, "arg1::VARCHAR"},
      {"pg_get_serial_sequence", 2, 2, "NULL::VARCHAR"},
      {"pg_get_function_arguments", 1, 1, "NULL::VARCHAR"},
      {"pg_get_function_result", 1, 1, "NULL::VARCHAR"},
      {"pg_get_partkeydef", 1, 1, "NULL::VARCHAR"},
      {"pg_partition_ancestors", 1, 1, "NULL::INTEGER"},
      {"pg_setting", 1, 1, "(SELECT setting FROM pg_settings WHERE name = arg1)"},
      {"pg_table_size", 1, 1, "NULL::BIGINT"},
      {"pg_relation_size", 1, 1, "NULL::BIGINT"},
      {"pg_total_relation_size", 1, 1, "NULL::BIGINT"},
      {"pg_is_in_recovery", 0, 0, "false"},
      {"has_type_privilege", 2, 3, "true"},
      {"pg_get_viewdef", 1, 2, "(SELECT definition FROM pg_views WHERE v_oid = arg1)"},
      {"pg_get_constraintdef", 1, 2,
       "(SELECT 'PRIMARY KEY (' || array_to_string(k_names, ', ') || ')' FROM pg_tarn_keys WHERE k_oid = arg1)"},
      {"pg_get_indexdef", 1, 1, "pg_get_indexdef(arg1, 0, true)"},
      {"pg_get_indexdef", 3, 3,
       "(SELECT coalesce(k_names[arg2], 'CREATE UNIQUE INDEX ' || k_name || '_pkey ON ' || k_name || ' USING btree (' "
       "|| "
       "array_to_string(k_names, ', ') || ')') FROM pg_tarn_keys WHERE k_oid = arg1)"},
      {"obj_description", 1, 2, "col_description(arg1, 0)"},
      {"col_description", 2, 2, "(SELECT description FROM pg_description WHERE objoid = arg1 AND objsubid = arg2)"},
      {"quote_ident", 1, 1,
       R"(CASE WHEN regexp_full_match(arg1, '[a-z_][a-z0-9_]*') THEN arg1 ELSE '"' || replace(arg1, '"', '""') || '"' END)"},
      {"array_upper", 2, 2, "len(arg1)"},
      {"_pg_expandarray", 1, 1, "unnest(list_transform(arg1, lambda item, place: {'x': item, 'n': place}))"},
  };
  return macros;
}

}  // namespace tarn::sql
