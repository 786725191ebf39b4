// The SQL of pg_catalog's views and macros.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace tarn::sql {

// Its body calls the arguments arg1, arg2 and arg3.
struct PostgresMacro {
  const char* name;
  int least_arguments;
  int most_arguments;
  std::string body;
};

const std::map<std::string, std::string>& postgres_views();
const std::vector<PostgresMacro>& postgres_macros();

}  // namespace tarn::sql
