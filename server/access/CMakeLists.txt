talweg_library(access
  SOURCES access.cc certificate.cc identity.cc state_lock.cc
  PUBLIC talweg_rpc
  PRIVATE absl::strings OpenSSL::Crypto)
