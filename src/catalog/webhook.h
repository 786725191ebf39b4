// Tells another system that something has happened.
#pragma once

#include <string>

namespace tarn::catalog {

// Waits five seconds at most, and follows no redirect. Returns what went wrong, without the URL, which may be a secret.
std::string post_json(const std::string& url, const std::string& body, const std::string& bearer_token = "");

}  // namespace tarn::catalog
