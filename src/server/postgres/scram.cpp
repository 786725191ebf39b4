#include "server/postgres/scram.h"

#include "base/error.h"
#include "catalog/credentials.h"
#include "catalog/crypto.h"

namespace tarn::server::postgres {
namespace {

constexpr const char* kMechanism = "SCRAM-SHA-256";
constexpr std::int64_t kMaxMessageBytes = 4096;
enum Step : std::uint8_t { kOffer = 10, kContinue = 11, kFinal = 12 };

void require(bool is_well_formed) {
  if (!is_well_formed) throw Refusal(Refusal::Cause::Login, "authentication failed: the SCRAM exchange is malformed");
}

std::string reply(Wire& wire) {
  Message message = wire.receive(kMaxMessageBytes);
  require(message.type == 'p');
  return std::move(message.body);
}

std::string attribute(const std::string& message, const char* start) {
  for (const std::string& part : split(message, ',')) {
    if (part.starts_with(start)) return part.substr(2);
  }
  return "";
}

}  // namespace

sql::Visitor authenticate(Wire& wire, Logins& logins, const std::string& login, const Peer& peer) {
  wire.send('R', Writer().int32(kOffer).text(kMechanism).text("").bytes);
  const std::string opening = reply(wire);
  Reader in(opening);
  require(in.text() == kMechanism);
  const std::string first(in.value().value_or(""));
  require(first.starts_with("n,,") || first.starts_with("y,,"));

  const std::string nonce = attribute(first, "r=") + catalog::random_text(18);
  const std::string challenge =
      fmt::format("r={},s={},i={}", nonce, catalog::to_base64(logins.salt_of(login)), catalog::kScramIterations);
  wire.send('R', Writer().int32(kContinue).raw(challenge).bytes);
  const std::string last = reply(wire);
  require(attribute(last, "r=") == nonce && attribute(last, "c=") == catalog::to_base64(first.substr(0, 3)));

  const std::string transcript = fmt::format("{},{},{}", first.substr(3), challenge, last.substr(0, last.rfind(",p=")));
  const std::string proof = catalog::from_base64(attribute(last, "p=")).value_or("");
  sql::Visitor visitor = logins.by_verifier(login, peer, [&](const std::string& verifier) {
    return catalog::check_proof(verifier, transcript, proof).has_value();
  });
  const std::string signature = catalog::check_proof(visitor.account.verifier, transcript, proof).value();
  wire.send('R', Writer().int32(kFinal).raw("v=" + catalog::to_base64(signature)).bytes);
  return visitor;
}

}  // namespace tarn::server::postgres
