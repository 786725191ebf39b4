#include "server/postgres/conversation.h"

#include <algorithm>
#include <map>

#include "base/error.h"
#include "server/postgres/copy.h"
#include "server/postgres/portal.h"
#include "server/postgres/session_state.h"
#include "server/postgres/values.h"
#include "sql/postgres/types.h"

namespace tarn::server::postgres {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kMaxNamed = 4096;
// An open transaction keeps its snapshots from the cleaner.
constexpr auto kIdleInTransaction = 1h;

void send_report(Wire& wire, char type, const char* severity, const char* state, std::string_view message) {
  wire.send(type, Writer()
                      .raw("S")
                      .text(severity)
                      .raw("V")
                      .text(severity)
                      .raw("C")
                      .text(state)
                      .raw("M")
                      .text(message)
                      .text("")
                      .bytes);
}

std::vector<std::int16_t> read_formats(Reader& in) {
  std::vector<std::int16_t> formats(in.count());
  for (std::int16_t& format : formats) format = in.int16();
  return formats;
}

struct Prepared {
  std::string text;
  std::vector<std::uint32_t> oids;    // 0 where neither the client nor a Describe has said.
  std::vector<std::uint32_t> stated;  // By the client.
  std::vector<ResultColumn> columns;  // As a Describe gave them.
};

class Conversation {
 public:
  Conversation(Hub& hub, Wire& wire, Client& client, const Properties& startup)
      : hub_(hub), wire_(wire), client_(client), state_(client, startup) {}

  void run() {
    wire_.check_wait = [this](auto waited, bool is_sending) { check_wait(waited, is_sending); };
    const std::shared_ptr<void> forget(nullptr,
                                       [&](void*) { wire_.check_wait = [](auto, bool) { throw Disconnected(); }; });
    ready();
    for (bool skips = false;;) {
      const Message message = wire_.receive(hub_.options.max_request_bytes);
      if (message.type == 'X') return;
      if (std::string_view("QPBDECSHdcf").find(message.type) == std::string_view::npos)
        fail(ErrorKind::Unsupported, "the protocol's message of type {} is not supported",
             static_cast<int>(message.type));
      // After an error, an extended query's messages are dropped up to its Sync.
      if (!skips) skips = !attempt([&] { handle(message); }) && message.type != 'Q';
      if (message.type == 'S') skips = false;
      if (message.type == 'S' || (message.type == 'Q' && !skips)) ready();
    }
  }

 private:
  void check_wait(std::chrono::steady_clock::duration waited, bool is_sending) {
    if (!is_sending && hub_.admission.is_closed())
      throw Refusal(Refusal::Cause::Stopping, "the server is shutting down");
    if (!is_sending && waited > kIdleInTransaction && state_.status() != 'I') throw Disconnected();
    const bool is_stopped = sending_ != nullptr && *sending_ && (*sending_)->is_stopped();
    // A client that reads nothing cannot be told.
    if (is_sending && waited > 1s && (is_stopped || (hub_.admission.is_closed() && sending_ == nullptr)))
      throw Disconnected();
    if (is_sending && waited > std::chrono::seconds(hub_.options.query_timeout_seconds)) throw Disconnected();
    // A portal that is left open would keep its place in the tenant's quota.
    for (auto& [name, portal] : portals_) {
      if (!is_sending && portal.answer && portal.answer->is_stopped()) portal.set_aside(0);
    }
  }

  bool attempt(const std::function<void()>& work) {
    const std::shared_ptr<void> forget(nullptr, [&](void*) { sending_ = nullptr; });
    try {
      work();
      return true;
    } catch (const Disconnected&) {
      throw;
    } catch (const std::exception& error) {
      const auto* refusal = dynamic_cast<const Refusal*>(&error);
      if (refusal != nullptr && (refusal->cause == Refusal::Cause::Stopping || !wire_.is_in_step())) throw;
      sending_ = nullptr;
      portals_.clear();
      state_.note_failure();
      send_error(wire_, error, false);
      return false;
    }
  }

  void ready() {
    if (state_.status() == 'I') portals_.clear();
    for (const auto& [name, value] : state_.changed_settings()) wire_.send('S', Writer().text(name).text(value).bytes);
    wire_.send('Z', std::string(1, state_.status()));
    wire_.flush();
  }

