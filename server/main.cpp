#include "portcullis/policy.hpp"

// libcurl brings GnuTLS along for protocols that are never used here. This is GnuTLS's own switch
// for not setting itself up as it loads, which takes most of a megabyte; its callers still can.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming,cert-dcl37-c,cert-dcl51-cpp)
extern "C" int _gnutls_global_init_skip() { return 1; }

int main(int argc, char** argv) {
  return portcullis::run(argc, argv, portcullis::built_in_policies());
}
