// Splits one level of JSON into cells, without copying it. For one thread.
#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "connectors/cells.h"

namespace tarn::connectors {

struct Member {
  std::string_view name;  // Empty in an array.
  Cell value;
};

using Members = std::vector<Member>;

// A null if there is none.
Cell find_member(const Members& members, std::string_view name);

class JsonSplitter {
 public:
  JsonSplitter();
  ~JsonSplitter();
  JsonSplitter(const JsonSplitter&) = delete;
  JsonSplitter& operator=(const JsonSplitter&) = delete;

  // `json` is an object or array that lies in `arena`, where text with escapes goes too. Throws Invalid.
  void split(std::string_view json, Arena& arena, Members& members);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tarn::connectors
