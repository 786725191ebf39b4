// Runs one request in a Spark application of its own, and follows it.
// The two sides talk through files in a private folder. python/tarn/spark/_application.py is the other.
#pragma once

#include <string>

#include "tarn/progress.h"

namespace tarn::api {

// `command` is spark-submit with its settings, quoted as for a shell, but no shell runs it.
std::string submit_to_spark(const std::string& command, const std::string& request, const ProgressCallback& progress);

}  // namespace tarn::api
