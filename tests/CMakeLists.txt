find_package(rapidcheck CONFIG REQUIRED)

add_library(test_main OBJECT main.cpp)

# Each links only the libraries that it is given, and what lies beneath them.
function(portcullis_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES")
  add_executable(${name}_test ${arg_SOURCES})
  target_include_directories(${name}_test PRIVATE .)
  target_link_libraries(${name}_test PRIVATE test_main rapidcheck ${arg_USES})
  target_compile_options(${name}_test PRIVATE -O0 -U_FORTIFY_SOURCE)
  set_target_properties(${name}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
  portcullis_strict(${name}_test)
  add_test(NAME ${name} COMMAND ${name}_test)
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "RC_PARAMS=seed=20270102 max_success=300")
endfunction()

portcullis_test(base SOURCES base/text_test.cpp base/yaml_test.cpp USES portcullis_base)
portcullis_test(rbac SOURCES rbac/coverage_test.cpp rbac/store_test.cpp USES portcullis_rbac)
portcullis_test(policies
  SOURCES admission/engine_test.cpp policies/escalation_test.cpp policies/exposure_test.cpp
          policies/hosted_cluster_test.cpp policies/contracts_test.cpp policies/rules_test.cpp
          policies/scenario.cpp
  USES portcullis_admission portcullis_policies)
portcullis_test(cluster SOURCES cluster/fair_queue_test.cpp cluster/reflector_test.cpp
  USES portcullis_cluster)
portcullis_test(registry SOURCES registry/registry_test.cpp USES portcullis_registry)
portcullis_test(certs SOURCES certs/rotation_test.cpp USES portcullis_certs)
portcullis_test(report SOURCES report/api_errors_test.cpp USES portcullis_report)

add_executable(floor bench/floor.cpp)
target_link_libraries(floor PRIVATE portcullis_http)
set_target_properties(floor PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
portcullis_strict(floor)

# Without libFuzzer these are only compiled, which keeps them building and linted.
foreach(name challenge log manifest reference review watch)
  if(PORTCULLIS_FUZZERS)
    add_executable(fuzz_${name} fuzz/${name}.cpp)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
    set_target_properties(fuzz_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
  else()
    add_library(fuzz_${name} OBJECT fuzz/${name}.cpp)
  endif()
  target_include_directories(fuzz_${name} PRIVATE .)
  target_link_libraries(fuzz_${name} PRIVATE portcullis_cli)
  portcullis_strict(fuzz_${name})
endforeach()
