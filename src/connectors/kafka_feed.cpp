// A Kafka topic's messages. The job assigns itself every partition, and its positions are the table's, not the group's.
#include <librdkafka/rdkafka.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <map>

#include "base/error.h"
#include "base/text.h"
#include "connectors/address.h"
#include "connectors/event_parser.h"
#include "connectors/feed.h"

namespace tarn::connectors {
namespace {

using Clock = std::chrono::steady_clock;
using List = std::unique_ptr<rd_kafka_topic_partition_list_t, void (*)(rd_kafka_topic_partition_list_t*)>;

constexpr int kRequestMs = 5000;
constexpr int kWaitMs = 10;
constexpr std::chrono::seconds kMetadataPeriod(2);

constexpr const char* kSnapshot = "snapshot";  // Stored beside the offsets.

List new_list() { return {rd_kafka_topic_partition_list_new(1), rd_kafka_topic_partition_list_destroy}; }

std::string_view view(const void* bytes, std::size_t size) { return {static_cast<const char*>(bytes), size}; }

// What lasts from one connection to the next.
struct Topic {
  std::string_view part(int partition) {
    return parts.try_emplace(partition, fmt::format("{}:{}", name, partition)).first->second;
  }

  std::string name;
  std::string brokers;
  Properties settings;
  std::map<int, std::string> parts;
  std::optional<std::map<int, std::int64_t>> first_offsets;  // So that `latest` means one moment.
};

// `0:15,1:20`, with or without the topic first, as in Hudi Streamer's checkpoints.
std::map<int, std::int64_t> parse_offsets(const std::string& text, const std::string& topic) {
  std::vector<std::string> items = split_list(text);
  if (!items.empty() && items.front() == topic) items.erase(items.begin());
  std::map<int, std::int64_t> offsets;
  for (const std::string& item : items) {
    const std::size_t mark = item.find_first_of(":=");
    const auto partition = mark == std::string::npos ? 0 : parse_integer(item.substr(0, mark));
    const auto offset = parse_integer(item.substr(mark + 1));
    if (!partition || !offset || *offset < 0)
      fail(ErrorKind::Invalid, "the start {} is not earliest, latest, or offsets of {} such as 0:15,1:20", text, topic);
    offsets[static_cast<int>(*partition)] = *offset;
  }
  return offsets;
}

class Consumer {
 public:
  Consumer(const IngestOptions& options, Topic& topic, const FeedHost& host, Outlet& outlet)
      : options_(options),
        topic_(topic),
        host_(host),
        outlet_(outlet),
        parser_(event_format(options.input_format).value(), options.source_table) {
    std::unique_ptr<rd_kafka_conf_t, void (*)(rd_kafka_conf_t*)> settings(rd_kafka_conf_new(), rd_kafka_conf_destroy);
    std::array<char, 512> why{};
    for (const auto& [name, value] : topic.settings) {
      const auto result = rd_kafka_conf_set(settings.get(), name.c_str(), value.c_str(), why.data(), why.size());
      if (result != RD_KAFKA_CONF_OK) fail(ErrorKind::Invalid, "Kafka's setting {}: {}", name, why.data());
    }
    rd_kafka_conf_set_opaque(settings.get(), this);
    rd_kafka_conf_set_log_cb(settings.get(), nullptr);
    rd_kafka_conf_set_error_cb(settings.get(), [](rd_kafka_t* /*client*/, int code, const char* reason, void* self) {
      static_cast<Consumer*>(self)->note_trouble(code, reason);
    });
    client_.reset(rd_kafka_new(RD_KAFKA_CONSUMER, settings.get(), why.data(), why.size()));
    if (!client_) fail(ErrorKind::Invalid, "Kafka's settings: {}", why.data());
    std::ignore = settings.release();
    queue_.reset(rd_kafka_queue_get_consumer(client_.get()));
  }

  void run() {
    const int count = count_partitions();
    host_.connected();
    const Offsets stored = host_.follow({}).offsets;
    if (!stored.empty() && !stored.contains(std::string(topic_.part(0)))) {
      fail(ErrorKind::Invalid, "the job {} has read another source; name this one differently with --job",
           options_.job);
    }
    if (stored.contains(kSnapshot)) parser_.snapshot_position() = stored.at(kSnapshot);
    assign(count, stored);
    for (auto due = Clock::now() + kMetadataPeriod; !options_.once || !has_caught_up();) {
      poll();
      outlet_.between_transactions();
      if (Clock::now() < due) continue;
      acknowledge();
      if (count_partitions() != count) {
        outlet_.drain();
        throw Reopen();
      }
      due = Clock::now() + kMetadataPeriod;
    }
    outlet_.drain();
    acknowledge();
  }

