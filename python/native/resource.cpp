#include "resource.h"

#include <unistd.h>

#include <chrono>
#include <vector>

#include "tarn/error.h"

namespace tarn::python {
namespace {

constexpr std::chrono::milliseconds kTick(20);

struct Owned {
  Owner owner = 0;
  pid_t process = 0;
  std::weak_ptr<Resource> resource;
};

struct Registry {
  std::mutex mutex;
  std::vector<Owned> entries;
};

// Never destroyed, since other threads may outlive static objects.
Registry& registry() {
  static auto* all = new Registry;
  return *all;
}

}  // namespace

Resource::Hold::Hold(Resource& resource, Call& call)
    : resource_(resource), call_(call), lock_(resource.use_, std::defer_lock) {
  while (!lock_.try_lock_for(kTick)) call.throw_if_cancelled();
  if (resource.is_closed_) throw Error(ErrorKind::Invalid, resource.closed_message_);
  outer_hook_ = call.on_cancel([&resource] { resource.interrupt(); });
  const std::scoped_lock lock(resource.holder_mutex_);
  resource.holder_ = &call;
}

Resource::Hold::~Hold() {
  call_.on_cancel(std::move(outer_hook_));
  const std::scoped_lock lock(resource_.holder_mutex_);
  resource_.holder_ = nullptr;
}

void Resource::close() {
  is_closed_ = true;
  std::unique_lock lock(use_, std::try_to_lock);
  while (!lock && !lock.try_lock_for(kTick)) {
    const std::scoped_lock holder_lock(holder_mutex_);
    if (holder_ != nullptr) holder_->cancel();
  }
  release();
}

void Resource::belong_to(Owner owner) {
  const std::scoped_lock lock(registry().mutex);
  std::erase_if(registry().entries, [](const Owned& entry) { return entry.resource.expired(); });
  registry().entries.push_back({owner, getpid(), weak_from_this()});
}

void Resource::close_all(std::optional<Owner> owner) {
  std::vector<std::shared_ptr<Resource>> open;
  {
    const std::scoped_lock lock(registry().mutex);
    for (const Owned& entry : registry().entries) {
      if (entry.process == getpid() && (!owner || entry.owner == *owner)) open.push_back(entry.resource.lock());
    }
  }
  for (const auto& resource : open) {
    if (resource) resource->close();
  }
}

}  // namespace tarn::python
