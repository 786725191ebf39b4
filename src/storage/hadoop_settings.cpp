#include "storage/hadoop_settings.h"

#include <aws/core/utils/xml/XmlSerializer.h>
#include <fmt/format.h>
#include <pwd.h>
#include <unistd.h>

#include <array>

#include "base/error.h"
#include "base/text.h"
#include "base/variables.h"
#include "storage/storage.h"
#include "tarn/options.h"

namespace tarn::storage {
namespace {

Properties read_settings() {
  std::string folder = variable("HADOOP_CONF_DIR");
  if (folder.empty())
    folder = variable("HADOOP_HOME").empty() ? "/etc/hadoop/conf" : variable("HADOOP_HOME") + "/etc/hadoop";
  Properties settings;
  for (const char* name : {"core-site.xml", "hdfs-site.xml"}) {
    const std::string path = join_path(folder, name);
    const auto text = local_storage()->read_if_present(path);
    if (!text) continue;
    const auto document = Aws::Utils::Xml::XmlDocument::CreateFromXmlString(*text);
    if (!document.WasParseSuccessful()) fail(ErrorKind::Invalid, "{} is not XML: {}", path, document.GetErrorMessage());
    for (auto entry = document.GetRootElement().FirstChild("property"); !entry.IsNull();
         entry = entry.NextNode("property"))
      settings[std::string(trim(entry.FirstChild("name").GetText()))] = trim(entry.FirstChild("value").GetText());
  }
  return settings;
}

std::string host_of(const std::string& address) { return address.substr(0, address.rfind(':')); }

}  // namespace

std::vector<std::string> name_node_urls(const std::string& authority) {
  const std::string rpc_key = "dfs.namenode.rpc-address";
  Properties settings = read_settings();
  const bool is_tls = settings["dfs.http.policy"] == "HTTPS_ONLY";
  const std::string scheme = is_tls ? "https" : "http";
  std::vector<std::string> suffixes;
  for (const std::string& id : split_list(settings["dfs.ha.namenodes." + authority]))
    suffixes.push_back(fmt::format(".{}.{}", authority, id));
  for (const auto& [name, value] : settings) {
    if (suffixes.empty() && name.starts_with(rpc_key) &&
        (value == authority || name == fmt::format("{}.{}", rpc_key, authority)))
      suffixes.push_back(name.substr(rpc_key.size()));
  }
  if (suffixes.empty()) suffixes.emplace_back();
  std::vector<std::string> urls;
  for (const std::string& suffix : suffixes) {
    const std::string address = settings[fmt::format("dfs.namenode.{}-address{}", scheme, suffix)];
    const std::size_t colon = address.rfind(':');
    const std::string port = colon != std::string::npos ? address.substr(colon + 1) : (is_tls ? "9871" : "9870");
    std::string host = suffix.empty() ? host_of(authority) : host_of(address);
    if (host.empty() || host == "0.0.0.0") host = host_of(settings[rpc_key + suffix]);
    urls.push_back(fmt::format("{}://{}:{}", scheme, host, port));
  }
  return urls;
}

std::string hadoop_user() {
  if (std::string name = variable("HADOOP_USER_NAME"); !name.empty()) return name;
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 16384> text{};
  getpwuid_r(geteuid(), &entry, text.data(), text.size(), &found);
  return found != nullptr ? found->pw_name : variable("USER");
}

}  // namespace tarn::storage
