// Lake's pipelines and scheduled refreshes.
#include "api/pipeline.h"

#include "api/lake_state.h"
#include "api/spark_submit.h"
#include "base/error.h"
#include "jobs/pipeline/folder.h"
#include "jobs/pipeline/runner.h"

namespace tarn {
namespace {

std::pair<catalog::Realm, catalog::Pipeline> read(catalog::Estate& estate, const std::string& folder,
                                                  const PipelineOptions& options) {
  catalog::Pipeline pipeline = jobs::read_pipeline(folder, options);
  if (options.user.empty()) return {estate.root(), std::move(pipeline)};
  const catalog::Account account = api::find_account(estate, options.user);
  pipeline.author = {account.user, account.user_id};
  return {account.realm, std::move(pipeline)};
}

}  // namespace

jobs::Tools api::pipeline_tools(sql::Engines& engines, std::function<std::string()> spark_submit) {
  return {[&engines](const std::string& target, const IngestOptions& options, const std::string& job) {
            ingest(engines, target, options, job);
          },
          [command = std::move(spark_submit)](const std::string& request, const ProgressCallback& progress) {
            return submit_to_spark(command(), request, progress);
          }};
}

std::vector<PlannedStep> Lake::plan_pipeline(const std::string& folder, const PipelineOptions& options) const {
  const catalog::Pipeline pipeline = read(*state_->estate, folder, options).second;
  const std::vector<jobs::Step> steps =
      jobs::plan_steps(pipeline, pipeline.schedule.day_at(state_->estate->env().clock->now_ms()));
  const std::vector<bool> chosen = jobs::select_steps(steps, options.select);
  std::vector<PlannedStep> planned;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    if (chosen[i]) planned.push_back(steps[i].describe(steps));
  }
  return planned;
}

PipelineResult Lake::run_pipeline(const std::string& folder, const PipelineOptions& options) const {
  const auto [realm, pipeline] = read(*state_->estate, folder, options);
  const jobs::Tools tools = api::pipeline_tools(*state_->engines, [&] { return options.spark_submit; });
  const auto goes_on = [&] { return !options.goes_on || options.goes_on(); };
  return jobs::run_pipeline({*state_->engines, realm, pipeline, tools, goes_on, options.full}, options);
}

std::string Lake::deploy_pipeline(const std::string& folder, const PipelineOptions& options) const {
  const auto [realm, pipeline] = read(*state_->estate, folder, options);
  jobs::deploy_pipeline(realm, pipeline);
  return pipeline.name;
}

std::vector<ViewRefresh> Lake::refresh_due_views(const ProgressCallback& progress) const {
  const std::scoped_lock lock(state_->refreshing);
  return state_->view_keeper.refresh_due(progress);
}

}  // namespace tarn
