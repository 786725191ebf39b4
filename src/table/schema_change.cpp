#include "table/schema_change.h"

#include <arrow/type.h>
#include <arrow/type_traits.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <span>

#include "base/error.h"
#include "base/text.h"
#include "table/settings.h"
#include "table/upkeep_settings.h"

namespace tarn::table {
namespace {

using Id = arrow::Type;
using Kind = ColumnChange::Kind;
using timeline::ColumnNode;
using Nodes = std::vector<ColumnNode>;

Nodes::iterator find_child(ColumnNode& parent, const std::string& name) {
  return std::ranges::find_if(parent.children,
                              [&](const ColumnNode& child) { return equals_ignoring_case(child.field->name(), name); });
}

Nodes::iterator child_at(ColumnNode& parent, std::span<const std::string> path) {
  const auto found = find_child(parent, path.back());
  if (found == parent.children.end() ||
      (parent.id < 0 && found - parent.children.begin() < timeline::kMetaColumnCount)) {
    fail(ErrorKind::Invalid, "there is no column {}", join({path.begin(), path.end()}, "."));
  }
  return found;
}

void refuse_taken(ColumnNode& parent, const std::string& name) {
  if (find_child(parent, name) != parent.children.end()) fail(ErrorKind::Invalid, "there is a column {} already", name);
}

void insert(ColumnNode& parent, ColumnNode node, const std::optional<std::string>& after) {
  auto place = parent.children.end();
  if (after) {
    place = after->empty() ? parent.children.begin() + (parent.id < 0 ? timeline::kMetaColumnCount : 0)
                           : std::next(child_at(parent, {&*after, 1}));
  }
  parent.children.insert(place, std::move(node));
}

void refuse_if_sorted_by(const timeline::TableConfig& config, const std::string& column) {
  for (const std::string& field : UpkeepSettings(config).sort_columns) {
    if ((lower(field) + ".").starts_with(lower(column) + "."))
      fail(ErrorKind::Invalid, "hoodie.clustering.plan.strategy.sort.columns names {}; change that first", column);
  }
}

// Those that Avro itself allows, which Hudi reads without a schema history.
bool is_promotion(Id::type from, Id::type to) {
  const auto order = {Id::INT32, Id::INT64, Id::FLOAT, Id::DOUBLE};
  return std::find(std::ranges::find(order, from), order.end(), to) != order.end();
}

bool can_widen(const arrow::DataType& from, const arrow::DataType& to) {
  const bool is_integer = from.id() == Id::INT32 || from.id() == Id::INT64;
  if (is_promotion(from.id(), to.id())) return true;
  if (to.id() == Id::STRING)
    return arrow::is_numeric(from.id()) || from.id() == Id::DECIMAL128 || from.id() == Id::DATE32;
  if (to.id() != Id::DECIMAL128 || (!is_integer && from.id() != Id::DECIMAL128)) return false;
  const auto& wide = static_cast<const arrow::DecimalType&>(to);
  if (is_integer) return wide.precision() - wide.scale() >= (from.id() == Id::INT32 ? 10 : 19);
  const auto& narrow = static_cast<const arrow::DecimalType&>(from);
  return wide.scale() >= narrow.scale() && wide.precision() - wide.scale() >= narrow.precision() - narrow.scale();
}

}  // namespace

bool has_column(const timeline::TableSchema& schema, const std::vector<std::string>& path) {
  timeline::ColumnTree tree(*schema.data, nullptr);
  ColumnNode* node = &tree.root;
  for (const std::string& name : path) {
    const auto child = find_child(*node, name);
    if (child == node->children.end()) return false;
    node = &*child;
  }
  return true;
}

SchemaChange::SchemaChange(const timeline::Snapshot& snapshot, const std::vector<ColumnChange>& changes)
    : config_(snapshot.config),
      old_(snapshot.schema),
      tree_(*old_->full, old_->current_ids()),
      needs_history_(old_->current_ids() != nullptr),
      earlier_history_(old_->history_json) {
  if (!format::avro::is_spelt_as_by_spark(old_->json)) {
    fail(ErrorKind::Unsupported,
         "the columns of {} use Avro types, such as enums, that tarn cannot spell again; change them with Hudi",
         snapshot.path);
  }
  for (const ColumnChange& change : changes) apply(change);
  const arrow::FieldVector fields = tree_.root.to_field()->type()->fields();
  const arrow::Schema data({fields.begin() + timeline::kMetaColumnCount, fields.end()});
  refuse_reserved_columns(data);
  json_ = format::avro::schema_named_like(data, old_->json);
  if (starts_history()) earlier_history_ = first_history(snapshot);
}

void SchemaChange::refuse_if_structural(const std::vector<std::string>& path, const char* action,
                                        bool keeps_keys) const {
  const std::string name = lower(join(path, ".")) + ".";
  const auto refuse_any = [&](const std::vector<std::string>& fields, const char* role) {
    if (std::ranges::none_of(fields, [&](const std::string& field) { return (lower(field) + ".").starts_with(name); }))
      return;
    fail(ErrorKind::Invalid, "{} is {} column, so it cannot be {}", join(path, "."), role, action);
  };
  if (!keeps_keys) refuse_any(config_->key_fields, "a key");
  refuse_any(split_list(config_->get(timeline::key::kOrderingFields)), "an ordering");
  refuse_any(config_->partition_fields, "a partition");
  refuse_any({config_->merge.delete_field}, "the delete marker's");
}

void SchemaChange::apply(const ColumnChange& change) {
  const std::span<const std::string> path = change.path;
  const std::string name = join(change.path, ".");
  ColumnNode* parent = &tree_.root;
  for (std::size_t depth = 1; depth < path.size(); ++depth) parent = &*child_at(*parent, path.first(depth));
  if (parent->field->type()->id() != Id::STRUCT && change.kind != Kind::Widen && change.kind != Kind::AllowNulls) {
    fail(ErrorKind::Invalid,
         "{} is not within a struct; reach into an array with `element`, and into a map with `value`", name);
  }
  if (change.kind == Kind::Add) {
    refuse_taken(*parent, path.back());
    return insert(*parent,
                  tree_.new_column(format::avro::with_comment(
                      *format::avro::as_stored(*arrow::field(path.back(), change.type)), change.text)),
                  change.after);
  }

  const auto node = child_at(*parent, path);
  const arrow::DataType& type = *node->field->type();
  if (change.kind == Kind::Drop || change.kind == Kind::Rename) refuse_if_sorted_by(*config_, name);
  if (change.kind == Kind::Drop) {
    refuse_if_structural(change.path, "dropped");
    parent->children.erase(node);
    needs_history_ = true;
  } else if (change.kind == Kind::Rename && change.text != node->field->name()) {
    refuse_if_structural(change.path, "renamed");
    if (!equals_ignoring_case(change.text, path.back())) refuse_taken(*parent, change.text);
    node->field = node->field->WithName(change.text);
    needs_history_ = true;
  } else if (change.kind == Kind::Widen && !change.type->Equals(*node->to_field()->type())) {
    // An integer's text, which is the key, is the same at either width.
    refuse_if_structural(change.path, "given another type", type.id() == Id::INT32 && change.type->id() == Id::INT64);
    if (!can_widen(type, *change.type)) {
      fail(ErrorKind::Invalid,
           "{} cannot change from {} to {}: a type can only widen, and a nested one only field by field", name,
           type.ToString(), change.type->ToString());
    }
    needs_history_ = needs_history_ || !is_promotion(type.id(), change.type->id());
    node->field = node->field->WithType(change.type);
    widens_ = true;
  } else if (change.kind == Kind::Comment) {
    node->field = format::avro::with_comment(*node->field, change.text);
  } else if (change.kind == Kind::AllowNulls) {
    node->field = node->field->WithNullable(true);
  } else if (change.kind == Kind::Move && !equals_ignoring_case(change.after.value_or(""), path.back())) {
    ColumnNode moved = std::move(*node);
    parent->children.erase(node);
    insert(*parent, std::move(moved), change.after);
  }
}

// Spark takes an old file's types from the history, so each schema that the table has had needs an entry.
std::string SchemaChange::first_history(const timeline::Snapshot& snapshot) const {
  const timeline::ColumnId ids = timeline::parse_column_ids(timeline::ColumnTree(*old_->full, nullptr).to_json("0"));
  std::vector<std::string> entries;
  std::string previous;
  const auto add = [&](const std::string& json, const std::string& instant) {
    if (json == std::exchange(previous, json)) return;
    const timeline::ColumnTree tree(*timeline::TableSchema(json, *config_).full, &ids);
    entries.insert(entries.begin(), tree.to_json(entries.empty() ? "0" : instant));
  };
  for (const auto& [instant, commit] : snapshot.commits) {
    const auto json = commit->metadata.extra.find("schema");
    if (json != commit->metadata.extra.end() && json->second.starts_with('{')) add(json->second, instant);
  }
  if (entries.empty()) add(old_->json, "0");
  return fmt::format(R"({{"schemas":[{}]}})", join(entries, ","));
}

std::shared_ptr<const timeline::TableSchema> SchemaChange::schema_at(const std::string& instant) const {
  auto schema = std::make_shared<timeline::TableSchema>(json_, *config_);
  if (!needs_history_) return schema;
  schema->set_ids(tree_.to_json(instant));
  auto history = nlohmann::ordered_json::parse(earlier_history_);
  history.at("schemas").insert(history.at("schemas").begin(), nlohmann::ordered_json::parse(schema->ids_json));
  schema->history_json = history.dump();
  schema->history = starts_history() ? timeline::parse_schema_history(earlier_history_) : old_->history;
  schema->history.try_emplace(instant, schema->ids);
  return schema;
}

}  // namespace tarn::table
