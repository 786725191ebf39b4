#include "call.h"

#include <nanobind/nanobind.h>
#include <unistd.h>

#include <chrono>
#include <future>
#include <map>
#include <optional>
#include <thread>
#include <utility>

#include "tarn/error.h"

namespace tarn::python {
namespace {

namespace nb = nanobind;

constexpr std::chrono::milliseconds kTick(20);
constexpr int kTicksAtExit = 500;  // A load that waits on a pipe cannot be cancelled.

struct Running {
  std::mutex mutex;
  std::map<Call*, pid_t> calls;  // A forked child inherits its parent's, which never end.
  std::atomic<bool> is_exiting = false;
};

// Never destroyed, since other threads may outlive static objects.
Running& running() {
  static auto* all = new Running;
  return *all;
}

bool is_main_thread() { return gettid() == getpid(); }

std::exception_ptr attempt(const Work& work, Call& call) {
  try {
    work(call);
    return nullptr;
  } catch (const Error&) {
    return std::current_exception();
  } catch (const std::bad_alloc&) {
    return std::make_exception_ptr(Error(ErrorKind::Unavailable, "out of memory"));
  } catch (const std::exception& error) {
    return std::make_exception_ptr(Error(ErrorKind::Internal, error.what()));
  }
}

bool may_have_committed(const std::exception_ptr& failure) {
  try {
    if (failure) std::rethrow_exception(failure);
  } catch (const Error& error) {
    return error.kind() == ErrorKind::CommitUnknown;
  }
  return false;
}

// Only the main thread can run signal handlers, so it hands the work to another and stays free for them.
std::exception_ptr attempt_watching_signals(const Work& work, Call& call, std::optional<nb::python_error>& interrupt) {
  auto outcome = std::async(std::launch::async, [&] { return attempt(work, call); });
  while (true) {
    {
      const nb::gil_scoped_release unlocked;
      if (interrupt) call.cancel();
      if (outcome.wait_for(kTick) == std::future_status::ready) return outcome.get();
    }
    if (PyErr_CheckSignals() == 0) continue;
    nb::python_error raised;
    if (!interrupt) interrupt.emplace(std::move(raised));
  }
}

int raise_again(void* interrupt) {
  const std::unique_ptr<nb::python_error> owned(static_cast<nb::python_error*>(interrupt));
  owned->restore();
  return -1;
}

void end_thread_if_exiting() {
  if (!running().is_exiting || is_main_thread()) return;
  PyErr_SetNone(PyExc_SystemExit);
  throw nb::python_error();
}

bool holds_gil() {
#ifdef Py_LIMITED_API
  // From 3.12 on, a thread has a current state only while it holds the lock.
  return PyThreadState_GetDict() != nullptr;
#else
  return PyGILState_Check() != 0;
#endif
}

}  // namespace

Call::Call() {
  const std::scoped_lock lock(running().mutex);
  running().calls.emplace(this, getpid());
}

Call::~Call() {
  const std::scoped_lock lock(running().mutex);
  running().calls.erase(this);
}

void Call::cancel() {
  is_cancelled_ = true;
  const std::scoped_lock lock(mutex_);
  if (hook_) hook_();
}

void Call::throw_if_cancelled() const {
  if (is_cancelled_) throw Error(ErrorKind::Cancelled, "cancelled");
}

ProgressCallback Call::progress() const {
  return [this](const Progress& /*progress*/) { return !is_cancelled_; };
}

std::function<void()> Call::on_cancel(std::function<void()> hook) {
  const std::scoped_lock lock(mutex_);
  return std::exchange(hook_, std::move(hook));
}

void run(const Work& work, const std::function<void()>& keep) {
  end_thread_if_exiting();
  Call call;
  std::optional<nb::python_error> interrupt;
  std::exception_ptr failure;
  if (is_main_thread()) {
    failure = attempt_watching_signals(work, call, interrupt);
  } else {
    const nb::gil_scoped_release unlocked;
    failure = attempt(work, call);
  }
  if (!failure && keep) keep();
  end_thread_if_exiting();
  // A bare interrupt would say that nothing was written.
  if (interrupt && !may_have_committed(failure)) throw nb::python_error(std::move(*interrupt));
  if (failure) std::rethrow_exception(failure);
}

void run_for_library(const Work& work) {
  if (running().is_exiting || !is_main_thread()) {
    Call call;
    std::optional<nb::gil_scoped_release> unlocked;
    if (!running().is_exiting && holds_gil()) unlocked.emplace();
    if (const auto failure = attempt(work, call)) std::rethrow_exception(failure);
    return;
  }
  const nb::gil_scoped_acquire locked;
  try {
    run(work);
  } catch (nb::python_error& interrupt) {
    Py_AddPendingCall(raise_again, new nb::python_error(std::move(interrupt)));
    throw Error(ErrorKind::Cancelled, "cancelled");
  }
}

void stop_other_threads() {
  running().is_exiting = true;
  const nb::gil_scoped_release unlocked;
  for (int tick = 0; tick < kTicksAtExit; ++tick) {
    {
      const std::scoped_lock lock(running().mutex);
      std::erase_if(running().calls, [](const auto& call) { return call.second != getpid(); });
      if (running().calls.empty()) return;
      for (const auto& [call, process] : running().calls) call->cancel();
    }
    std::this_thread::sleep_for(kTick);
  }
}

}  // namespace tarn::python
