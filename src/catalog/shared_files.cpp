#include "catalog/shared_files.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "catalog/crypto.h"
#include "catalog/origins.h"
#include "catalog/rights.h"

namespace tarn::catalog {
namespace {

using storage::join_path;

std::string root_of(Names& names) { return join_path(names.directory().path(), ".tarn/shares"); }

std::string table_folder(Names& names, const std::string& table_path) {
  return join_path(root_of(names), short_digest(table_path));
}

std::set<std::string> folders_in_use(Names& names) {
  const auto rules = names.catalog().access().rules();
  const std::int64_t now_ms = names.directory().env()->clock->now_ms();
  std::set<std::string> folders;
  for (const Token& token : rules->tokens) {
    if (token.expires_ms <= now_ms) continue;
    for (const Share& share : shares_of(names, token.owner)) {
      for (const SharedTable& shared : share.tables)
        folders.insert(reader_folder(names, names.directory().resolve(shared.table), token.owner));
    }
  }
  return folders;
}

void remove_old_copies(Env& env, const std::string& folder, std::int64_t link_ms) {
  const std::vector<storage::Entry> copies = env.storage->list(folder);
  for (std::size_t i = 0; i < copies.size(); ++i) {
    std::int64_t last_served_ms = SharedCopy::named(copies[i].name).made_ms + kCopyLifeMs;
    // One that is still being written has had no link yet.
    const auto ended = env.storage->stat(join_path(join_path(folder, copies[i].name), "files.json"));
    if (ended && i + 1 < copies.size())
      last_served_ms = std::max(SharedCopy::named(copies[i + 1].name).made_ms, ended->modified_ms);
    if (last_served_ms + link_ms < env.clock->now_ms()) env.storage->remove(join_path(folder, copies[i].name));
  }
}

}  // namespace

SharedCopy SharedCopy::named(const std::string& name) {
  const std::vector<std::string> parts = split(name, '-');
  return parts.size() == 3 ? SharedCopy{parse_integer(parts[0]).value_or(0), parts[1], parts[2]} : SharedCopy();
}

std::string SharedCopy::name() const { return fmt::format("{:014}-{}-{}", made_ms, state, nonce); }

std::vector<Share> shares_of(Names& names, const std::string& recipient) {
  const Rights rights(names.catalog().access().rules(), recipient);
  std::vector<Share> shares = Definitions<Share>(names.catalog().store()).list();
  std::erase_if(shares, [&](const Share& share) { return !rights.has_on_name(Privilege::Share, share.name); });
  return shares;
}

std::string reader_folder(Names& names, const table::TableName& table, const std::string& recipient) {
  const auto rules = names.catalog().access().rules();
  const Rights rights(rules, recipient, /*borrows_reading=*/true);
  const Restriction limit = rights.restriction({table.database, table.name});
  const auto found = rules->principals.find(recipient);
  std::string text =
      fmt::format("{} {}", found == rules->principals.end() ? "" : found->second.id, rules->roles_of(recipient));
  text += hidden_origin(names.catalog().store(), rights, {table.database, table.name});
  if (limit.columns) text += fmt::format(" columns {}", *limit.columns);
  if (limit.policies) text += fmt::format(" policies {}", *limit.policies);
  for (const auto& [column, mask] : limit.masks) text += fmt::format(" mask {:?} {:?}", column, mask.expression);
  return join_path(table_folder(names, table.path), short_digest(text));
}

void remove_shared_files(Names& names, const std::string& table_path) {
  names.directory().env()->storage->remove(table_folder(names, table_path));
}

void sweep_shared_files(Names& names, std::int64_t link_ms) {
  Env& env = *names.directory().env();
  // Listed first, so that a folder made after a new grant is not taken for a stray one.
  std::vector<std::string> present;
  for (const storage::Entry& table : env.storage->list(root_of(names))) {
    const std::string folder = join_path(root_of(names), table.name);
    for (const storage::Entry& reader : env.storage->list(folder)) present.push_back(join_path(folder, reader.name));
  }
  const std::set<std::string> in_use = present.empty() ? std::set<std::string>() : folders_in_use(names);
  for (const std::string& folder : present) {
    if (in_use.contains(folder)) {
      remove_old_copies(env, folder, link_ms);
    } else {
      env.storage->remove(folder);
    }
  }
}

}  // namespace tarn::catalog
