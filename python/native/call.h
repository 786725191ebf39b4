// One call from Python into the engine: it runs without the GIL, and can be told to stop.
#pragma once

#include <atomic>
#include <functional>
#include <mutex>

#include "tarn/progress.h"

namespace tarn::python {

class Call {
 public:
  Call();
  ~Call();
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

  // From any thread. Repeat it until the call ends, as one that comes just before a statement starts is lost.
  void cancel();
  bool is_cancelled() const { return is_cancelled_; }
  void throw_if_cancelled() const;
  ProgressCallback progress() const;

  // For work that reports no progress. Returns the hook that it replaces.
  std::function<void()> on_cancel(std::function<void()> hook);

 private:
  std::atomic<bool> is_cancelled_ = false;
  std::mutex mutex_;
  std::function<void()> hook_;
};

using Work = std::function<void(Call&)>;

// Call with the GIL. If a signal handler raises meanwhile, the work is cancelled and awaited, and that is thrown.
// `keep` runs with the GIL if the work succeeded, even then: it is how a commit that stands gets reported.
void run(const Work& work, const std::function<void()>& keep = {});

// For a callback from another library, on any thread, with or without the GIL. Throws only Error. What a signal handler
// raised is raised again once the interpreter has control.
void run_for_library(const Work& work);

// Call with the GIL, before the interpreter exits. Ends other threads' calls, and makes their later ones raise
// SystemExit.
void stop_other_threads();

}  // namespace tarn::python
