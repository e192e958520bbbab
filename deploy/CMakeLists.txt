# What `cmake --install` installs, and the Debian package.
install(TARGETS somkit somkit-server COMPONENT programs)
if(TARGET somkit-worker)
  install(TARGETS somkit-worker COMPONENT worker)
endif()
install(FILES somkit.bash RENAME somkit COMPONENT programs
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES somkit.service DESTINATION lib/systemd/system COMPONENT programs)
install(FILES ../LICENSE ../README.md DESTINATION ${CMAKE_INSTALL_DOCDIR} COMPONENT programs)
install(DIRECTORY ../proto/somkit DESTINATION ${CMAKE_INSTALL_DATADIR}/somkit/proto
        COMPONENT programs)

# find_package(somkit) gives somkit::core and somkit::client.
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME dev)
set(headers ${CMAKE_INSTALL_INCLUDEDIR}/somkit)
set(config ${CMAKE_INSTALL_LIBDIR}/cmake/somkit)
foreach(library messages stubs core client)
  set_target_properties(somkit_${library} PROPERTIES EXPORT_NAME ${library})
  install(TARGETS somkit_${library} EXPORT somkit-targets)
endforeach()
install(DIRECTORY ../core ${PROJECT_BINARY_DIR}/proto/somkit DESTINATION ${headers}
        FILES_MATCHING PATTERN *.h)
install(DIRECTORY ../client/lib DESTINATION ${headers}/client FILES_MATCHING PATTERN *.h)
install(EXPORT somkit-targets NAMESPACE somkit:: DESTINATION ${config})
install(FILES ../cmake/dependencies.cmake ../cmake/somkit-config.cmake DESTINATION ${config})

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The somkit project")
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PROGRAMS_PACKAGE_NAME somkit)
set(CPACK_DEBIAN_PROGRAMS_PACKAGE_RECOMMENDS "ca-certificates, libsoci-postgresql4.0")
set(CPACK_DEBIAN_WORKER_PACKAGE_DEPENDS "somkit, openmpi-bin")
set(CPACK_DEBIAN_DEV_PACKAGE_DEPENDS "libabsl-dev, libarchive-dev, libexpat1-dev, libgrpc++-dev, \
libhwy-dev, libprotobuf-dev, libtbb-dev, libxxhash-dev, pkgconf, protobuf-compiler-grpc, zlib1g-dev")
include(CPack)
