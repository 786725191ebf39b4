#include "jobs/pipeline/folder.h"

#include <algorithm>
#include <filesystem>

#include "base/error.h"
#include "sources/script_text.h"
#include "storage/storage.h"
#include "table/directory.h"

namespace tarn::jobs {
namespace {

namespace fs = std::filesystem;

constexpr const char* kSettingsFile = "pipeline.properties";
constexpr std::string_view kParameter = "param.";
constexpr std::size_t kMaxFiles = 10'000;
constexpr std::uintmax_t kMaxFileBytes = 4 << 20;

std::string read_text(const fs::path& path) {
  std::error_code problem;
  if (fs::file_size(path, problem) > kMaxFileBytes && !problem)
    fail(ErrorKind::Invalid, "{} is larger than the 4 MB that a pipeline's file may have", path.string());
  return sources::script_text(storage::local_storage()->read(path.string()), path.string());
}

Properties read_steps(const fs::path& folder) {
  Properties files;
  std::error_code problem;
  for (fs::recursive_directory_iterator entry(folder, problem), end; !problem && entry != end;
       entry.increment(problem)) {
    const fs::path& path = entry->path();
    if (path.filename().string().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (lower(path.extension().string()) == ".sql" && !entry->is_directory()) {
      files[path.lexically_relative(folder).string()] = read_text(path);
    }
    if (files.size() > kMaxFiles) fail(ErrorKind::Invalid, "a pipeline may have {} files", kMaxFiles);
  }
  if (problem) fail(ErrorKind::NotFound, "cannot read the folder {}: {}", folder.string(), problem.message());
  if (files.empty()) fail(ErrorKind::NotFound, "{} holds no .sql file", folder.string());
  return files;
}

void apply(const std::string& name, const std::string& value, catalog::Pipeline& pipeline) {
  if (name.starts_with(kParameter)) {
    pipeline.parameters[lower(name.substr(kParameter.size()))] = value;
  } else if (name == "name") {
    pipeline.name = value;
  } else if (name == "cron") {
    pipeline.schedule.kind = value.empty() ? catalog::Schedule::Kind::OnDemand : catalog::Schedule::Kind::Cron;
    pipeline.schedule.cron = value;
    pipeline.schedule.next_after(1'000'000'000'000);
  } else if (name == "timezone") {
    pipeline.schedule.zone = value;
    pipeline.schedule.day_at(0);
  } else if (name == "on_commit") {
    pipeline.watched = split_list(lower(value));
  } else if (name == "retries" || name == "parallel" || name == "webhook") {
    pipeline.settings[name] = value;
    static_cast<void>(PipelineSettings(pipeline));
  } else {
    fail(ErrorKind::Invalid,
         "there is no setting {}: choose from name, cron, timezone, on_commit, webhook, retries, parallel and "
         "param.NAME",
         name);
  }
}

void read_settings(const fs::path& file, catalog::Pipeline& pipeline) {
  if (!fs::exists(file)) return;
  sources::read_settings(read_text(file), file.string(),
                         [&](const std::string& name, const std::string& value) { apply(name, value, pipeline); });
}

}  // namespace

PipelineSettings::PipelineSettings(const catalog::Pipeline& pipeline) {
  const auto take = [&](const char* name, std::int64_t& value, std::int64_t least) {
    if (pipeline.settings.contains(name)) value = parse_integer(pipeline.settings.at(name)).value_or(-1);
    if (value < least || value > 64) fail(ErrorKind::Invalid, "{} is a number from {} to 64", name, least);
  };
  take("retries", retries, 0);
  take("parallel", parallel, 1);
  if (pipeline.settings.contains("webhook")) webhook = pipeline.settings.at("webhook");
  if (!webhook.empty() && !webhook.starts_with("http://") && !webhook.starts_with("https://"))
    fail(ErrorKind::Invalid, "the webhook is an http:// or https:// URL");
}

catalog::Pipeline read_pipeline(const std::string& folder, const PipelineOptions& options) {
  const fs::path path = table::absolute_path(folder);
  catalog::Pipeline pipeline{.name = path.filename().string(), .files = read_steps(path)};
  read_settings(path / kSettingsFile, pipeline);
  for (const auto& [name, value] : options.settings) apply(name, value, pipeline);
  for (const auto& [name, value] : options.parameters) {
    const auto uses_it = [wanted = "$" + lower(name)](const auto& file) {
      return lower(file.second).find(wanted) != std::string::npos;
    };
    if (std::ranges::none_of(pipeline.files, uses_it)) fail(ErrorKind::Invalid, "no step has the parameter ${}", name);
    pipeline.parameters[lower(name)] = value;
  }
  pipeline.parameters["folder"] = path.string();
  if (pipeline.name.empty()) fail(ErrorKind::Invalid, "the pipeline needs a name");
  return pipeline;
}

}  // namespace tarn::jobs
