# Compiles a data file into `target` as portcullis::embedded::<stem>, from "embedded/<stem>.hpp".
function(portcullis_embed target file)
  get_filename_component(stem "${file}" NAME_WE)
  file(READ "${file}" content)
  set(folder "${CMAKE_BINARY_DIR}/generated/${target}")
  file(CONFIGURE OUTPUT "${folder}/embedded/${stem}.hpp" @ONLY CONTENT [[
#pragma once
#include <string_view>
namespace portcullis::embedded {
inline constexpr std::string_view @stem@ = R"embedded(@content@)embedded";
}
]])
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${file}")
  target_include_directories(${target} SYSTEM PRIVATE "${folder}")
endfunction()
