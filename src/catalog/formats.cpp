#include "catalog/formats.h"

namespace tarn::catalog {
namespace {

// Never edit one of these: add another.
constexpr const char* kFormat1 = R"(
  CREATE TABLE objects (
    database TEXT COLLATE NOCASE, name TEXT COLLATE NOCASE, kind TEXT NOT NULL,
    definition TEXT NOT NULL, home TEXT NOT NULL DEFAULT '', columns TEXT NOT NULL DEFAULT '[]',
    comment TEXT NOT NULL DEFAULT '', outputs TEXT NOT NULL DEFAULT '[]', PRIMARY KEY (database, name)) WITHOUT ROWID;
  CREATE TABLE databases (name TEXT COLLATE NOCASE PRIMARY KEY, comment TEXT NOT NULL) WITHOUT ROWID;
  CREATE TABLE consumers (path TEXT, name TEXT, position TEXT NOT NULL, PRIMARY KEY (path, name)) WITHOUT ROWID;)";
constexpr const char* kFormat2 = R"(
  CREATE TABLE remotes (
    name TEXT COLLATE NOCASE PRIMARY KEY, type TEXT NOT NULL, address TEXT NOT NULL, password_variable TEXT NOT NULL,
    password_file TEXT NOT NULL, access TEXT NOT NULL) WITHOUT ROWID;)";

// An empty `database`, `object` or `field` stands for all of them. Times are milliseconds since 1970.
constexpr const char* kFormat3 = R"(
  CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
  CREATE TABLE principals (
    name TEXT PRIMARY KEY, id TEXT NOT NULL, kind TEXT NOT NULL, verifier TEXT NOT NULL) WITHOUT ROWID;
  CREATE TABLE members (role TEXT, member TEXT, PRIMARY KEY (role, member)) WITHOUT ROWID;
  CREATE TABLE tokens (
    id TEXT PRIMARY KEY, owner TEXT NOT NULL, digest TEXT NOT NULL, verifier TEXT NOT NULL,
    expires_ms BIGINT NOT NULL) WITHOUT ROWID;
  CREATE TABLE grants (
    grantee TEXT, privilege TEXT, database TEXT, object TEXT, field TEXT,
    PRIMARY KEY (grantee, privilege, database, object, field)) WITHOUT ROWID;
  CREATE TABLE rules (
    kind TEXT, database TEXT, object TEXT, name TEXT, field TEXT NOT NULL, subjects TEXT NOT NULL,
    exempt TEXT NOT NULL, expression TEXT NOT NULL, PRIMARY KEY (kind, database, object, name)) WITHOUT ROWID;
  CREATE TABLE tags (
    database TEXT, object TEXT, field TEXT, tag TEXT, PRIMARY KEY (database, object, field, tag)) WITHOUT ROWID;
  CREATE TABLE tenants (
    name TEXT PRIMARY KEY, id TEXT NOT NULL, storage_bytes BIGINT NOT NULL, queries BIGINT NOT NULL) WITHOUT ROWID;
  CREATE TABLE jobs (
    id TEXT PRIMARY KEY, tenant TEXT NOT NULL, database TEXT NOT NULL, object TEXT NOT NULL, kind TEXT NOT NULL,
    state TEXT NOT NULL, need BIGINT NOT NULL, attempts BIGINT NOT NULL, submitter TEXT NOT NULL, owner TEXT NOT NULL,
    due_ms BIGINT NOT NULL, created_ms BIGINT NOT NULL, started_ms BIGINT NOT NULL, ended_ms BIGINT NOT NULL,
    result TEXT NOT NULL) WITHOUT ROWID;
  CREATE INDEX jobs_by_state ON jobs (state, ended_ms);)";

