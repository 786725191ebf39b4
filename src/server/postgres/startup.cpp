#include "server/postgres/startup.h"

#include "base/error.h"

namespace tarn::server::postgres {
namespace {

constexpr std::int32_t kVersion3 = 3 << 16;
constexpr std::int32_t kCancelRequest = 80'877'102;
constexpr std::int32_t kTlsRequest = 80'877'103;
constexpr std::int32_t kGssRequest = 80'877'104;
constexpr std::int64_t kMaxStartupBytes = 10'000;

}  // namespace

Startup read_startup(Wire& wire, ssl_ctx_st* tls) {
  for (int round = 0; round < 3; ++round) {
    const Message message = wire.receive(kMaxStartupBytes, /*has_type=*/false);
    Reader in(message.body);
    const std::int32_t code = in.int32();
    if (code == kCancelRequest) return {.cancel_key = std::string(in.rest())};
    if (code == kTlsRequest || code == kGssRequest) {
      const bool agrees = code == kTlsRequest && tls != nullptr && !wire.has_tls();
      wire.send_raw(agrees ? "S" : "N");
      if (agrees) wire.start_tls(tls);
      continue;
    }
    if (code >> 16 != 3) fail(ErrorKind::Unsupported, "only version 3 of the protocol is supported");
    Startup startup;
    for (std::string name = in.text(); !name.empty(); name = in.text()) startup.settings[name] = in.text();
    if (code != kVersion3) wire.send('v', Writer().int32(kVersion3).int32(0).bytes);
    return startup;
  }
  throw Disconnected();
}

}  // namespace tarn::server::postgres
