rouse_folder(base
  PUBLIC PkgConfig::libuv fmt::fmt Threads::Threads
  PRIVATE CURL::libcurl OpenSSL::Crypto PkgConfig::re2 date::date-tz nlohmann_json::nlohmann_json
          PkgConfig::yaml_cpp)
