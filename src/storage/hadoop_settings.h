// Where an HDFS cluster answers HTTP, by Hadoop's own configuration files.
#pragma once

#include <string>
#include <vector>

namespace tarn::storage {

// URLs such as http://host:9870, for the name service or host:port of an hdfs:// path.
std::vector<std::string> name_node_urls(const std::string& authority);

// Whom a cluster without Kerberos takes this process for.
std::string hadoop_user();

}  // namespace tarn::storage
