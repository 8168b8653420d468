include(CMakePackageConfigHelpers)

install(TARGETS portcullis RUNTIME COMPONENT runtime)
install(FILES LICENSE DESTINATION "${CMAKE_INSTALL_DATADIR}/doc/portcullis" RENAME copyright
        COMPONENT runtime)

set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/Portcullis")
write_basic_package_version_file(PortcullisConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(DIRECTORY include/portcullis TYPE INCLUDE COMPONENT development)
install(EXPORT Portcullis NAMESPACE Portcullis:: FILE PortcullisTargets.cmake
        DESTINATION "${package_folder}" COMPONENT development)
install(FILES cmake/Dependencies.cmake cmake/PortcullisConfig.cmake
              "${CMAKE_BINARY_DIR}/PortcullisConfigVersion.cmake"
        DESTINATION "${package_folder}" COMPONENT development)

# `cpack --config build/CPackConfig.cmake` packs the binary alone.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME portcullis)
set(CPACK_PACKAGE_CONTACT "Portcullis maintainers")
set(CPACK_PACKAGE_DESCRIPTION "Allows or denies Roles, bindings and HostedClusters, and gives the fix.")
set(CPACK_PACKAGE_DIRECTORY "${CMAKE_BINARY_DIR}")
set(CPACK_INSTALL_CMAKE_PROJECTS "${CMAKE_BINARY_DIR};Portcullis;runtime;/")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_DEPENDS ca-certificates)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
include(CPack)
