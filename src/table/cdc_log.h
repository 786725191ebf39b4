// Hudi's CDC logs, which Spark's change query reads. tarn's own feed does not.
#pragma once

#include "table/output.h"
#include "table/stored_rows.h"

namespace tarn::table {

enum class CdcMode : std::uint8_t { Off, KeyOnly, Before, BeforeAfter };

CdcMode cdc_mode(const timeline::TableConfig& config);

// Where no CDC log is written for a log, Spark works its changes out from the whole slice.
inline bool infers_log_changes(CdcMode mode) { return mode == CdcMode::KeyOnly || mode == CdcMode::Before; }

// Writes the log for one changed file group, and notes it in `stat`. The rows are the touched ones, in the columns of
// key_and_data_columns().
void write_cdc_log(Output& pending, const timeline::Snapshot& snapshot, const KeyedRows& before, const KeyedRows& after,
                   timeline::WriteStat& stat);

}  // namespace tarn::table
