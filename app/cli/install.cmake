# Part of an install: has the binary at ${rouse} print its man page and its completion scripts.
# That waits until now, since the binaries of some builds, such as ThreadSanitizer's, do not start
# on every machine.

function(install_output path)
  set(file "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/share/${path}")
  message(STATUS "Installing: ${file}")
  cmake_path(GET path PARENT_PATH folder)
  # This adds DESTDIR by itself.
  file(INSTALL DESTINATION "${CMAKE_INSTALL_PREFIX}/share/${folder}" TYPE DIRECTORY FILES "")
  set(filter "")
  if(path MATCHES "\\.gz$")
    set(filter COMMAND gzip -9n)
  endif()
  execute_process(COMMAND "${rouse}" ${ARGN} ${filter} OUTPUT_FILE "${file}" COMMAND_ERROR_IS_FATAL ANY)
  file(CHMOD "${file}" PERMISSIONS OWNER_READ OWNER_WRITE GROUP_READ WORLD_READ)
  set(CMAKE_INSTALL_MANIFEST_FILES ${CMAKE_INSTALL_MANIFEST_FILES}
      "${CMAKE_INSTALL_PREFIX}/share/${path}" PARENT_SCOPE)
endfunction()

install_output(man/man1/rouse.1.gz help --man)
install_output(bash-completion/completions/rouse completion bash)
install_output(fish/vendor_completions.d/rouse.fish completion fish)
# Debian's zsh looks in the first under /usr, and in the second under /usr/local.
if(CMAKE_INSTALL_PREFIX MATCHES "/usr$")
  install_output(zsh/vendor-completions/_rouse completion zsh)
else()
  install_output(zsh/site-functions/_rouse completion zsh)
endif()
