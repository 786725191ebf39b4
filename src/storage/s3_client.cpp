#include <aws/core/Aws.h>
#include <aws/core/auth/AWSCredentialsProviderChain.h>
#include <aws/core/client/DefaultRetryStrategy.h>
#include <aws/core/utils/stream/PreallocatedStreamBuf.h>
#include <aws/s3/S3Client.h>
#include <aws/s3/model/AbortMultipartUploadRequest.h>
#include <aws/s3/model/CompleteMultipartUploadRequest.h>
#include <aws/s3/model/CopyObjectRequest.h>
#include <aws/s3/model/CreateMultipartUploadRequest.h>
#include <aws/s3/model/DeleteObjectRequest.h>
#include <aws/s3/model/GetObjectRequest.h>
#include <aws/s3/model/HeadObjectRequest.h>
#include <aws/s3/model/ListObjectsV2Request.h>
#include <aws/s3/model/PutObjectRequest.h>
#include <aws/s3/model/UploadPartRequest.h>

#include <sstream>

#include "base/error.h"
#include "base/variables.h"
#include "storage/object_store.h"

namespace tarn::storage {
namespace {

namespace model = Aws::S3::Model;
using Status = Aws::Http::HttpResponseCode;

constexpr std::size_t kSchemeBytes = std::string_view("s3://").size();

std::string bucket_of(const std::string& path) {
  return path.substr(kSchemeBytes, path.find('/', kSchemeBytes) - kSchemeBytes);
}

std::string key_of(const std::string& path) {
  const std::size_t slash = path.find('/', kSchemeBytes);
  return slash == std::string::npos ? "" : path.substr(slash + 1);
}

template <class Request>
Request request_for(const std::string& path) {
  Request request;
  request.SetBucket(bucket_of(path));
  request.SetKey(key_of(path));
  return request;
}

[[noreturn]] void fail_with(const Aws::S3::S3Error& error, const char* action, const std::string& path) {
  const auto status = static_cast<int>(error.GetResponseCode());
  const std::string& name = error.GetExceptionName();
  // No answer, a server's fault, an error within a 200, a time-out, a race between conditional writes, and throttling.
  const bool may_pass = status < 300 || (status >= 500 && status != 501) || status == 408 || status == 409 ||
                        status == 429 || name == "RequestTimeout";
  ErrorKind kind = may_pass ? ErrorKind::Unavailable : ErrorKind::Invalid;
  if (status == 404 && name != "NoSuchBucket") kind = ErrorKind::NotFound;
  if (status == 401 || status == 403) kind = ErrorKind::Denied;
  if (status == 501) kind = ErrorKind::Unsupported;
  const char* hint = kind == ErrorKind::Denied
                         ? " Access was denied. Check AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_PROFILE."
                         : "";
  throw Error(
      kind,
      fmt::format("cannot {} {}: {}{}{}{}", action, path, name, name.empty() ? "" : ": ", error.GetMessage(), hint),
      {.file = path});
}

template <class Outcome>
auto result_of(Outcome outcome, const char* action, const std::string& path) {
  if (!outcome.IsSuccess()) fail_with(outcome.GetError(), action, path);
  return outcome.GetResultWithOwnership();
}

// Lends bytes to a request without a copy.
class Body : private Aws::Utils::Stream::PreallocatedStreamBuf, public Aws::IOStream {
 public:
  explicit Body(std::string_view bytes)
      : PreallocatedStreamBuf(reinterpret_cast<unsigned char*>(const_cast<char*>(bytes.data())), bytes.size()),
        Aws::IOStream(this) {}
};

std::unique_ptr<Aws::S3::S3Client> connect() {
  Aws::InitAPI({});
  const std::string endpoint =
      variable("AWS_ENDPOINT_URL_S3").empty() ? variable("AWS_ENDPOINT_URL") : variable("AWS_ENDPOINT_URL_S3");
  Aws::Client::ClientConfigurationInitValues values;
  values.shouldDisableIMDS = true;  // For the region. Credentials may still come from there.
  Aws::S3::S3ClientConfiguration config(values);
  if (!variable("AWS_REGION").empty()) config.region = variable("AWS_REGION");
  config.endpointOverride = endpoint;
  config.useVirtualAddressing = endpoint.empty();
  config.caFile = variable("AWS_CA_BUNDLE");
  config.maxConnections = 64;
  config.connectTimeoutMs = 5000;
  config.requestTimeoutMs = 60'000;
  config.disableExpectHeader = true;
  // Compatible stores know none of the newer checksums.
  config.checksumConfig.requestChecksumCalculation = Aws::Client::RequestChecksumCalculation::WHEN_REQUIRED;
  config.checksumConfig.responseChecksumValidation = Aws::Client::ResponseChecksumValidation::WHEN_REQUIRED;
  // A hidden second try would turn a conditional write that won into one that was refused.
  config.retryStrategy = std::make_shared<Aws::Client::DefaultRetryStrategy>(0);
  return std::make_unique<Aws::S3::S3Client>(config);
}

class S3 : public ObjectStore {
 public:
  Page list(const std::string& prefix, bool deep, const std::string& token, int limit) override {
    model::ListObjectsV2Request request;
    const std::string start = key_of(prefix);
    request.WithBucket(bucket_of(prefix)).WithPrefix(start).WithMaxKeys(limit);
    if (!deep) request.SetDelimiter("/");
    if (!token.empty()) request.SetContinuationToken(token);
    const auto result = result_of(client().ListObjectsV2(request), "list", prefix);
    Page page{.next = result.GetIsTruncated() ? result.GetNextContinuationToken() : ""};
    for (const auto& object : result.GetContents()) page.keys.push_back(object.GetKey().substr(start.size()));
    for (const auto& folder : result.GetCommonPrefixes()) page.keys.push_back(folder.GetPrefix().substr(start.size()));
    return page;
  }

