// HARVEST, and CREATE, ALTER and DROP SOURCE.
#include <set>

#include "base/error.h"
#include "catalog/offerings.h"
#include "sql/assets/hudi_facts.h"
#include "sql/assets/profile.h"
#include "sql/assets/remote_facts.h"
#include "sql/lake_context.h"
#include "sql/statements/derived.h"
#include "sql/statements/offerings.h"

namespace tarn::sql {
namespace {

using catalog::Harvested;
using catalog::Source;
using Notices = std::vector<std::string>;

catalog::Definitions<Source> sources_of(const Request& request) {
  return catalog::Definitions<Source>(request.names().catalog().store());
}

std::optional<Source> find_source(const Request& request, const std::string& name) {
  auto stored = sources_of(request).find({}, name);
  if (stored && !stored->folder.empty()) return stored;
  if (name != catalog::kLakeSource && !request.session.lake().remotes->find(name)) return std::nullopt;
  return stored.value_or(Source{name});
}

Source open_source(const Request& request, const std::string& name) {
  auto source = find_source(request, name);
  if (!source) fail(ErrorKind::NotFound, "there is no source {}; SHOW SOURCES lists them", name);
  return *source;
}

Harvested gather(const Request& request, const Source& source) {
  if (source.name == catalog::kLakeSource) return assets::harvest_lake(request.names(), request.progress);
  catalog::Assets& stored = request.names().catalog().assets();
  const std::int64_t start = stored.all()->version;
  if (source.folder.empty()) {
    const auto remote = request.session.lake().remotes->find(source.name);
    if (!remote) fail(ErrorKind::NotFound, "{} was detached", source.name);
    return stored.observe_source(source.name, assets::remote_facts(request, *remote), start);
  }
  request.guard().require_path(Privilege::Read, source.folder);
  const auto may_read = [&](const std::string& path) { return request.guard().may_use_path(Privilege::Read, path); };
  return stored.observe_source(
      source.name, assets::folder_facts(request.names(), source.name, source.folder, may_read, request.progress),
      start);
}

// Those that are known not to have changed since their last are left out.
void profile_all(const Request& request, const std::string& source, Notices& notices) {
  const auto list = request.names().catalog().assets().all();
  for (const auto& [object, asset] : list->entries) {
    const catalog::Facts& facts = asset->facts;
    const bool is_current = facts.changed_ms > 0 && facts.changed_ms < asset->profile.time_ms;
    if (asset->is_gone || facts.source != source || facts.kind == "view" || !facts.problem.empty() || is_current)
      continue;
    try {
      assets::profile(request, facts);
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::Cancelled) throw;
      notices.push_back(fmt::format("{} has no profile: {}", object.text(), error.what()));
    }
  }
}

void note_outcome(const Request& request, Source source, const std::string& failure) {
  request.names().catalog().store().atomically([&] {
    source = sources_of(request).find({}, source.name).value_or(Source{source.name});
    source.failure = failure;
    if (failure.empty()) source.harvested_ms = request.now_ms();
    sources_of(request).put(source);
  });
}

std::vector<Source> parse_sources(const Request& request, Parser& parser) {
  std::set<std::string> names;
  if (parser.at_end() || parser.sees("WITH PROFILES")) {
    names.insert(catalog::kLakeSource);
    for (const catalog::Remote& remote : request.names().catalog().remotes()) names.insert(lower(remote.name));
    for (const Source& source : sources_of(request).list()) {
      if (!source.folder.empty()) names.insert(source.name);
    }
  } else {
    do {
      names.insert(lower(parser.name("a source")));
    } while (parser.accept(","));
  }
  std::vector<Source> sources;
  sources.reserve(names.size());
  for (const std::string& name : names) sources.push_back(open_source(request, name));
  return sources;
}

// One source that is down does not keep the others from their harvest.
Reply harvest(const Request& request, Parser& parser) {
  const std::vector<Source> sources = parse_sources(request, parser);
  const bool profiles = parser.accept("WITH PROFILES");
  parser.expect_end();
  Notices notices;
  std::optional<ErrorKind> failed;
  for (const Source& source : sources) {
    std::string failure;
    try {
      const Harvested counts = gather(request, source);
      notices.push_back(fmt::format("{}: found {}, added {}, changed {}, removed {}", source.name, counts.found,
                                    counts.added, counts.changed, counts.removed));
      if (profiles) profile_all(request, source.name, notices);
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::Cancelled) throw;
      failed = error.kind();
      failure = error.what();
      notices.push_back(fmt::format("{} cannot be harvested: {}", source.name, failure));
    }
    note_outcome(request, source, failure);
  }
  if (failed) throw Error(*failed, join(notices, "\n"));
  return done(std::move(notices));
}

Reply store(const Request& request, Parser& parser, Source source) {
  if (parser.accept("HARVEST")) {
    source.schedule = parse_schedule(request, parser);
    source.profiles = parser.accept("WITH PROFILES");
  }
  parser.expect_end();
  if (source.schedule.kind == catalog::Schedule::Kind::OnCommit)
    fail(ErrorKind::Invalid, "a source is harvested ON DEMAND, EVERY so often or by CRON");
  source.author = request.author();
  source.due_ms = source.schedule.next_after(request.now_ms());
  sources_of(request).put(source);
  return source.schedule.is_timed() ? done({"It is harvested while `tarn serve` runs."}) : done();
}

Reply create_source(const Request& request, Parser& parser) {
  Source source{lower(parser.name("a name for the source"))};
  parser.expect("LOCATION");
  const std::string given = parser.text("a folder in quotes");
  request.guard().require_path(Privilege::Read, given);
  source.folder = real_path(table::absolute_path(given));
  if (!table::is_legal_name(source.name)) fail(ErrorKind::Invalid, "a source's name has no dot, colon or slash");
  if (find_source(request, source.name)) fail(ErrorKind::Invalid, "there is a source {} already", source.name);
  return store(request, parser, std::move(source));
}

Reply alter_source(const Request& request, Parser& parser) {
  Source source = open_source(request, lower(parser.name("a source")));
  if (!parser.sees("HARVEST")) parser.unexpected("HARVEST and a schedule");
  return store(request, parser, std::move(source));
}

Reply drop_source(const Request& request, Parser& parser) {
  const bool may_be_missing = parser.accept("IF EXISTS");
  const std::string name = lower(parser.name("a source"));
  parser.expect_end();
  if (may_be_missing && !find_source(request, name)) return done();
  if (open_source(request, name).folder.empty())
    fail(ErrorKind::Invalid, "{} is no folder; an attached database goes by DETACH", name);
  sources_of(request).remove({}, name);
  request.names().catalog().assets().move({std::string(catalog::kFolderPrefix) + name}, std::nullopt);
  return done();
}

}  // namespace

Reply run_harvest_statement(const Request& request, Parser& parser) {
  for (const auto& [words, run] : {std::pair("HARVEST", &harvest),
                                   {"CREATE SOURCE", &create_source},
                                   {"ALTER SOURCE", &alter_source},
                                   {"DROP SOURCE", &drop_source}}) {
    if (!parser.accept(words)) continue;
    request.guard().require_administrator();
    request.refuse_in_transaction();
    return run(request, parser);
  }
  return nullptr;
}

}  // namespace tarn::sql
