// A SQL connection and a change reader, each with the result that is still streaming from it.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "rows.h"
#include "tarn/lake.h"

namespace tarn::python {

struct Answer {
  std::shared_ptr<Rows> rows;
  std::vector<ResultColumn> columns;
  std::vector<std::string> notices;
  std::optional<WriteResult> written;
};

class Session : public Resource {
 public:
  explicit Session(Connection connection);
  ~Session() override;

  // What is left of the previous result is read into memory first, if anyone still has it.
  Answer execute(Call& call, const std::string& statement, const Parameters& parameters, bool controls_transaction);

 private:
  void interrupt() override;
  void release() override;

  std::optional<Connection> connection_;
  std::weak_ptr<Rows> streaming_;
};

// One poll of a table's changes.
class Feed : public Resource {
 public:
  explicit Feed(ChangeReader reader);

  // Null if there is no new commit.
  std::shared_ptr<Rows> poll(Call& call);
  const std::string& position() const { return position_; }
  void acknowledge(Call& call);

 private:
  void interrupt() override;
  void release() override;

  std::optional<ChangeReader> reader_;
  std::weak_ptr<Rows> streaming_;
  std::string position_;
};

}  // namespace tarn::python