  std::optional<FileInfo> head(const std::string& key) override {
    if (key_of(key).empty()) return std::nullopt;
    auto outcome = client().HeadObject(request_for<model::HeadObjectRequest>(key));
    if (!outcome.IsSuccess() && outcome.GetError().GetResponseCode() == Status::NOT_FOUND) return std::nullopt;
    const auto result = result_of(std::move(outcome), "find", key);
    return FileInfo{result.GetContentLength(), result.GetLastModified().Millis()};
  }

  Versioned get(const std::string& key) override {
    auto result = result_of(client().GetObject(request_for<model::GetObjectRequest>(key)), "read", key);
    Versioned object{std::string(result.GetContentLength(), '\0'), result.GetETag()};
    read_body(result, std::ssize(object.bytes), object.bytes.data(), key);
    return object;
  }

  void get_range(const std::string& key, std::int64_t offset, std::int64_t size_bytes, char* out) override {
    auto request = request_for<model::GetObjectRequest>(key);
    request.SetRange(fmt::format("bytes={}-{}", offset, offset + size_bytes - 1));
    auto result = result_of(client().GetObject(request), "read", key);
    read_body(result, size_bytes, out, key);
  }

  void copy(const std::string& from, const std::string& to) override {
    auto request = request_for<model::CopyObjectRequest>(to);
    request.SetCopySource(from.substr(kSchemeBytes));
    result_of(client().CopyObject(request), "create", to);
  }

  bool put(const std::string& key, std::string_view bytes, const std::optional<std::string>& version) override {
    auto request = request_for<model::PutObjectRequest>(key);
    request.SetBody(std::make_shared<Body>(bytes));
    request.SetContentLength(std::ssize(bytes));
    if (version && version->empty()) request.SetIfNoneMatch("*");
    if (version && !version->empty()) request.SetIfMatch(*version);
    auto outcome = client().PutObject(request);
    if (!outcome.IsSuccess() && outcome.GetError().GetResponseCode() == Status::PRECONDITION_FAILED) return false;
    result_of(std::move(outcome), "write", key);
    return true;
  }

  void remove(const std::string& key) override {
    auto outcome = client().DeleteObject(request_for<model::DeleteObjectRequest>(key));
    if (!outcome.IsSuccess() && outcome.GetError().GetResponseCode() != Status::NOT_FOUND)
      fail_with(outcome.GetError(), "remove", key);
  }

  std::string start_upload(const std::string& key) override {
    return result_of(client().CreateMultipartUpload(request_for<model::CreateMultipartUploadRequest>(key)), "write",
                     key)
        .GetUploadId();
  }

  std::string upload_part(const std::string& key, const std::string& upload, int part,
                          std::string_view bytes) override {
    auto request = request_for<model::UploadPartRequest>(key);
    request.WithUploadId(upload)
        .WithPartNumber(part)
        .WithContentLength(std::ssize(bytes))
        .SetBody(std::make_shared<Body>(bytes));
    return result_of(client().UploadPart(request), "write", key).GetETag();
  }

  void finish_upload(const std::string& key, const std::string& upload, const std::vector<std::string>& tags) override {
    model::CompletedMultipartUpload parts;
    for (int i = 0; i < std::ssize(tags); ++i)
      parts.AddParts(model::CompletedPart().WithPartNumber(i + 1).WithETag(tags[i]));
    auto request = request_for<model::CompleteMultipartUploadRequest>(key);
    result_of(client().CompleteMultipartUpload(request.WithUploadId(upload).WithMultipartUpload(parts)), "write", key);
  }

  void abort_upload(const std::string& key, const std::string& upload) override {
    result_of(client().AbortMultipartUpload(request_for<model::AbortMultipartUploadRequest>(key).WithUploadId(upload)),
              "abort", key);
  }

 private:
  // One for the process, never destroyed: the SDK cannot be shut down safely while other threads may use it.
  static Aws::S3::S3Client& client() {
    static Aws::S3::S3Client* const shared = connect().release();
    return *shared;
  }

  static void read_body(model::GetObjectResult& result, std::int64_t size_bytes, char* out, const std::string& key) {
    if (result.GetContentLength() == size_bytes && result.GetBody().read(out, size_bytes).gcount() == size_bytes)
      return;
    throw Error(ErrorKind::Unavailable,
                fmt::format("cannot read {}: the answer does not have the {} bytes asked for", key, size_bytes),
                {.file = key});
  }
};

}  // namespace

std::shared_ptr<ObjectStore> s3_client() { return std::make_shared<S3>(); }

}  // namespace tarn::storage
