function(portcullis_strict target)
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wnon-virtual-dtor -Wimplicit-fallthrough
    # Clang blames libstdc++ 12's stable_sort for using a deprecated part of itself.
    $<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations>
    $<$<BOOL:${PORTCULLIS_WERROR}>:-Werror>)
endfunction()

# One static library from a folder's sources, with its YAML and JSON files embedded. It names only
# the libraries beneath it, so a call in the wrong direction fails to link in that folder's tests.
# COLD marks code that sets up or waits for the network, whose size matters more than its speed.
function(portcullis_library name folder)
  cmake_parse_arguments(PARSE_ARGV 2 arg "COLD" "" "USES")
  file(GLOB sources CONFIGURE_DEPENDS "${folder}/*.cpp")
  file(GLOB tables CONFIGURE_DEPENDS "${folder}/*.yaml" "${folder}/*.json")
  set(target portcullis_${name})
  add_library(${target} STATIC ${sources})
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target} PUBLIC
    "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>"
    "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>"
    "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
  target_link_libraries(${target} PUBLIC ${arg_USES})
  portcullis_strict(${target})
  if(arg_COLD AND CMAKE_CXX_FLAGS_RELEASE MATCHES "-O[23]")
    target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-Os>)
  endif()
  portcullis_use_precompiled_headers(${target} library_headers)
  foreach(table IN LISTS tables)
    portcullis_embed(${target} "${table}")
  endforeach()
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
  install(TARGETS ${target} EXPORT Portcullis ARCHIVE COMPONENT development)
endfunction()
