#include "api/spark_submit.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <filesystem>
#include <optional>
#include <thread>
#include <vector>

#include "base/error.h"
#include "base/text.h"
#include "storage/storage.h"

namespace tarn::api {
namespace {

using namespace std::chrono_literals;
using std::chrono::steady_clock;

constexpr auto kGrace = 60s;
constexpr std::size_t kLogBytes = 2000;

std::vector<std::string> words_of(const std::string& command) {
  std::vector<std::string> words;
  char quote = 0;
  bool is_in_word = false;
  for (const char c : command) {
    const bool is_gap = quote == 0 && std::isspace(static_cast<unsigned char>(c)) != 0;
    if (!is_gap && !is_in_word) words.emplace_back();
    is_in_word = !is_gap;
    if (c == quote || (quote == 0 && (c == '\'' || c == '"'))) {
      quote = quote == 0 ? c : '\0';
    } else if (!is_gap) {
      words.back() += c;
    }
  }
  if (quote != 0 || words.empty()) fail(ErrorKind::Invalid, "the spark-submit command is empty, or has an open quote");
  return words;
}

class Application {
 public:
  Application() : folder_(std::filesystem::temp_directory_path() / "tarn-spark-XXXXXX") {
    if (mkdtemp(folder_.data()) == nullptr) fail(ErrorKind::Unavailable, "cannot make the folder {}", folder_);
    wanted_ = open(path("wanted").c_str(), O_CREAT | O_WRONLY | O_CLOEXEC, 0600);
    if (wanted_ < 0 || flock(wanted_, LOCK_EX) != 0) fail(ErrorKind::Unavailable, "cannot lock a file in {}", folder_);
  }
  Application(const Application&) = delete;
  Application& operator=(const Application&) = delete;

  ~Application() {
    end();
    close(wanted_);
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
  }

  std::optional<std::string> read(const char* name) const { return files_->read_if_present(path(name)); }

  void start(std::vector<std::string> words, const std::string& request) {
    files_->write(path("request"), request);
    files_->write(path("tarn_job.py"), "from tarn.spark._application import main\n\nmain()\n");
    words.insert(words.end(), {path("tarn_job.py"), folder_});
    std::vector<char*> arguments;
    arguments.reserve(words.size() + 1);
    for (std::string& word : words) arguments.push_back(word.data());
    arguments.push_back(nullptr);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, path("log").c_str(), O_CREAT | O_WRONLY, 0600);
    posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
    // In a group of its own, so that Ctrl-C reaches it only as a cancel, and with no signal blocked or ignored.
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigset_t signals;
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    pid_t process = 0;
    const int problem = posix_spawnp(&process, arguments[0], &actions, &attributes, arguments.data(), environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    if (problem != 0) {
      fail(ErrorKind::NotFound, "cannot run {}: {}; name it by --spark-submit or TARN_SPARK_SUBMIT", words[0],
           std::generic_category().message(problem));
    }
    process_ = process;
  }

  bool is_running() {
    if (process_ != 0 && waitpid(process_, nullptr, WNOHANG) != 0) process_ = 0;
    return process_ != 0;
  }

  // It waits for this lock, so it also stops if this process dies.
  void ask_to_stop() const { flock(wanted_, LOCK_UN); }

  void end() {
    if (!is_running()) return;
    kill(-process_, SIGKILL);
    waitpid(std::exchange(process_, 0), nullptr, 0);
  }

 private:
  std::string path(const char* name) const { return storage::join_path(folder_, name); }

  const std::shared_ptr<storage::Storage> files_ = storage::local_storage();
  std::string folder_;
  int wanted_ = -1;
  pid_t process_ = 0;
};

// The file "status" has how many of the present stage's tasks are done, in thousandths.
Progress status_of(const Application& application) {
  const auto done = parse_integer(application.read("status").value_or(""));
  if (!done) return {.stage = "waiting"};
  return {.stage = "writing", .fraction = static_cast<double>(*done) / 1000};
}

}  // namespace

std::string submit_to_spark(const std::string& command, const std::string& request, const ProgressCallback& progress) {
  Application application;
  application.start(words_of(command), request);
  std::optional<steady_clock::time_point> deadline;
  for (; application.is_running(); std::this_thread::sleep_for(50ms)) {
    if (!deadline && progress && !progress(status_of(application))) {
      application.ask_to_stop();
      deadline = steady_clock::now() + kGrace;
    }
    if (deadline && steady_clock::now() > *deadline) application.end();
  }
  if (const auto result = application.read("result")) return *result;
  const bool has_begun = application.read("begun").has_value();
  if (deadline && !has_begun) fail(ErrorKind::Cancelled, "cancelled; nothing was written");
  // A refused option comes first, and a failure last.
  std::string log = application.read("log").value_or("");
  if (log.size() > kLogBytes) log.replace(kLogBytes / 4, log.size() - kLogBytes, "\n...\n");
  fail(has_begun ? ErrorKind::CommitUnknown : ErrorKind::Unavailable, "the Spark application ended {}. Its output:\n{}",
       has_begun ? "without a result, and may have committed" : "before it began the work", log);
}

}  // namespace tarn::api
