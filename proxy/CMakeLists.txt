rouse_folder(proxy
  PUBLIC rouse_activator rouse_certs llhttp::llhttp
  PRIVATE PkgConfig::nghttp2 OpenSSL::SSL PkgConfig::crypt PkgConfig::zstd ZLIB::ZLIB
          nlohmann_json::nlohmann_json)
if(NOT CMAKE_BUILD_TYPE STREQUAL Debug)
  # A request crosses all of its subfolders, so they are optimised together.
  set_target_properties(rouse_proxy PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
endif()
file(GLOB page_files CONFIGURE_DEPENDS exchange/page/*)
rouse_embed(rouse_proxy page_files.inc ${page_files})

if(BUILD_TESTING OR ROUSE_FUZZ)
  file(GLOB testing_sources CONFIGURE_DEPENDS testing/*.cpp)
  add_library(rouse_proxy_testing STATIC EXCLUDE_FROM_ALL ${testing_sources})
  target_link_libraries(rouse_proxy_testing PUBLIC rouse_proxy PkgConfig::nghttp2)
  # See testing/sealed_system.h. The last is steady_clock::now().
  target_link_options(rouse_proxy_testing INTERFACE
    LINKER:--wrap=connect,--wrap=epoll_wait,--wrap=getsockopt
    LINKER:--wrap=_ZNSt6chrono3_V212steady_clock3nowEv)
endif()
if(TARGET proxy_test)
  target_link_libraries(proxy_test PRIVATE rouse_proxy_testing)
endif()
