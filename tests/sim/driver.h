// Carries out the model's operations on a real table.
#pragma once

#include <functional>
#include <memory>

#include "model.h"
#include "table/table.h"

namespace tarn::sim {

// In each commit's metadata, with the number of its operation.
inline constexpr const char* kOpKey = "sim.op";
inline constexpr const char* kJob = "job";

std::string table_path(const Layout& layout);
void create_table(const std::shared_ptr<Env>& env, const Layout& layout);

// `midway` runs once, when the first attempt has written its files and not yet committed.
WriteResult perform(const std::shared_ptr<table::Table>& table, const Op& op, std::size_t number,
                    std::function<void()> midway = {});

void run_service(const std::shared_ptr<table::Table>& table, const Op& op, std::function<void()> midway = {});

Lines read_rows(const std::shared_ptr<Env>& env, const std::shared_ptr<const timeline::Snapshot>& snapshot);

// Applies the changes after `since` to `rows`. Returns false if a before image is not among them.
bool replay_changes(const std::shared_ptr<Env>& env, const std::shared_ptr<const timeline::Snapshot>& snapshot,
                    const std::string& since, Lines& rows);

}  // namespace tarn::sim