// A definition's body is JSON. The ends of lineage are `database.name`, or addresses of what lies outside the lake.
constexpr const char* kFormat4 = R"(
  CREATE TABLE definitions (
    kind TEXT, database TEXT, object TEXT, name TEXT, body TEXT NOT NULL,
    PRIMARY KEY (kind, database, object, name)) WITHOUT ROWID;
  CREATE TABLE check_results (
    database TEXT NOT NULL, object TEXT NOT NULL, name TEXT NOT NULL, time_ms BIGINT NOT NULL, severity TEXT NOT NULL,
    outcome TEXT NOT NULL, failures BIGINT NOT NULL, instant TEXT NOT NULL, detail TEXT NOT NULL);
  CREATE INDEX check_results_by_check ON check_results (database, object, name, time_ms);
  CREATE TABLE lineage (
    target TEXT NOT NULL, target_field TEXT NOT NULL, source TEXT NOT NULL, source_field TEXT NOT NULL,
    kind TEXT NOT NULL, job TEXT NOT NULL, time_ms BIGINT NOT NULL);
  CREATE INDEX lineage_by_target ON lineage (target);
  CREATE INDEX lineage_by_source ON lineage (source);
  CREATE TABLE runs (
    id TEXT PRIMARY KEY, pipeline TEXT NOT NULL, cause TEXT NOT NULL, day TEXT NOT NULL, state TEXT NOT NULL,
    owner TEXT NOT NULL, actor TEXT NOT NULL, lease_ms BIGINT NOT NULL, created_ms BIGINT NOT NULL,
    ended_ms BIGINT NOT NULL, failure TEXT NOT NULL) WITHOUT ROWID;
  CREATE INDEX runs_by_pipeline ON runs (pipeline, created_ms);
  CREATE INDEX runs_by_state ON runs (state);
  CREATE TABLE run_steps (
    run TEXT, step TEXT, digest TEXT NOT NULL, state TEXT NOT NULL, attempts BIGINT NOT NULL,
    started_ms BIGINT NOT NULL, ended_ms BIGINT NOT NULL, log TEXT NOT NULL, PRIMARY KEY (run, step)) WITHOUT ROWID;)";

// An asset's body is JSON, and its version that of the transaction which last changed it.
constexpr const char* kFormat5 = R"(
  CREATE TABLE assets (
    database TEXT, object TEXT, version BIGINT NOT NULL, body TEXT NOT NULL, PRIMARY KEY (database, object));
  CREATE INDEX assets_by_version ON assets (version);
  CREATE TABLE asset_events (
    number BIGINT PRIMARY KEY, time_ms BIGINT NOT NULL, database TEXT NOT NULL, object TEXT NOT NULL,
    kind TEXT NOT NULL, field TEXT NOT NULL, detail TEXT NOT NULL, actor TEXT NOT NULL) WITHOUT ROWID;
  CREATE TABLE ingestions (
    database TEXT, object TEXT, job TEXT, source TEXT NOT NULL, time_ms BIGINT NOT NULL, lag_ms BIGINT NOT NULL,
    behind BIGINT NOT NULL, failure TEXT NOT NULL, PRIMARY KEY (database, object, job)) WITHOUT ROWID;
  CREATE TABLE endpoint_uses (
    endpoint TEXT, version BIGINT, day TEXT, actor TEXT, requests BIGINT NOT NULL, hits BIGINT NOT NULL,
    limited BIGINT NOT NULL, failed BIGINT NOT NULL, time_us BIGINT NOT NULL,
    PRIMARY KEY (endpoint, version, day, actor)) WITHOUT ROWID;
  ALTER TABLE run_steps ADD COLUMN needs TEXT NOT NULL DEFAULT '';)";

constexpr const char* kAuditFormat1 = R"(
  CREATE TABLE events (
    time_us BIGINT NOT NULL, actor TEXT NOT NULL, event TEXT NOT NULL, outcome TEXT NOT NULL, protocol TEXT NOT NULL,
    address TEXT NOT NULL, statement TEXT NOT NULL, detail TEXT NOT NULL);
  CREATE INDEX events_by_time ON events (time_us);)";

}  // namespace

std::vector<const char*> catalog_formats() { return {kFormat1, kFormat2, kFormat3, kFormat4, kFormat5}; }
std::vector<const char*> audit_formats() { return {kAuditFormat1}; }

}  // namespace tarn::catalog
