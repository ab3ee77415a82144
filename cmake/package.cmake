# The Debian package, which `./dev package` makes: what `cmake --install` installs, and the
# component `debian`, which it leaves out.
set(debian ${PROJECT_SOURCE_DIR}/deploy/debian)
set(in_package_only COMPONENT debian EXCLUDE_FROM_ALL)
install(FILES ${debian}/rouse.yaml DESTINATION /etc/rouse ${in_package_only})
install(FILES ${debian}/copyright TYPE DOC ${in_package_only})
install(FILES deploy/systemd/rouse.service DESTINATION lib/systemd/system ${in_package_only})
install(DIRECTORY examples TYPE DOC ${in_package_only}
        REGEX "/(CMakeLists\\.txt|demo_backend\\.cpp|rouse\\.yaml|__pycache__)$" EXCLUDE)
# With ALL, CPack would write over the manifest of a real install, which may be root's.
set(CPACK_INSTALL_CMAKE_PROJECTS ${PROJECT_BINARY_DIR} rouse Unspecified /
                                 ${PROJECT_BINARY_DIR} rouse debian /)

set(CPACK_GENERATOR DEB)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_COMPRESSION_TYPE xz)
set(CPACK_DEBIAN_PACKAGE_SECTION httpd)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "rouse holds requests while it wakes a Kubernetes workload or a local process,
forwards them once the backend can answer, and puts it back to sleep when it
is neither asked nor working.")
set(CPACK_PACKAGE_CONTACT "The rouse project" CACHE STRING "The package's Maintainer field")

# Beside the libraries: TLS to backends, useradd, the unit's `kill`, and the zones of `awake`.
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "ca-certificates, passwd, procps, tzdata")

set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA
    ${debian}/conffiles ${debian}/postinst ${debian}/prerm ${debian}/postrm)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
