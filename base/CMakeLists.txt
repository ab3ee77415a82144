rouse_folder(base
  PUBLIC PkgConfig::libuv fmt::fmt Threads::Threads
  PRIVATE CURL::libcurl nlohmann_json::nlohmann_json)