  void handle(const Message& message) {
    Reader in(message.body);
    switch (message.type) {
      case 'Q':
        return query(in.text());
      case 'P':
        return parse(in);
      case 'B':
        return bind_portal(in);
      case 'D':
        return in.bytes(1) == "S" ? describe(find(statements_, in.text())) : describe(find(portals_, in.text()));
      case 'E': {
        const std::string name = in.text();
        Portal& portal = find(portals_, name);
        return execute(portal, in.int32());
      }
      case 'C':
        in.bytes(1) == "S" ? statements_.erase(in.text()) : portals_.erase(in.text());
        return wire_.send('3');
      case 'H':
        return wire_.flush();
      default:  // A Sync, or the rest of a COPY that has failed.
        return;
    }
  }

  template <class Value>
  static Value& find(std::map<std::string, Value>& named, const std::string& name) {
    const auto found = named.find(name);
    if (found == named.end()) fail(ErrorKind::NotFound, "the prepared statement or portal \"{}\" does not exist", name);
    return found->second;
  }

  template <class Value>
  static void keep(std::map<std::string, Value>& named, const std::string& name, Value value) {
    if (named.size() >= kMaxNamed && !named.contains(name))
      fail(ErrorKind::Invalid, "a connection holds at most {} prepared statements, and as many portals", kMaxNamed);
    named.insert_or_assign(name, std::move(value));
  }

  // Unlike PostgreSQL's, a message's statements each commit by themselves.
  void query(const std::string& script) {
    portals_.erase("");
    const std::vector<Statement> statements = split_statements(script);
    if (statements.empty()) wire_.send('I');
    for (const Statement& statement : statements) {
      Portal portal;
      portal.bound.statement = statement.text;
      start(portal);
      if (portal.tag.empty()) describe_columns(wire_, portal.columns, {});
      execute(portal, 0);
    }
  }

  void parse(Reader& in) {
    const std::string name = in.text();
    const std::vector<Statement> statements = split_statements(in.text());
    if (statements.size() > 1) fail(ErrorKind::Invalid, "cannot insert multiple commands into a prepared statement");
    Prepared prepared{statements.empty() ? "" : statements[0].text};
    prepared.stated.resize(in.count());
    for (std::uint32_t& oid : prepared.stated) oid = in.int32();
    prepared.stated.resize(std::max(prepared.stated.size(), count_parameters(prepared.text)));
    prepared.oids = prepared.stated;
    keep(statements_, name, std::move(prepared));
    wire_.send('1');
  }

  void bind_portal(Reader& in) {
    const std::string name = in.text();
    const std::string source = in.text();
    const Prepared& prepared = find(statements_, source);
    const std::vector<std::int16_t> formats = read_formats(in);
    std::vector<Argument> arguments(in.count());
    if (arguments.size() != prepared.oids.size())
      fail(ErrorKind::Invalid, "{} values are given for {} parameters", arguments.size(), prepared.oids.size());
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      if (const auto bytes = in.value()) arguments[i].text = from_wire(*bytes, prepared.oids[i], is_binary(formats, i));
      arguments[i].type = parameter_type(prepared.oids[i], arguments[i].text);
    }
    Portal portal;
    portal.bound = server::bind(prepared.text, arguments);
    portal.formats = read_formats(in);
    portal.columns = prepared.columns;
    keep(portals_, name, std::move(portal));
    wire_.send('2');
  }

