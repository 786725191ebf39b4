// tarn in a warm process, for run.py. It speaks the line protocol that systems.py describes.
#include <chrono>
#include <iostream>
#include <nlohmann/json.hpp>
#include <string>

#include "tarn/lake.h"

namespace {

using nlohmann::json;

json query(tarn::Connection& connection, const std::string& sql) {
  json answer = json::array();
  tarn::Result result = connection.query(sql);
  for (tarn::TextRows rows = result.next_text(); !rows.empty(); rows = result.next_text()) {
    for (const auto& row : rows) {
      json& cells = answer.emplace_back(json::array());
      for (const auto& cell : row) cells.push_back(cell.value_or(""));
    }
  }
  return answer;
}

json perform(const tarn::Lake& lake, tarn::Connection& connection, const json& request) {
  const std::string action = request.at("action");
  if (action == "query") return query(connection, request.at("sql"));
  tarn::LoadOptions options;
  if (action == "load") {
    const json& given = request.at("options");
    const std::vector<std::string> none;
    options = {.key = given.value("key", none),
               .order_by = given.value("order_by", none),
               .partition_by = given.value("partition_by", none),
               .properties = given.value("settings", tarn::Properties())};
  } else if (action != "upsert") {
    throw tarn::Error(tarn::ErrorKind::Invalid, "unknown action " + action);
  }
  lake.load(request.at("table"), {request.at("file").get<std::string>()}, options);
  return json::array();
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) {
    std::cerr << "usage: bench_driver LAKE\n";
    return 2;
  }
  const tarn::Lake lake = tarn::Lake::open(argv[1]);
  tarn::Connection connection = lake.connect();
  std::cout << json{{"version", std::string("tarn ") + tarn::version()}} << '\n' << std::flush;
  for (std::string line; std::getline(std::cin, line);) {
    const json request = json::parse(line);
    const auto start = std::chrono::steady_clock::now();
    const json rows = perform(lake, connection, request);
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    std::cout << json{{"seconds", elapsed.count()}, {"rows", rows}} << '\n' << std::flush;
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
