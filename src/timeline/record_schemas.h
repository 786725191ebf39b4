// The Avro schemas of the timeline records that tarn writes. Java matches their fields by name.
#pragma once

#include <string>

namespace tarn::timeline {

const std::string& commit_schema();
const std::string& replace_commit_schema();
const std::string& replace_request_schema();
const std::string& rollback_plan_schema();
const std::string& rollback_result_schema();
const std::string& compaction_plan_schema();
const std::string& clean_plan_schema();
const std::string& clean_result_schema();
const std::string& savepoint_schema();
const std::string& restore_plan_schema();
const std::string& restore_result_schema();
// A row of the metadata table, without the fields of its indexes.
const std::string& metadata_row_schema();
// A row of a version 6 archive.
const std::string& archive_entry_schema();

}  // namespace tarn::timeline
