// Calls in Thrift's binary protocol over a plain socket. For one thread at a time.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "format/thrift.h"

namespace tarn::metastore {

// A map's children are its keys and values in turn.
using format::thrift::Node;

class ThriftClient {
 public:
  // Takes the first of the comma list that answers, each as thrift://host:port. Throws Unavailable.
  explicit ThriftClient(const std::string& addresses);

  // The result's field 0 is the value, and any other is an exception. Throws Unsupported for an unknown method.
  Node call(const std::string& method, std::vector<Node> arguments);

 private:
  class Socket;

  std::string address_;
  std::shared_ptr<Socket> socket_;
  std::uint32_t calls_ = 0;
};

}  // namespace tarn::metastore
