cmake_minimum_required(VERSION 3.25)
project(Portcullis VERSION 0.2.0 LANGUAGES CXX
  DESCRIPTION "Admission webhook for Kubernetes RBAC and HyperShift HostedClusters")

option(PORTCULLIS_TESTS "Build the tests and the benchmark's helpers" OFF)
option(PORTCULLIS_WERROR "Treat warnings as errors" OFF)
option(PORTCULLIS_FUZZERS "Build the libFuzzer targets (Clang only)" OFF)
option(PORTCULLIS_PRECOMPILE "Precompile other projects' headers" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}")

include(GNUInstallDirs)
include(cmake/Dependencies.cmake)
include(cmake/Embed.cmake)
include(cmake/Libraries.cmake)

add_compile_definitions(PORTCULLIS_VERSION="${PROJECT_VERSION}")

if(PORTCULLIS_FUZZERS)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

include(cmake/Precompile.cmake)
add_subdirectory(server)
add_subdirectory(policies)
include(cmake/Package.cmake)

if(PORTCULLIS_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
