#include "sql/statements/publishing.h"

#include "base/error.h"
#include "metastore/publish.h"

namespace tarn::sql {

void authorize_publishing(const Request& request, const Properties& settings) {
  if (settings.contains(timeline::key::kMetastore) || settings.contains(timeline::key::kMetastoreTable))
    request.guard().require_root_administrator("publish to a metastore");
}

void withdraw(const Request& request, const table::TableName& name, std::vector<std::string>& notices) {
  // An attached table's files stay where they are, and a damaged table must still be droppable.
  bool is_published = false;
  try {
    const auto table = name.is_attached ? nullptr : request.names().directory().find(name);
    is_published = table && table->snapshot()->config->properties.contains(timeline::key::kMetastore);
    if (is_published) metastore::withdraw(*table);
  } catch (const Error& error) {
    if (is_published) notices.push_back(fmt::format("The metastore still lists {}: {}", name.name, error.what()));
  }
}

}  // namespace tarn::sql
