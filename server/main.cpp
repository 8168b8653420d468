#include "portcullis/policy.hpp"

int main(int argc, char** argv) {
  return portcullis::run(argc, argv, portcullis::built_in_policies());
}