  void describe(Prepared& prepared) {
    std::vector<Argument> arguments;
    arguments.reserve(prepared.stated.size());
    for (const std::uint32_t oid : prepared.stated)
      arguments.push_back({std::nullopt, parameter_type(oid, std::nullopt)});
    sql::Description description;
    if (!prepared.text.empty() && state_.status() != 'E') {
      set_results_aside();
      description = client_.describe(state_.query_of(server::bind(prepared.text, arguments).statement));
    }
    Writer out;
    out.int16(std::ssize(arguments));
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      if (prepared.stated[i] == 0)
        prepared.oids[i] = sql::postgres_column(description.parameter_types[std::to_string(i + 1)]).oid;
      out.int32(prepared.oids[i]);
    }
    wire_.send('t', out.bytes);
    prepared.columns = description.shape ? description.shape->columns() : std::vector<ResultColumn>();
    describe_columns(wire_, prepared.columns, {});
  }

  // Only running a statement shows for certain what it gives. Clients execute every portal that they describe.
  void describe(Portal& portal) {
    if (!portal.has_started && !portal.bound.statement.empty() && verb_of(portal.bound.statement) != "COPY") {
      portal.columns.clear();
      start(portal);
    }
    describe_columns(wire_, portal.columns, portal.formats);
  }

  void execute(Portal& portal, std::int64_t limit) {
    if (portal.bound.statement.empty()) return wire_.send('I');
    if (!portal.has_started) start(portal);
    sending_ = &portal.answer;
    portal.send(wire_, limit);
    sending_ = nullptr;
  }

  void set_results_aside() {
    for (auto& [name, portal] : portals_) portal.set_aside(hub_.options.max_request_bytes);
  }

  std::string forget_statements(const std::string& statement) {
    sql::Parser parser(statement);
    if (parser.accept("DISCARD ALL")) {
      state_.discard();
      statements_.clear();
      return "DISCARD ALL";
    }
    if (!parser.accept("DEALLOCATE")) return "";
    parser.accept("PREPARE");
    if (!parser.accept("ALL")) return statements_.erase(parser.name("a statement")) > 0 ? "DEALLOCATE" : "";
    std::erase_if(statements_, [](const auto& entry) { return !entry.first.empty(); });
    return "DEALLOCATE ALL";
  }

  std::int64_t run_copy(const Copy& copy, Portal& portal) {
    if (copy.is_in) {
      state_.note_write();
      return copy_in(copy, client_, wire_, hub_.options);
    }
    portal.answer = client_.run(copy.query, portal.bound.parameters);
    sending_ = &portal.answer;
    const std::int64_t count = copy_out(copy, *portal.answer, wire_);
    sending_ = nullptr;
    return count;
  }

  void start(Portal& portal) {
    const std::string verb = verb_of(portal.bound.statement);
    if (verb == "COMMIT" || verb == "ROLLBACK") {
      for (auto& [name, other] : portals_) other.set_aside(0);
    }
    set_results_aside();
    portal.has_started = true;
    const auto [statement, tag] = state_.begin(portal.bound.statement);
    portal.tag = tag.empty() ? forget_statements(statement) : tag;
    if (!portal.tag.empty()) return;
    const auto copy = parse_copy(statement);
    if (copy && !copy->is_in && !only_reads(copy->query))
      fail(ErrorKind::Invalid, "COPY needs a query that gives rows");
    if (state_.takes_only_reads() && (copy ? copy->is_in : !only_reads(statement)))
      fail(ErrorKind::Denied, "permission denied: the session is read-only");
    if (copy) {
      portal.tag = fmt::format("COPY {}", run_copy(*copy, portal));
      return;
    }
    portal.start(client_, statement);
    const sql::Rows& rows = portal.answer->rows();
    if (rows.written() || (!portal.answer->has_rows() && client_.session().has_temporary_changes()))
      state_.note_write();
    for (const std::string& notice : rows.remarks()) send_report(wire_, 'N', "NOTICE", "00000", notice);
  }

  Hub& hub_;
  Wire& wire_;
  Client& client_;
  SessionState state_;
  std::map<std::string, Prepared> statements_;
  std::map<std::string, Portal> portals_;
  const std::optional<Answer>* sending_ = nullptr;
};

}  // namespace

void send_error(Wire& wire, const std::exception& error, bool is_fatal) {
  const char* state = dynamic_cast<const InFailedTransaction*>(&error) != nullptr ? "25P02" : codes_of(error).sql_state;
  send_report(wire, 'E', is_fatal ? "FATAL" : "ERROR", state, error.what());
}

void converse(Hub& hub, Wire& wire, Client& client, const Properties& startup, const std::string& cancel_key) {
  Conversation conversation(hub, wire, client, startup);
  wire.send('R', Writer().int32(0).bytes);
  wire.send('K', cancel_key);
  conversation.run();
}

}  // namespace tarn::server::postgres
