#include "server/catalog_keeper.h"

#include <algorithm>

#include "base/error.h"
#include "catalog/shared_files.h"
#include "sql/assets/hudi_facts.h"
#include "sql/tokens.h"

namespace tarn::server {

using namespace std::chrono_literals;
using std::chrono::milliseconds;

CatalogKeeper::CatalogKeeper(Hub& hub) : hub_(&hub), workers_(hub, "the catalog's upkeep") {
  workers_.add([this] { return harvest_lakes(); });
  workers_.add([this] { return harvest_due_sources(); });
  workers_.add([this] { return sweep(); });
  workers_.add([this] {
    hub_->endpoints.store_counts();
    return 1s;
  });
}

ProgressCallback CatalogKeeper::goes_on() const {
  return [this](const Progress& /*state*/) { return !workers_.is_stopping(); };
}

// It takes a fiftieth of one core at most.
milliseconds CatalogKeeper::harvest_lakes() {
  const SteadyTime start = steady_now();
  for (const catalog::Realm& realm : hub_->estate->realms()) {
    try {
      sql::assets::harvest_lake(*realm.names, goes_on());
    } catch (const Error&) {
      // A tenant may just have been dropped, and must not keep the others waiting.
      if (realm.is_root()) throw;
    }
  }
  return std::clamp<milliseconds>(std::chrono::duration_cast<milliseconds>(steady_now() - start) * 50, 2s, 10min);
}

milliseconds CatalogKeeper::harvest_due_sources() {
  Clock& clock = *hub_->estate->env().clock;
  for (const catalog::Realm& realm : hub_->estate->realms()) {
    const catalog::Definitions<catalog::Source> sources(realm.store());
    for (const catalog::Source& source : sources.list()) {
      // Whoever moves the time on does the work.
      const auto take = [&](catalog::Source& now) {
        return std::exchange(now.due_ms, now.schedule.next_after(clock.now_ms())) == source.due_ms;
      };
      if (!source.schedule.is_timed() || source.due_ms > clock.now_ms() || !sources.edit({}, source.name, take))
        continue;
      try {
        hub_->engines->connect(realm, source.author)
            ->run(fmt::format("HARVEST {}{}", sql::quote_name(source.name), source.profiles ? " WITH PROFILES" : ""),
                  {}, goes_on());
      } catch (const Error& error) {
        if (workers_.is_stopping()) continue;
        hub_->log(fmt::format("the harvest of {} has failed: {}", source.name, error.what()));
        sources.edit({}, source.name,
                     [&](catalog::Source& now) { return std::exchange(now.failure, error.what()) != error.what(); });
      }
    }
  }
  return 1s;
}

milliseconds CatalogKeeper::sweep() {
  const std::chrono::seconds link_life(hub_->options.share_link_seconds);
  for (const catalog::Realm& realm : hub_->estate->realms())
    catalog::sweep_shared_files(*realm.names, milliseconds(link_life).count());
  return std::min<milliseconds>(link_life, 1min);
}

}  // namespace tarn::server