 private:
  struct Partition {
    std::string_view part;
    std::int64_t next = 0;
    std::int64_t reported = -1;
    std::int64_t goal = 0;
  };

  void note_trouble(int code, const char* reason) {
    if (code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN) return;
    trouble_ = reason;
    is_denied_ = code == RD_KAFKA_RESP_ERR__AUTHENTICATION || code == RD_KAFKA_RESP_ERR__SSL;
  }

  [[noreturn]] void refuse(rd_kafka_resp_err_t code) {
    rd_kafka_poll(client_.get(), 0);
    ErrorKind kind =
        is_denied_ || code == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED ? ErrorKind::Denied : ErrorKind::Unavailable;
    // A broker that has just started says this of topics that exist.
    if (code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART && !topic_.first_offsets) kind = ErrorKind::NotFound;
    fail(kind, "kafka://{}/{}: {}", topic_.brokers, topic_.name, trouble_.empty() ? rd_kafka_err2str(code) : trouble_);
  }

  int count_partitions() {
    rd_kafka_poll(client_.get(), 0);
    trouble_.clear();
    const std::unique_ptr<rd_kafka_topic_t, void (*)(rd_kafka_topic_t*)> handle(
        rd_kafka_topic_new(client_.get(), topic_.name.c_str(), nullptr), rd_kafka_topic_destroy);
    if (!handle) fail(ErrorKind::Invalid, "{} is not a topic's name", topic_.name);
    const rd_kafka_metadata_t* found = nullptr;
    if (const auto code = rd_kafka_metadata(client_.get(), 0, handle.get(), &found, kRequestMs)) refuse(code);
    const std::unique_ptr<const rd_kafka_metadata_t, void (*)(const rd_kafka_metadata_t*)> metadata(
        found, rd_kafka_metadata_destroy);
    if (found->topic_cnt == 0) refuse(RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART);
    if (found->topics->err != RD_KAFKA_RESP_ERR_NO_ERROR) refuse(found->topics->err);
    return found->topics->partition_cnt;
  }

  // For every partition in one request. `end` is RD_KAFKA_OFFSET_BEGINNING or _END.
  std::map<int, std::int64_t> watermarks(int count, std::int64_t end) {
    const List list = new_list();
    for (int i = 0; i < count; ++i) rd_kafka_topic_partition_list_add(list.get(), topic_.name.c_str(), i)->offset = end;
    if (const auto code = rd_kafka_offsets_for_times(client_.get(), list.get(), kRequestMs)) refuse(code);
    std::map<int, std::int64_t> offsets;
    for (const auto& entry : std::span(list->elems, list->cnt)) {
      if (entry.err != RD_KAFKA_RESP_ERR_NO_ERROR) refuse(entry.err);
      offsets[entry.partition] = entry.offset;
    }
    return offsets;
  }

  // A table that does not exist yet cannot store where `latest` was, so until it does the group keeps that.
  std::map<int, std::int64_t> remembered(std::map<int, std::int64_t> ends) {
    constexpr std::string_view kMark = "start";
    const List list = new_list();
    for (const auto& [partition, end] : ends)
      rd_kafka_topic_partition_list_add(list.get(), topic_.name.c_str(), partition);
    const std::span entries(list->elems, list->cnt);
    const auto is_marked = [&](const auto& entry) { return view(entry.metadata, entry.metadata_size) == kMark; };
    if (const auto code = rd_kafka_committed(client_.get(), list.get(), kRequestMs)) refuse(code);
    if (std::ranges::any_of(entries, is_marked)) {
      for (const auto& entry : entries) ends[entry.partition] = is_marked(entry) ? entry.offset : 0;
      return ends;
    }
    for (auto& entry : entries) {
      entry.offset = ends[entry.partition];
      rd_kafka_mem_free(nullptr, entry.metadata);
      entry.metadata = std::memcpy(rd_kafka_mem_malloc(nullptr, kMark.size()), kMark.begin(), kMark.size());
      entry.metadata_size = kMark.size();
    }
    if (const auto code = rd_kafka_commit(client_.get(), list.get(), /*async=*/0)) refuse(code);
    return ends;
  }

