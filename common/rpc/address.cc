#include "common/rpc/address.h"

#include <charconv>
#include <cstdint>

#include "common/base/status.h"
#include "common/base/text.h"

namespace talweg {
namespace {

bool IsHost(std::string_view host) {
  if (host.starts_with('[') && host.ends_with(']')) {
    return host.find(':') != host.npos &&
           host.find_first_not_of("0123456789abcdefABCDEF:.", 1) == host.size() - 1;
  }
  return !host.empty() && host.find_first_not_of(
                              "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                              "0123456789-._") == host.npos;
}

}  // namespace

std::string Address::ToString() const { return fmt::format("{}:{}", host, port); }

absl::StatusOr<Address> ParseAddress(std::string_view text) {
  const size_t colon = text.ends_with(']') ? text.npos : text.rfind(':');
  Address address{.host = std::string(text.substr(0, colon))};
  bool valid = IsHost(address.host);
  if (colon != text.npos) {
    const char* end = text.data() + text.size();
    uint16_t port = 0;
    const auto [rest, error] = std::from_chars(text.data() + colon + 1, end, port);
    valid = valid && error == std::errc() && rest == end;
    address.port = port;
  }
  if (!valid) {
    return BadInput("{} is not an address: write HOST:PORT, as in example.org:7070 or [::1]:7070",
                    Quoted(text));
  }
  return address;
}

}  // namespace talweg
