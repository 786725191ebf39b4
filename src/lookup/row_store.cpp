#include "lookup/row_store.h"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <utility>

namespace tarn::lookup {
namespace {

constexpr std::size_t kWordBytes = 4;
constexpr std::size_t kMaxBytes = (std::size_t{1} << 32) * kWordBytes;
constexpr std::size_t kStepBytes = 256 << 10;
constexpr std::size_t kSpareRows = 1024;

std::atomic<std::size_t> all_held_bytes = 0;

std::uint32_t load(std::uint32_t& word) { return std::atomic_ref(word).load(std::memory_order_acquire); }
void store(std::uint32_t& word, std::uint32_t value) { std::atomic_ref(word).store(value, std::memory_order_release); }
std::size_t slot_of(std::uint64_t hash, std::size_t slots) { return (hash >> 32) * slots >> 32; }

// Nearly every lookup would otherwise miss the TLB too.
void use_huge_pages(void* start, std::size_t size_bytes) {
  constexpr std::size_t kHugeBytes = 2 << 20;
  const std::size_t skipped = kHugeBytes - (reinterpret_cast<std::uintptr_t>(start) % kHugeBytes);
  if (size_bytes > 2 * kHugeBytes) madvise(static_cast<char*>(start) + skipped, size_bytes - skipped, MADV_HUGEPAGE);
}

void make_slots(std::vector<std::uint32_t>& slots, std::size_t rows) {
  const std::size_t count = (rows * 3 / 2) + kSpareRows;
  slots = std::vector<std::uint32_t>();
  slots.reserve(count);
  use_huge_pages(slots.data(), count * kWordBytes);
  slots.resize(count);
}

}  // namespace

struct RowStore::Header {
  std::string_view row() const { return {reinterpret_cast<const char*>(this + 1), size_bytes}; }
  std::size_t words() const { return (sizeof(Header) + size_bytes + kWordBytes - 1) / kWordBytes; }

