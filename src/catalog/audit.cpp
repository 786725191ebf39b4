#include "catalog/audit.h"

#include <arrow/util/utf8.h>

#include <algorithm>
#include <chrono>

#include "base/encoding.h"
#include "base/error.h"
#include "catalog/formats.h"

namespace tarn::catalog {
namespace {

constexpr std::size_t kMaxTextBytes = 4096;
constexpr std::size_t kMaxWaiting = 10'000;

// Any client can send any bytes, and PostgreSQL stores only text.
void make_storable(std::string& text) {
  if (text.size() > kMaxTextBytes) {
    std::size_t size = kMaxTextBytes;
    while (size > 0 && !starts_character(text[size])) --size;
    text = text.substr(0, size) + "...";
  }
  arrow::util::InitializeUTF8();
  const bool is_valid = arrow::util::ValidateUTF8(text);
  std::ranges::replace_if(text, [&](char c) { return c == '\0' || (!is_valid && (c & 0x80) != 0); }, '?');
}

}  // namespace

Audit::Audit(const Home& home) : store_(home, "audit", audit_formats()) {}

Audit::~Audit() {
  try {
    flush();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): nobody is left to tell.
  }
}

void Audit::add(AuditEvent event) {
  for (std::string* text : {&event.user, &event.statement, &event.detail}) make_storable(*text);
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  std::unique_lock lock(mutex_);
  if (waiting_.size() >= kMaxWaiting) {
    lock.unlock();
    flush();
    lock.lock();
  }
  last_us_ = std::max<std::int64_t>(last_us_ + 1, std::chrono::duration_cast<std::chrono::microseconds>(now).count());
  event.time_us = last_us_;
  waiting_.push_back(std::move(event));
}

void Audit::flush() {
  const std::scoped_lock alone(flushing_);
  std::unique_lock lock(mutex_);
  const std::vector<AuditEvent> events = waiting_;
  lock.unlock();
  if (events.empty()) return;
  store_.atomically([&] {
    for (const AuditEvent& event : events) {
      store_.write("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                   {std::to_string(event.time_us), event.user, event.event, event.outcome, event.protocol,
                    event.address, event.statement, event.detail});
    }
  });
  lock.lock();
  waiting_.erase(waiting_.begin(), waiting_.begin() + std::ssize(events));
}

// Two processes may log in one microsecond, so a page ends with all the events of its last.
std::vector<AuditEvent> Audit::after(std::int64_t time_us) {
  std::vector<AuditEvent> events;
  for (const auto& row : store_.read(
           "SELECT * FROM events WHERE time_us > ?1 AND time_us <= (SELECT max(time_us) FROM "
           "(SELECT time_us FROM events WHERE time_us > ?1 ORDER BY time_us LIMIT 2000) AS page) ORDER BY time_us",
           {std::to_string(time_us)})) {
    events.push_back({std::stoll(row[0]), row[1], row[2], row[3], row[4], row[5], row[6], row[7]});
  }
  return events;
}

void Audit::forget_before(std::int64_t time_us) {
  store_.change("DELETE FROM events WHERE time_us < ?", {std::to_string(time_us)});
}

void Audit::destroy() {
  const std::scoped_lock lock(flushing_, mutex_);
  waiting_.clear();
  store_.destroy();
}

}  // namespace tarn::catalog
