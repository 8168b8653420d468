function(portcullis_strict target)
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wnon-virtual-dtor -Wimplicit-fallthrough
    # Clang blames libstdc++ 12's stable_sort for using a deprecated part of itself.
    $<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations>
    $<$<BOOL:${PORTCULLIS_WERROR}>:-Werror>)
endfunction()

# One static library for each folder. It names only the libraries beneath it, so a call in the
# wrong direction fails to link in that folder's tests.
function(portcullis_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES;EMBEDS")
  set(target portcullis_${name})
  add_library(${target} STATIC ${arg_SOURCES})
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target} PUBLIC
    "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>"
    "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>"
    "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
  target_link_libraries(${target} PUBLIC ${arg_USES})
  portcullis_strict(${target})
  foreach(file IN LISTS arg_EMBEDS)
    portcullis_embed(${target} "${CMAKE_CURRENT_SOURCE_DIR}/${file}")
  endforeach()
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
  install(TARGETS ${target} EXPORT Portcullis ARCHIVE COMPONENT development)
endfunction()