  void assign(int count, const Offsets& stored) {
    auto lows = watermarks(count, RD_KAFKA_OFFSET_BEGINNING);
    auto highs = watermarks(count, RD_KAFKA_OFFSET_END);
    if (!stored.empty()) topic_.first_offsets.emplace();
    if (!topic_.first_offsets) {
      const std::string& start = options_.start;
      topic_.first_offsets = start == "latest" ? remembered(highs) : lows;
      if (start != "latest" && start != "earliest") {
        for (const auto& [partition, offset] : parse_offsets(start, topic_.name)) {
          if (!lows.contains(partition)) fail(ErrorKind::Invalid, "{} has no partition {}", topic_.name, partition);
          (*topic_.first_offsets)[partition] = offset;
        }
      }
    }
    const List list = new_list();
    for (int i = 0; i < count; ++i) {
      // A partition that is new since then starts at 0.
      Partition& partition = partitions_.emplace_back(
          Partition{.part = topic_.part(i), .next = (*topic_.first_offsets)[i], .goal = highs[i]});
      if (const auto at = stored.find(std::string(partition.part)); at != stored.end()) partition.next = at->second;
      if (partition.next < lows[i]) refuse_offset(i, fmt::format("it now starts at {}", lows[i]));
      rd_kafka_topic_partition_list_add(list.get(), topic_.name.c_str(), i)->offset = partition.next;
    }
    report();
    if (const auto code = rd_kafka_assign(client_.get(), list.get())) refuse(code);
    // A new leader's end can lag for a moment, so the broker is left to judge an offset beyond it.
    for (Partition& partition : partitions_) {
      if (partition.next > partition.goal) partition.goal = partition.next + 1;
    }
  }

  [[noreturn]] void refuse_offset(int partition, const std::string& why) const {
    fail(ErrorKind::Invalid,
         "{}, partition {}, does not have the job's offset {}: {}. Messages were lost to retention, or the topic was "
         "made again; to go on without them, use a new --job",
         topic_.name, partition, partitions_.at(partition).next, why);
  }

  bool has_caught_up() const {
    return std::ranges::all_of(partitions_,
                               [](const Partition& partition) { return partition.next >= partition.goal; });
  }

  void poll() {
    constexpr int kMessagesAtOnce = 1000;
    for (int i = 0; i < kMessagesAtOnce; ++i) {
      const std::unique_ptr<rd_kafka_message_t, void (*)(rd_kafka_message_t*)> message(
          rd_kafka_consume_queue(queue_.get(), i == 0 ? kWaitMs : 0), rd_kafka_message_destroy);
      if (!message) break;
      take(*message);
    }
    report();
  }

  void take(const rd_kafka_message_t& message) {
    if (message.err == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET) refuse_offset(message.partition, "it is out of range");
    const bool is_end = message.err == RD_KAFKA_RESP_ERR__PARTITION_EOF;
    if (message.err != RD_KAFKA_RESP_ERR_NO_ERROR && !is_end) {
      trouble_ = rd_kafka_message_errstr(&message);
      refuse(message.err);
    }
    Partition& partition = partitions_.at(message.partition);
    if (is_end) {
      // Markers of transactions have offsets, but are no messages.
      partition.goal = partition.next = std::max(partition.next, message.offset);
      return;
    }
    if (message.offset < partition.next) return;
    partition.next = message.offset + 1;
    parser_.parse(view(message.key, message.key_len), view(message.payload, message.len),
                  {partition.part, message.offset}, outlet_.batch());
    const std::int64_t time_ms = parser_.committed_ms().value_or(rd_kafka_message_timestamp(&message, nullptr));
    if (time_ms > 0) outlet_.note_time(time_ms);
  }

