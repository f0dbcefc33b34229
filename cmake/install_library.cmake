# Installs libhone as the component `library`, with what pkg-config and find_package(hone) need. Both find their way
# from where they lie, so the prefix can be moved.
include(CMakePackageConfigHelpers)

# A library built with sanitizers cannot be linked without them.
set(link_options -pthread ${sanitizers})
target_link_options(hone_library INTERFACE ${link_options})
target_include_directories(hone_library INTERFACE $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
set_target_properties(hone_library PROPERTIES EXPORT_NAME hone)

install(TARGETS hone_library EXPORT hone ARCHIVE COMPONENT library)
install(FILES include/hone.h TYPE INCLUDE COMPONENT library)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/hone)
install(EXPORT hone NAMESPACE hone:: FILE honeConfig.cmake DESTINATION ${package_folder} COMPONENT library)
write_basic_package_version_file(honeConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/honeConfigVersion.cmake DESTINATION ${package_folder} COMPONENT library)

file(RELATIVE_PATH headers_from_library ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(JOIN link_options " " link_line)
configure_file(cmake/hone.pc.in hone.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/hone.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig COMPONENT library)
