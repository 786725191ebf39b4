// The requests of WebHDFS to one cluster, with failover between its name nodes, and Kerberos where it asks for that.
// Thread safe.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tarn/options.h"

namespace tarn::storage {

class WebHdfs {
 public:
  struct Request {
    const char* method = "GET";
    std::string path;  // Within the cluster.
    Properties parameters;
    std::string_view upload;
    // Laid over `parameters` once an answer has been lost. Empty if it must not be sent again.
    std::optional<Properties> again = Properties();
  };

  struct Reply {
    std::string body;
    std::string exception;  // Its class's short name. Empty on success.
    std::string message;
    bool was_lost = false;  // Whether an earlier sending may have taken effect.
  };

  explicit WebHdfs(const std::string& authority);

  // Throws Unavailable if no active name node answers, and Denied if it takes nobody's word.
  Reply send(Request request);

 private:
  class Connection;
  struct Answer;

  Answer exchange(Connection& connection, const std::string& name_node, const Request& request);

  const std::vector<std::string> name_nodes_;
  const std::string user_;
  std::atomic<std::size_t> active_ = 0;
  std::atomic<bool> is_secure_ = false;
  std::mutex mutex_;
  std::vector<std::shared_ptr<Connection>> idle_;
};

}  // namespace tarn::storage
