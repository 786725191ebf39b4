#include "jobs/context.h"

namespace tarn::jobs {

bool Context::pause(std::int64_t duration_ms) const {
  constexpr std::int64_t kStepMs = 50;
  for (; duration_ms > 0 && goes_on(); duration_ms -= kStepMs) env().clock->sleep_ms(std::min(duration_ms, kStepMs));
  return goes_on();
}

void Context::notice(const std::string& text, bool may_repeat) {
  const std::scoped_lock lock(notice_mutex);
  if (options.on_notice && (may_repeat || noticed.insert(text).second)) options.on_notice(text);
}

}  // namespace tarn::jobs
