# For every build but a debug one. scripts/check_install.sh looks for the results in the binary.
set(is_program "$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>")
set(is_archive "$<STREQUAL:$<TARGET_PROPERTY:TYPE>,STATIC_LIBRARY>")
# CMake's own switch would compile the archives as for a shared library, which is slower code.
add_compile_options("$<$<OR:${is_program},${is_archive}>:-fPIE>")
add_link_options("$<${is_program}:-pie>")

add_compile_options(-fstack-protector-strong -fstack-clash-protection -D_GLIBCXX_ASSERTIONS)
if(CMAKE_BUILD_TYPE) # Fortification needs an optimiser. Some compilers have set a level already.
  add_compile_options(-U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=3)
endif()
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  add_compile_options(-fcf-protection=full)
elseif(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  add_compile_options(-mbranch-protection=standard)
endif()

# With every symbol bound at the start, a call into a library needs no stub.
add_compile_options(-fno-plt)
add_link_options(LINKER:-z,relro,-z,now,-z,noexecstack)
