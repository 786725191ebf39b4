// Makes an object of the engine that is for one thread at a time safe to use from several, and to close from any.
// Nothing here may be called with the GIL, since whoever holds a resource may need it to read or free Python's data.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "call.h"

namespace tarn::python {

// Tells the resources of one tarn.Lake from another's.
using Owner = std::uint64_t;

class Resource : public std::enable_shared_from_this<Resource> {
 public:
  // The sole use of a resource. Throws if it is closed, or if the call is cancelled as it waits.
  class Hold {
   public:
    Hold(Resource& resource, Call& call);
    ~Hold();
    Hold(const Hold&) = delete;
    Hold& operator=(const Hold&) = delete;

   private:
    Resource& resource_;
    Call& call_;
    std::unique_lock<std::timed_mutex> lock_;
    std::function<void()> outer_hook_;
  };

  // `closed_message` is the error of any use after close().
  explicit Resource(std::string closed_message) : closed_message_(std::move(closed_message)) {}
  virtual ~Resource() = default;
  Resource(const Resource&) = delete;
  Resource& operator=(const Resource&) = delete;

  // Cancels the call that holds it, and waits for that.
  void close();

  // From now on close_all() closes it.
  void belong_to(Owner owner);
  // With no owner, those of every lake.
  static void close_all(std::optional<Owner> owner);

 protected:
  // Stops the holder's work, from another thread.
  virtual void interrupt() {}
  virtual void release() {}

 private:
  const std::string closed_message_;
  std::atomic<bool> is_closed_ = false;
  std::timed_mutex use_;
  std::mutex holder_mutex_;
  Call* holder_ = nullptr;
};

}  // namespace tarn::python
