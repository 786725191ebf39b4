// Changes a table with SQL, using nothing but tarn's headers: embedding LAKE
#include <tarn/lake.h>

#include <exception>
#include <iostream>

int main(int argc, char** argv) try {
  tarn::Connection sql = tarn::Lake::open(argc > 1 ? argv[1] : "lake").connect();
  sql.execute("CREATE TABLE IF NOT EXISTS accounts (id BIGINT PRIMARY KEY, plan STRING)", {});
  sql.execute("INSERT INTO accounts VALUES (1, 'free'), (2, 'free')", {});
  if (const auto written = sql.execute("UPDATE accounts SET plan = $plan WHERE id = 1", {{"plan", "pro"}}).written())
    std::cout << "updated " << written->updated << '\n';
} catch (const tarn::Error& error) {
  std::cerr << "tarn: " << error.what() << '\n';
  return 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
