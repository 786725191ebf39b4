#include "cli/statement_history.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <system_error>

#include "base/text.h"
#include "base/variables.h"

namespace tarn::cli {
namespace {

namespace fs = std::filesystem;

constexpr int kEntriesKept = 1000;

fs::path history_file() {
  const bool has_home = variable("XDG_STATE_HOME").starts_with('/') || variable("HOME").starts_with('/');
  return has_home ? fs::path(state_home()) / "tarn/history" : fs::path();
}

// Errs towards forgetting: a password in a URL can hold any character, so any @ after a scheme counts.
bool may_hold_secret(const std::string& entry) {
  const std::string text = lower(entry);
  const auto marks = {"password", "passwd", "secret", "identified", "token '", "pwd=", "token=", "signature=", "sig="};
  return text.find('@', text.find("://")) != std::string::npos ||
         std::ranges::any_of(marks, [&text](const char* mark) { return text.find(mark) != std::string::npos; });
}

}  // namespace

StatementHistory::StatementHistory() : file_(history_file()), entries_(read_file()) {}

void StatementHistory::add(const std::string& entry) {
  if (entry.empty() || may_hold_secret(entry)) return;
  HistEvent event;
  history(entries_.get(), &event, H_ENTER, entry.c_str());
  if (!file_.empty()) append_to_file(entry);
}

StatementHistory::Entries StatementHistory::read_file() const {
  Entries entries(history_init(), &history_end);
  HistEvent event;
  history(entries.get(), &event, H_SETSIZE, kEntriesKept);
  history(entries.get(), &event, H_SETUNIQUE, 1);
  history(entries.get(), &event, H_LOAD, file_.c_str());
  return entries;
}

// Reads the file again first, to keep what other shells have added. libedit makes it readable by its owner alone.
void StatementHistory::append_to_file(const std::string& entry) const {
  const Entries stored = read_file();
  HistEvent event;
  history(stored.get(), &event, H_ENTER, entry.c_str());
  std::error_code ignored;
  fs::create_directories(file_.parent_path(), ignored);
  const fs::path draft = fmt::format("{}.{}", file_.string(), getpid());
  if (history(stored.get(), &event, H_SAVE, draft.c_str()) > 0) fs::rename(draft, file_, ignored);
  fs::remove(draft, ignored);
}

}  // namespace tarn::cli