  void report() {
    std::int64_t behind = 0;
    for (int i = 0; i < std::ssize(partitions_); ++i) {
      Partition& partition = partitions_[i];
      if (std::exchange(partition.reported, partition.next) != partition.next)
        outlet_.batch().ends[std::string(partition.part)] = partition.next;
      std::int64_t low = 0;
      std::int64_t high = 0;
      rd_kafka_get_watermark_offsets(client_.get(), topic_.name.c_str(), i, &low, &high);
      behind += std::max<std::int64_t>(0, std::max(high, partition.goal) - partition.next);
    }
    outlet_.batch().behind = behind;
    if (parser_.snapshot_position() > 0 && !outlet_.batch().ends.empty())
      outlet_.batch().ends[kSnapshot] = parser_.snapshot_position();
  }

  // Only for Kafka's own tools, which show a group's lag, so a failure does not matter.
  void acknowledge() {
    Offsets stored = outlet_.stored();
    if (stored.empty() || stored == acknowledged_) return;
    const List list = new_list();
    for (int i = 0; i < std::ssize(partitions_); ++i) {
      const auto at = stored.find(std::string(partitions_[i].part));
      if (at != stored.end())
        rd_kafka_topic_partition_list_add(list.get(), topic_.name.c_str(), i)->offset = at->second;
    }
    acknowledged_ = std::move(stored);
    const std::unique_ptr<rd_kafka_queue_t, void (*)(rd_kafka_queue_t*)> answers(rd_kafka_queue_new(client_.get()),
                                                                                 rd_kafka_queue_destroy);
    rd_kafka_commit_queue(client_.get(), list.get(), answers.get(), nullptr, nullptr);
    if (options_.once) rd_kafka_event_destroy(rd_kafka_queue_poll(answers.get(), 1000));
  }

  // Leaving a group that it never joined would only wait for the broker.
  static void destroy(rd_kafka_t* client) { rd_kafka_destroy_flags(client, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE); }

  const IngestOptions& options_;
  Topic& topic_;
  const FeedHost& host_;
  Outlet& outlet_;
  EventParser parser_;
  std::string trouble_;
  bool is_denied_ = false;
  std::vector<Partition> partitions_;
  Offsets acknowledged_;
  std::unique_ptr<rd_kafka_t, void (*)(rd_kafka_t*)> client_{nullptr, destroy};
  std::unique_ptr<rd_kafka_queue_t, void (*)(rd_kafka_queue_t*)> queue_{nullptr, rd_kafka_queue_destroy};
};

class KafkaFeed : public Feed {
 public:
  KafkaFeed(const IngestOptions& options, const std::string& group) : options_(options) {
    const Url url(options.from);
    if (url.hosts.empty() || url.path.empty() || !url.user.empty())
      fail(ErrorKind::Invalid, "write Kafka's address as kafka://host:port/topic, and give a login as settings");
    if (!event_format(options.input_format))
      fail(ErrorKind::Invalid, "Kafka's messages are debezium-json, canal-json or json, and not {}",
           options.input_format);
    topic_ = {.name = url.path, .brokers = url.hosts, .settings = options.kafka};
    Properties& settings = topic_.settings;
    settings.insert(url.query.begin(), url.query.end());
    if (!options.password_file.empty()) settings["sasl.password"] = read_password(options.password_file);
    settings.insert({{"bootstrap.servers", url.hosts},
                     {"group.id", group},
                     {"client.id", "tarn"},
                     {"fetch.wait.max.ms", "50"},
                     {"fetch.queue.backoff.ms", "10"},
                     {"queued.max.messages.kbytes", "32768"}});
    for (const auto& [name, value] :
         {std::pair{"enable.auto.commit", "false"}, {"enable.partition.eof", "true"}, {"auto.offset.reset", "error"}}) {
      if (!settings.try_emplace(name, value).second) fail(ErrorKind::Invalid, "tarn sets {} itself; see --start", name);
    }
  }

  void run(const FeedHost& host, Outlet& outlet) override { Consumer(options_, topic_, host, outlet).run(); }

  std::string locate(const Event& event) const override {
    const std::string_view part = event.place.part;
    return fmt::format("{}, partition {}, offset {}", topic_.name, part.substr(part.rfind(':') + 1),
                       event.place.offset);
  }

 private:
  const IngestOptions& options_;
  Topic topic_;
};

}  // namespace

std::unique_ptr<Feed> kafka_feed(const IngestOptions& options, const std::string& name) {
  return std::make_unique<KafkaFeed>(options, name);
}

}  // namespace tarn::connectors