  slice::KeyHash identity;
  Place next = 0;             // In its bucket.
  std::uint32_t removed = 0;  // By this version.
  std::uint32_t size_bytes = 0;
};

// Only the pages that are touched take memory, and rows never move.
RowStore::RowStore(std::shared_ptr<const Layout> layout, std::size_t limit_bytes)
    : layout_(std::move(layout)),
      limit_bytes_(limit_bytes),
      capacity_bytes_(std::min(limit_bytes, kMaxBytes - kWordBytes)),
      words_(static_cast<std::uint32_t*>(
          mmap(nullptr, capacity_bytes_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0))) {
  if (words_ == MAP_FAILED) throw DoesNotFit();
  use_huge_pages(words_, capacity_bytes_);
}

RowStore::~RowStore() {
  munmap(words_, capacity_bytes_);
  all_held_bytes -= reserved_bytes_;
}

std::size_t RowStore::held_bytes() { return all_held_bytes; }

RowStore::Header& RowStore::at(Place place) const { return *reinterpret_cast<Header*>(words_ + place); }

std::uint32_t& RowStore::bucket_of(std::string_view key) const {
  return buckets_[slot_of(slice::hash_key(key).high, buckets_.size())];
}

template <class Visit>
void RowStore::for_each_stored(const Visit& visit) const {
  for (Place place = 1; place < end_; place += at(place).words()) {
    if (at(place).removed == 0) visit(place);
  }
}

template <class Visit>
void RowStore::for_each_of(slice::KeyHash identity, const Visit& visit) const {
  const std::size_t slots = by_identity_.size();
  for (std::size_t slot = slot_of(identity.high, slots); by_identity_[slot] != 0; slot = (slot + 1) % slots) {
    Header& header = at(by_identity_[slot]);
    if (header.identity == identity && header.removed == 0) visit(header);
  }
}

void RowStore::reserve() {
  const std::size_t needed = (end_ + buckets_.size() + by_identity_.size()) * kWordBytes;
  if (needed <= reserved_bytes_) return;
  const std::size_t more = needed - reserved_bytes_ + kStepBytes;
  reserved_bytes_ += more;
  if (all_held_bytes.fetch_add(more) + more > limit_bytes_) throw DoesNotFit();
}

// A key that changes often would leave a long trail, so rows that no reader can see are dropped from its start.
void RowStore::link(Place place) {
  constexpr int kTidiedRows = 4;
  const std::uint32_t oldest_read = next_version_ - std::ssize(published_);
  std::uint32_t& bucket = bucket_of(layout_->key_of(at(place).row()));
  std::uint32_t* from = &bucket;
  for (int i = 0; i < kTidiedRows && dead_rows_ > 0 && *from != 0; ++i) {
    Header& other = at(*from);
    if (other.removed != 0 && other.removed <= oldest_read) {
      store(*from, other.next);
    } else {
      from = &other.next;
    }
  }
  at(place).next = bucket;
  store(bucket, place);
}

void RowStore::index_identity(Place place) {
  const std::size_t slots = by_identity_.size();
  std::size_t slot = slot_of(at(place).identity.high, slots);
  while (by_identity_[slot] != 0 && (dead_rows_ == 0 || at(by_identity_[slot]).removed == 0)) slot = (slot + 1) % slots;
  identity_slots_used_ += std::exchange(by_identity_[slot], place) == 0 ? 1 : 0;
}

void RowStore::index_identities() {
  make_slots(by_identity_, live_rows());
  identity_slots_used_ = 0;
  for_each_stored([&](Place place) { index_identity(place); });
}

void RowStore::add(std::string_view row, slice::KeyHash identity) {
  const Header header{.identity = identity, .size_bytes = static_cast<std::uint32_t>(row.size())};
  if ((end_ + header.words()) * kWordBytes > capacity_bytes_) throw DoesNotFit();
  const Place place = std::exchange(end_, end_ + header.words());
  std::ranges::copy(row, reinterpret_cast<char*>(new (words_ + place) Header(header) + 1));
  ++stored_rows_;
  reserve();
  if (buckets_.empty()) return;
  link(place);
  identity_slots_used_ < by_identity_.size() / 8 * 7 ? index_identity(place) : index_identities();
}

std::size_t RowStore::count(slice::KeyHash identity) const {
  std::size_t found = 0;
  for_each_of(identity, [&](Header&) { ++found; });
  return found;
}

void RowStore::remove_all(slice::KeyHash identity, const std::function<void(std::string_view row)>& on_removal) {
  for_each_of(identity, [&](Header& header) {
    store(header.removed, next_version_);
    ++dead_rows_;
    on_removal(header.row());
  });
}

std::shared_ptr<const RowStore::Version> RowStore::publish() {
  if (buckets_.empty()) {
    make_slots(buckets_, stored_rows_);
    for_each_stored([&](Place place) { link(place); });
    index_identities();
    reserve();
  }
  auto version = std::make_shared<const Version>(next_version_++, end_);
  published_.emplace_back(version);
  while (published_.front().expired()) published_.pop_front();
  return version;
}

bool RowStore::is_worn() const {
  return dead_rows_ > (live_rows() / 4) + kSpareRows || stored_rows_ > 2 * buckets_.size();
}

std::shared_ptr<RowStore> RowStore::copy() const {
  auto fresh = std::make_shared<RowStore>(layout_, limit_bytes_);
  for_each_stored([&](Place place) { fresh->add(at(place).row(), at(place).identity); });
  return fresh;
}

// Each pass starts the memory reads that the next one needs.
Matches RowStore::find(const Packed& keys, const Version& version, std::size_t most_rows) const {
  constexpr std::size_t kKeysAtOnce = 64;
  Matches matches;
  matches.rows.reserve(keys.size());
  matches.probes.reserve(keys.size());
  std::array<std::uint32_t*, kKeysAtOnce> buckets{};
  std::array<Place, kKeysAtOnce> firsts{};
  for (std::size_t start = 0; start < keys.size(); start += kKeysAtOnce) {
    const std::size_t count = std::min(kKeysAtOnce, keys.size() - start);
    for (std::size_t i = 0; i < count; ++i) __builtin_prefetch(buckets[i] = &bucket_of(keys[start + i]));
    for (std::size_t i = 0; i < count; ++i) {
      firsts[i] = load(*buckets[i]);
      __builtin_prefetch(&at(firsts[i]).next);
      __builtin_prefetch(words_ + firsts[i] + 16);
    }
    for (std::size_t i = 0; i < count; ++i) {
      if (firsts[i] != 0) __builtin_prefetch(&at(load(at(firsts[i]).next)).next);
    }
    for (std::size_t i = 0; i < count; ++i) {
      const std::string_view key = keys[start + i];
      for (Place place = firsts[i]; place != 0; place = load(at(place).next)) {
        Header& header = at(place);
        const std::uint32_t removed = load(header.removed);
        if (place >= version.end || (removed != 0 && removed <= version.number) || !header.row().starts_with(key))
          continue;
        matches.rows.push_back(header.row());
        matches.probes.push_back(start + i);
        if (matches.rows.size() > most_rows) return matches;
      }
    }
  }
  return matches;
}

}  // namespace tarn::lookup
