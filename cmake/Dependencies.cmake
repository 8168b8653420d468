# Read by this build and by the installed package, so that both find the same libraries.
find_package(Threads REQUIRED)
find_package(OpenSSL 3 REQUIRED)
find_package(CURL REQUIRED)
# Statically, only tar comes along. The shared library would bring every other format, an XML parser
# and 30 MB of Unicode tables.
find_library(LibArchive_LIBRARY NAMES libarchive.a archive)
find_package(LibArchive REQUIRED)
find_package(Boost 1.81 CONFIG REQUIRED)
find_package(date CONFIG REQUIRED)
find_package(nlohmann_json 3.11 CONFIG REQUIRED)
find_package(simdjson CONFIG REQUIRED)
find_package(fmt CONFIG REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(Prometheus REQUIRED IMPORTED_TARGET prometheus-cpp-core)
pkg_check_modules(Compression REQUIRED IMPORTED_TARGET libzstd zlib)
pkg_check_modules(Yaml REQUIRED IMPORTED_TARGET yaml-0.1)
