// Statements and PostgreSQL's protocol, against a scratch lake. Statements really run, so fuzz.py confines these.
#include <arrow/type.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <condition_variable>
#include <filesystem>
#include <thread>

#include "api/lake_state.h"
#include "server/postgres/binary.h"
#include "server/postgres/conversation.h"
#include "server/postgres/copy_format.h"
#include "server/postgres/scram.h"
#include "server/postgres/startup.h"
#include "server/postgres/values.h"
#include "sql/dialect.h"
#include "sql/postgres/dialect.h"
#include "sql/statements/spark_clauses.h"
#include "sql/statements/type_syntax.h"
#include "targets.h"

namespace tarn::fuzz {
namespace {

namespace postgres = server::postgres;

LakeOptions lake_options() { return {.memory_bytes = 512 << 20, .threads = 1}; }

class ScratchLake {
 public:
  ScratchLake() : path_(std::filesystem::temp_directory_path() / "tarn-fuzz-XXXXXX") {
    require(mkdtemp(path_.data()) != nullptr, "a folder can be made");
    Connection connection = Lake::open(path_, lake_options()).connect();
    connection.query(
        "CREATE TABLE t (id INT, ver BIGINT, name STRING, fee DECIMAL(9,2), day STRING) USING hudi "
        "PARTITIONED BY (day) TBLPROPERTIES (primaryKey = 'id')");
    connection.query("INSERT INTO t VALUES (1, 1, 'a', 2, 'd1')");
    connection.query("CREATE USER admin PASSWORD 'only-for-fuzzing' ADMIN");
  }
  ~ScratchLake() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }
  ScratchLake(const ScratchLake&) = delete;
  ScratchLake& operator=(const ScratchLake&) = delete;

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

struct Sql {
  ScratchLake folder;
  Connection connection = Lake::open(folder.path(), lake_options()).connect();
};

struct Served {
  ScratchLake folder;
  server::Hub hub{api::open_estate(folder.path(), lake_options()),
                  {.max_request_bytes = 1 << 20, .query_timeout_seconds = 1},
                  [](std::string_view) {}};
  sql::Visitor admin = hub.logins.by_header("Basic YWRtaW46b25seS1mb3ItZnV6emluZw==", {"postgres", "local"});
};

// Made anew now and then, since the inputs drop and change things.
template <class State>
State& recent() {
  constexpr int kUses = 2000;
  static std::unique_ptr<State> state;
  static int uses = 0;
  if (uses++ % kUses == 0) {
    state.reset();
    state = std::make_unique<State>();
  }
  return *state;
}

void run_briefly(Connection& connection, const std::string& statement) {
  const std::jthread watchdog([&](const std::stop_token& stop) {
    std::mutex mutex;
    std::condition_variable_any never;
    std::unique_lock lock(mutex);
    while (!never.wait_for(lock, stop, std::chrono::milliseconds(500), [&] { return stop.stop_requested(); }))
      connection.cancel();
  });
  connection.query(statement).next_text();
}

template <class Serve>
void play_client(std::string_view bytes, const Serve& serve) {
  std::array<int, 2> ends{};
  require(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) == 0, "sockets can be made");
  const std::jthread client([&] {
    send(ends[0], bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
    shutdown(ends[0], SHUT_WR);
    for (std::array<char, 4096> answer{}; recv(ends[0], answer.data(), answer.size(), 0) > 0;) continue;
    close(ends[0]);
  });
  postgres::Wire wire(ends[1]);
  wire.check_wait = [](auto /*waited*/, bool /*is_sending*/) {};
  serve(wire);
}

void decode_copy(std::string_view bytes) {
  using Kind = postgres::CopyFormat::Kind;
  for (const Kind kind : {Kind::Text, Kind::Csv, Kind::Binary}) {
    attempt([&] {
      postgres::CopyDecoder decoder({.kind = kind}, 1 << 20);
      for (const std::string_view piece : {bytes.substr(0, bytes.size() / 2), bytes.substr(bytes.size() / 2)}) {
        decoder.add(piece);
        while (decoder.next()) continue;
      }
      decoder.finish();
      decoder.next();
    });
  }
}

void decode_value(std::string_view bytes) {
  postgres::Reader in(bytes);
  const std::uint32_t oid = in.count();
  for (const bool is_binary : {false, true}) attempt([&] { postgres::from_wire(in.rest(), oid, is_binary); });
  postgres::to_binary(std::string(in.rest()), oid);
}

}  // namespace

// Running is a thousand times slower than parsing, so it is only for what begins with a semicolon.
void statements(std::string_view bytes) {
  find_placeholders(bytes);
  attempt([&] { sql::to_duckdb_dialect(bytes); });
  attempt([&] { sql::take_spark_clauses(bytes); });
  attempt([&] {
    sql::Parser parser(bytes);
    sql::parse_attributes(parser, arrow::field("column", sql::parse_type(parser)));
  });
  attempt([&] { sql::from_postgres_dialect(bytes, {}); });
  const std::vector<Statement> script = split_statements(bytes);
  if (!bytes.starts_with(';')) return;
  Connection& connection = recent<Sql>().connection;
  for (const Statement& statement : script) attempt([&] { run_briefly(connection, statement.text); });
  connection.query("ROLLBACK");
}

// The first byte chooses: COPY's rows, a value, the start-up, a login, or the messages after one.
void postgres_wire(std::string_view bytes) {
  const std::string_view rest = bytes.substr(1);
  if (bytes[0] == 'C') return decode_copy(rest);
  if (bytes[0] == 'V') return decode_value(rest);
  if (bytes[0] == 'S') return play_client(rest, [](postgres::Wire& wire) { postgres::read_startup(wire, nullptr); });
  Served& served = recent<Served>();
  play_client(rest, [&](postgres::Wire& wire) {
    if (bytes[0] == 'L') {
      // Failures from one address are slowed.
      static int logins = 0;
      postgres::authenticate(wire, served.hub.logins, "admin", {"postgres", std::to_string(++logins)});
      return;
    }
    server::Client client(served.hub, served.admin);
    postgres::converse(served.hub, wire, client, {{"user", "admin"}}, "12345678");
  });
}

}  // namespace tarn::fuzz
