// What running readers and named consumers still need of a table's past. The cleaner leaves every snapshot from a
// pin's position on.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/env.h"
#include "timeline/snapshot.h"

namespace tarn::table {

struct Pin {
  std::string position;
  std::string consumer;  // Empty for a reader.
};

// Lasts until the result is destroyed, or two minutes longer than its process. Null for a table that tarn may not
// write, or if the pin cannot be stored: a reader needs no write access.
std::shared_ptr<void> pin_reader(Env& env, const timeline::Snapshot& snapshot, const std::string& position);

// Lasts until it is moved or dropped.
void pin_consumer(Env& env, const timeline::Snapshot& snapshot, const std::string& consumer,
                  const std::string& position);
bool drop_consumer_pin(Env& env, const std::string& table_path, const std::string& consumer);

// Oldest first. It removes those of dead readers.
std::vector<Pin> list_pins(Env& env, const std::string& table_path);

}  // namespace tarn::table
